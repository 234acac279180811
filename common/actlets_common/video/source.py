"""Video files and directories of frames as streams of scaled, upright images."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .black_bars import BlackBars, detect_black_bars
from .directory_reader import read_directory
from .file_reader import read_file
from .frame_files import list_frame_files
from .options import DecodeOptions, VideoError
from .timestamps import DEFAULT_FPS, TimedFrame, resample_frames

__all__ = [
    "DEFAULT_FPS",
    "READER_REVISION",
    "VIDEO_SUFFIXES",
    "Video",
    "VideoError",
    "list_frame_files",
]

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
    | {".3g2", ".divx", ".f4v", ".m1v", ".m2v", ".mpe", ".qt", ".xvid"}
    | {".amv", ".dav", ".ivf", ".m2t", ".nut", ".ogm", ".rm", ".rmvb", ".wtv"}
    | {".264", ".265", ".266", ".avc", ".h263", ".h264", ".h265", ".h266", ".hevc", ".mjpeg"}
    | {".mjpg", ".obu", ".vc1", ".vvc"}
)
# Part of the feature cache key. Increment it when the same file decodes to different frames.
READER_REVISION = 3


@dataclass
class Video:
    """A video file, or a directory of images in natural order.

    `source_fps` overrides the file's timestamps; a directory defaults to 25 frames per second.
    Reading all frames appends any warnings to `warnings`, for the caller to report.
    """

    path: Path
    source_fps: float | None = None
    warnings: list[str] = field(default_factory=list, compare=False)
    # Opens a video inside an archive. `path` is then used only in messages.
    opener: Callable[[], BinaryIO] | None = field(default=None, compare=False)
    # Motion needs two frames, but a rendered clip or a background may have one.
    min_frame_count: int = 2

    def frames(
        self,
        *,
        height: int | None = None,
        fps: float | None = None,
        colour: bool = False,
        trim: bool = False,
    ) -> Iterator[np.ndarray]:
        """Yield uint8 frames of one size in display orientation: (H, W) grey or (H, W, 3) RGB.

        With `fps`, frame i is the source frame nearest to i / fps seconds, and a repeated frame
        is the same array object. Without it, each source frame is yielded once. `trim` removes
        black bars; `height`, in pixels, then applies to the cropped image.

        Raises VideoError, possibly after the last frame, if the video is unreadable or has fewer
        than `min_frame_count` frames.
        """
        bars = self.black_bars if trim else BlackBars()
        _, _, content_width, content_height = bars.get_content_box(1, 1)
        options = DecodeOptions(
            self.path,
            self.source_fps,
            self.warnings,
            bars.compute_decode_height(height),
            fps,
            colour,
            crop_aspect_factor=content_width / content_height,
        )
        frames = _validate_frame_count(self._read_frames(options), options, self.min_frame_count)
        if bars != BlackBars():
            frames = (_crop_frame(frame, bars, height) for frame in frames)
        if fps is None:
            return (frame.load_image() for frame in frames)
        return resample_frames(frames, fps)

    @cached_property
    def black_bars(self) -> BlackBars:
        """The bars that `frames(trim=True)` removes."""
        return detect_black_bars(self._sample_images)

    def _sample_images(self, height: int | None) -> Iterator[np.ndarray]:
        # A sparse pass cannot assess corruption, so its warnings are discarded.
        options = DecodeOptions(self.path, self.source_fps, [], height, sparse=True)
        return (frame.load_image() for frame in self._read_frames(options))

    def _read_frames(self, options: DecodeOptions) -> Iterator[TimedFrame]:
        return read_directory(options) if self.path.is_dir() else read_file(options, self.opener)


def _validate_frame_count(
    frames: Iterator[TimedFrame], options: DecodeOptions, min_frame_count: int
) -> Iterator[TimedFrame]:
    """Yield `frames`, then raise VideoError if there were fewer than `min_frame_count`."""
    frame_count = 0
    for frame in frames:
        frame_count += 1
        yield frame
    if frame_count < min_frame_count:
        causes = {0: "has no frames", 1: "has only one frame"}
        cause = causes.get(frame_count, f"has only {frame_count} frames")
        raise options.create_error(f"{cause}; at least {min_frame_count} are required")


def _crop_frame(frame: TimedFrame, bars: BlackBars, height: int | None) -> TimedFrame:
    return copy.replace(frame, load_image=lambda: bars.crop_image(frame.load_image(), height))
