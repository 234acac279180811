"""Timestamp normalization and resampling to a constant frame rate."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av
import numpy as np

DEFAULT_FPS = 25.0
# A longer gap between two frames is treated as a timestamp discontinuity.
MAX_GAP_SECONDS = 60.0
# The maximum distance in frames between coding order and presentation order.
REORDER_DEPTH = 4


@dataclass(frozen=True)
class TimedFrame:
    """A frame with its presentation time and duration."""

    time_seconds: float
    duration_seconds: float
    # Deferred, so that frames dropped by resampling are never scaled.
    load_image: Callable[[], np.ndarray]


def normalize_timestamps(
    frames: Iterator[av.VideoFrame], period_seconds: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Pair `frames` with strictly increasing times in seconds, starting at 0.

    The nominal frame interval `period_seconds` replaces missing or discontinuous timestamps.
    """
    time_seconds, previous_timestamp = 0.0, None
    for timestamp, frame in _sort_timestamps(frames, period_seconds):
        if previous_timestamp is not None:
            interval_seconds = timestamp - previous_timestamp
            time_seconds += (
                interval_seconds if 0 < interval_seconds <= MAX_GAP_SECONDS else period_seconds
            )
        previous_timestamp = timestamp
        yield time_seconds, frame


def _sort_timestamps(
    frames: Iterator[av.VideoFrame], period_seconds: float
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Sort the timestamps without reordering the frames: AVI assigns them in coding order."""
    pending_frames: deque[av.VideoFrame] = deque()
    timestamp_heap: list[float] = []
    timestamp = -period_seconds
    for frame in frames:
        timestamp = timestamp + period_seconds if frame.time is None else frame.time
        if timestamp_heap and timestamp < timestamp_heap[0] - REORDER_DEPTH * period_seconds:
            # The timestamps were reset: flush the frames that precede the reset.
            while pending_frames:
                yield heapq.heappop(timestamp_heap), pending_frames.popleft()
        heapq.heappush(timestamp_heap, timestamp)
        pending_frames.append(frame)
        if len(pending_frames) > REORDER_DEPTH:
            yield heapq.heappop(timestamp_heap), pending_frames.popleft()
    while pending_frames:
        yield heapq.heappop(timestamp_heap), pending_frames.popleft()


def resample_frames(frames: Iterator[TimedFrame], fps: float) -> Iterator[np.ndarray]:
    """Yield, for i = 0, 1, ..., the image of the frame nearest to i / `fps` seconds."""
    output_index = 0
    frame = next(frames)
    while True:
        next_frame = next(frames, None)
        if next_frame:
            # The 1 ms offset breaks ties independently of the container's rounding.
            end_seconds = (frame.time_seconds + next_frame.time_seconds) / 2 + 1e-3
        else:
            # Motion features need two output frames, unless the source has only one.
            min_end_seconds = (1.5 if frame.time_seconds else 0.5) / fps
            end_seconds = max(
                frame.time_seconds + frame.duration_seconds - 0.5 / fps - 1e-6, min_end_seconds
            )
        image = None
        while output_index / fps < end_seconds:
            image = frame.load_image() if image is None else image
            yield image
            output_index += 1
        if next_frame is None:
            return
        frame = next_frame
