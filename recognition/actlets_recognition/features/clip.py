"""A video with memoized frames and intermediate results, shared between channels."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from actlets_common.video.source import Video

# The limit for each frame format. A larger video is decoded again for each channel.
_MAX_CACHED_BYTES = 128 * 2**20


@dataclass(frozen=True)
class FrameFormat:
    """The arguments of `Video.frames`."""

    height: int | None
    fps: float | None
    colour: bool
    trim: bool

    def decode_video(self, video: Video) -> Iterator[np.ndarray]:
        """Yield the frames of `video` in this format."""
        return video.frames(height=self.height, fps=self.fps, colour=self.colour, trim=self.trim)


class Clip:
    """The frames of `video`, flipped horizontally if `mirrored`."""

    def __init__(self, video: Video, *, mirrored: bool = False) -> None:
        self.video = video
        self.mirrored = mirrored
        self._frame_cache: dict[FrameFormat, list[np.ndarray]] = {}
        self._result_cache: dict[Hashable, Any] = {}

    def frames(
        self,
        *,
        height: int | None = None,
        fps: float | None = None,
        colour: bool = False,
        trim: bool = True,
    ) -> Iterator[np.ndarray]:
        """Yield (H, W) grey or (H, W, 3) RGB uint8 frames, as `Video.frames` does.

        Other channels receive the same arrays, so the caller must not modify them.
        """
        return self._read_frames(FrameFormat(height, fps, colour, trim))

    def shared[Result](self, compute: Callable[..., Result], *settings: Hashable) -> Result:
        """Return `compute(self, *settings)`, memoized across channels."""
        key = (compute, settings)
        if key not in self._result_cache:
            self._result_cache[key] = compute(self, *settings)
        return cast(Result, self._result_cache[key])

    def _read_frames(self, frame_format: FrameFormat) -> Iterator[np.ndarray]:
        if frame_format in self._frame_cache:
            yield from self._frame_cache[frame_format]
            return
        cached_frames: list[np.ndarray] = []
        byte_count = 0
        for frame in frame_format.decode_video(self.video):
            if self.mirrored:
                frame = frame[:, ::-1].copy()
            byte_count += frame.nbytes
            if byte_count <= _MAX_CACHED_BYTES:
                cached_frames.append(frame)
            else:
                cached_frames.clear()
            yield frame
        if cached_frames:
            self._frame_cache[frame_format] = cached_frames
