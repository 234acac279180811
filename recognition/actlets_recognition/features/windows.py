"""Sliding windows over a video of any duration, decoded on demand."""

import copy
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from typing import override

import numpy as np

from actlets_common.video.source import DEFAULT_FPS, Video
from actlets_training.features import motion_volume

from .clip import Clip, FrameFormat

# A shorter remainder at the end of the video does not start another window.
_MIN_REMAINDER_SECONDS = 0.25


class FrameBuffer:
    """A forward-only buffer over a video's frames in one format."""

    def __init__(self, video: Video, frame_format: FrameFormat) -> None:
        self.fps = frame_format.fps or DEFAULT_FPS
        self._decoder = copy.replace(frame_format, fps=self.fps).decode_video(video)
        self._frames: deque[np.ndarray] = deque()
        self._decoded_count = 0

    def read_interval(self, start: float, stop: float) -> list[np.ndarray]:
        """Return the frames from `start` to `stop` seconds, and discard all earlier frames."""
        start_index, stop_index = round(start * self.fps), round(stop * self.fps)
        while True:
            while self._frames and self._decoded_count - len(self._frames) < start_index:
                self._frames.popleft()
            if self._decoded_count >= stop_index or (frame := next(self._decoder, None)) is None:
                return list(islice(self._frames, stop_index - start_index))
            self._frames.append(frame)
            self._decoded_count += 1


class Window(Clip):
    """The interval of `video` that begins at `start` and lasts up to `duration`, in seconds."""

    def __init__(
        self, video: Video, buffers: dict[FrameFormat, FrameBuffer], start: float, duration: float
    ) -> None:
        super().__init__(video)
        self.start, self.duration = start, duration
        self._buffers = buffers

    def sample_frames(self, extra_seconds: float = 0) -> tuple[list[np.ndarray], float]:
        """Return the frames and their frame rate, reusing a format that is already buffered.

        `extra_seconds` extends the interval beyond the end of the window.
        """
        if not self._buffers:
            # Requesting frames creates their buffer.
            self.frames(height=motion_volume.FRAME_HEIGHT, fps=motion_volume.FPS)
        buffer = next(iter(self._buffers.values()))
        stop = self.start + self.duration + extra_seconds
        return buffer.read_interval(self.start, stop), buffer.fps

    @override
    def _read_frames(self, frame_format: FrameFormat) -> Iterator[np.ndarray]:
        if frame_format not in self._buffers:
            self._buffers[frame_format] = FrameBuffer(self.video, frame_format)
        buffer = self._buffers[frame_format]
        return iter(buffer.read_interval(self.start, self.start + self.duration))


def iterate_windows(video: Video, duration: float, stride: float) -> Iterator[Window]:
    """Yield windows of `duration` seconds whose starts are `stride` seconds apart.

    The windows share forward-only buffers, so each is valid only until the next is requested.
    """
    buffers: dict[FrameFormat, FrameBuffer] = {}
    for index in count():
        window = Window(video, buffers, index * stride, duration)
        yield window
        frames, fps = window.sample_frames(extra_seconds=2 * _MIN_REMAINDER_SECONDS)
        if len(frames) / fps < duration + _MIN_REMAINDER_SECONDS:
            return
