"""Reading selected frames from a clip's video and passes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from actlets_common.errors import DatasetError
from actlets_common.video.conversion import convert_frame

from .layout import get_clip_suffixes
from .limits import MAX_FRAME_SIDE
from .reader import Dataset
from .records import Clip

_PASS_PIXEL_SHAPES = {"mask": (), "parts": (), "depth": (), "normal": (3,), "flow": (2,)}


def list_stored_passes(dataset: Dataset) -> list[str]:
    """List the names of the passes that the dataset's config enables."""
    configured_passes = dataset.header.config.get("passes") or ()
    return [name for name in _PASS_PIXEL_SHAPES if name in configured_passes]


def list_stored_suffixes(dataset: Dataset, clip: Clip) -> list[str]:
    """List the suffixes of the files that `clip` must have."""
    return get_clip_suffixes(bool(dataset.header.config.get("passes")) or "h5" in clip.checksums)


@contextmanager
def open_video(dataset: Dataset, clip: Clip) -> Iterator[av.VideoStream]:
    """Open the clip's video stream. FFmpeg errors inside the block are raised as DatasetError."""
    path = dataset.get_display_path(clip, ".mp4")
    try:
        with dataset.stream(clip, ".mp4") as file, av.open(file, "r", "mp4") as container:
            streams = [stream for stream in container.streams.video if stream.codec_context]
            if not streams:
                raise DatasetError(f"{path}: contains no video stream")
            codec_context = streams[0].codec_context
            if max(codec_context.width, codec_context.height) > MAX_FRAME_SIDE:
                raise DatasetError(
                    f"{path}: the frame size {codec_context.width}x{codec_context.height} "
                    f"is over the limit of {MAX_FRAME_SIDE} pixels per side"
                )
            codec_context.thread_count = 1
            yield streams[0]
    except (av.FFmpegError, OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", error)
        raise DatasetError(f"{path}: cannot be decoded ({cause})") from error


def validate_timing(dataset: Dataset, clip: Clip, stream: av.VideoStream, frame_count: int) -> None:
    """Raise DatasetError if the video's frame count or frame rate differs from the manifest's."""
    path = dataset.get_display_path(clip, ".mp4")
    if frame_count != clip.frames:
        raise DatasetError(
            f"{path}: has {frame_count} frames, but the manifest has frames={clip.frames}"
        )
    fps = float(stream.average_rate or 0)
    if not np.isclose(fps, clip.fps, rtol=1e-3):
        raise DatasetError(f"{path}: has {fps:g} fps, but the manifest has fps={clip.fps:g}")


def read_frame_size(dataset: Dataset, clip: Clip) -> tuple[int, int]:
    """Read the width and height of the clip's video, in pixels."""
    with open_video(dataset, clip) as stream:
        return stream.codec_context.width, stream.codec_context.height


def read_frames(dataset: Dataset, clip: Clip, frame_indices: range) -> np.ndarray:
    """Decode `frame_indices` to (T, H, W, 3) uint8 RGB, starting at the preceding key frame."""
    with open_video(dataset, clip) as stream:
        validate_timing(dataset, clip, stream, stream.frames)
        container, codec_context = stream.container, stream.codec_context
        assert isinstance(container, av.container.InputContainer)
        start_pts = stream.start_time or 0
        ticks_per_frame = 1 / (clip.fps * float(stream.time_base or 1))

        def to_frame_index(pts: int | None) -> int:
            return round(((pts or 0) - start_pts) / ticks_per_frame)

        reformatter = VideoReformatter()
        width, height = codec_context.width, codec_context.height
        frames = np.empty((len(frame_indices), height, width, 3), np.uint8)
        decoded_count = 0
        container.seek(start_pts + round(frame_indices[0] * ticks_per_frame), stream=stream)
        for packet in container.demux(stream):
            # A non-reference frame needs decoding only if it is requested.
            is_requested = to_frame_index(packet.pts) in frame_indices
            codec_context.skip_frame = "DEFAULT" if is_requested else "NONREF"
            for frame in stream.decode(packet):
                if to_frame_index(frame.pts) != frame_indices[decoded_count] or frame.is_corrupt:
                    continue
                frames[decoded_count] = convert_frame(
                    frame, reformatter, width=width, height=height, colour=True
                )
                decoded_count += 1
                if decoded_count == len(frame_indices):
                    return frames
    path = dataset.get_display_path(clip, ".mp4")
    raise DatasetError(f"{path}: frame {frame_indices[decoded_count]} is missing or corrupt")


def read_passes(
    dataset: Dataset,
    clip: Clip,
    pass_names: Sequence[str],
    frame_indices: range,
    frame_size: tuple[int, int],
) -> dict[str, np.ndarray]:
    """Read `frame_indices` of every named pass, as (T, H, W) or (T, H, W, C) arrays.

    A stored pass must have the clip's frame count and `frame_size`, which is (W, H) in pixels.
    """
    import h5py  # Slow to import, and most datasets have no passes.

    def read_pass(file: Any, name: str) -> np.ndarray:
        # Reject links and external storage, through which HDF5 would read other files.
        array = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
        if not isinstance(array, h5py.Dataset) or array.external or array.is_virtual:
            raise ValueError(f"the file contains no pass {name!r}")
        expected_shape = (clip.frames, *frame_size[::-1], *_PASS_PIXEL_SHAPES[name])
        if array.shape != expected_shape:
            raise ValueError(f"{name} has shape {array.shape}, expected {expected_shape}")
        if array.dtype.kind not in "buif":
            raise ValueError(f"{name} has the unsupported dtype {array.dtype}")
        return array[frame_indices.start : frame_indices.stop : frame_indices.step]

    try:
        with dataset.stream(clip, ".h5") as stream, h5py.File(stream) as file:
            return {name: read_pass(file, name) for name in pass_names}
    except (OSError, KeyError, OverflowError, RuntimeError, TypeError, ValueError) as error:
        path = dataset.get_display_path(clip, ".h5")
        raise DatasetError(f"{path}: cannot read the passes: {error}") from error
