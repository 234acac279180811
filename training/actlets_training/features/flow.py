"""Dense optical flow over a stream of frames."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from ..schema import StoredRecord

# DIS cannot build its image pyramid from a smaller frame.
_MIN_FRAME_SIDE_PIXELS = 32
# A frame that is repeated more often indicates a static scene, not a low frame rate.
_MAX_REPEAT_COUNT = 6


class FlowSettings(StoredRecord, frozen=True, extra="forbid"):
    """Parameters of dense inverse search, DIS (Kroeger et al., 2016)."""

    finest_level: Annotated[int, Field(alias="finest_level", ge=0, le=2)] = 0
    refinement_iteration_count: Annotated[int, Field(alias="refinements", ge=0, le=20)] = 0


@dataclass(frozen=True, eq=False)
class FramePair:
    """Two frames and the flow between them, which spans `repeat_count` frame steps."""

    first_frame: np.ndarray  # (H, W) uint8
    second_frame: np.ndarray  # (H, W) uint8
    flow: np.ndarray  # (H, W, 2) in pixels
    repeat_count: int


def compute_optical_flow(
    frames: Iterable[np.ndarray], settings: FlowSettings
) -> Iterator[np.ndarray]:
    """Yield the (H, W, 2) flow in pixels from every (H, W) greyscale frame to the next.

    Resampling a video of a low frame rate duplicates frames. The displacement after a run of
    duplicates is divided evenly over the run, so that uniform motion gives uniform flow.
    """
    for pair in iterate_frame_pairs(frames, settings):
        yield from repeat(pair.flow / pair.repeat_count, pair.repeat_count)


def iterate_frame_pairs(
    frames: Iterable[np.ndarray], settings: FlowSettings
) -> Iterator[FramePair]:
    """Yield a pair for every change between (H, W) greyscale frames and for every static run.

    The pairs' `repeat_count` values sum to the number of frames minus one.
    """
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(settings.finest_level)
    estimator.setVariationalRefinementIterations(settings.refinement_iteration_count)
    frames = iter(frames)
    previous_frame = next(frames, None)
    if previous_frame is None:
        return
    height, width = previous_frame.shape
    zero_flow = np.zeros((height, width, 2), np.float32)
    repeat_count = 0
    for frame in frames:
        repeat_count += 1
        if np.array_equal(frame, previous_frame):
            continue
        if repeat_count > _MAX_REPEAT_COUNT:
            yield FramePair(previous_frame, previous_frame, zero_flow, repeat_count - 1)
            repeat_count = 1
        flow = estimator.calc(_pad_frame(previous_frame), _pad_frame(frame), None)  # type: ignore[call-overload]
        yield FramePair(previous_frame, frame, flow[:height, :width], repeat_count)
        previous_frame, repeat_count = frame, 0
    if repeat_count:
        yield FramePair(previous_frame, previous_frame, zero_flow, repeat_count)


def _pad_frame(frame: np.ndarray) -> np.ndarray:
    bottom_padding, right_padding = (
        max(0, _MIN_FRAME_SIDE_PIXELS - side_pixels) for side_pixels in frame.shape
    )
    return cv2.copyMakeBorder(frame, 0, bottom_padding, 0, right_padding, cv2.BORDER_REPLICATE)
