"""Histograms of optical flow (Laptev et al., 2008), for training patches and dense patches.

A patch has 3x3x2 cells. Every pixel of every frame votes for one of five bins: right, left, down,
up or no motion. The four direction counts are packed into the four bytes of one integer, so a span
of frames is summed by one subtraction. A cell of any size is read from an integral image.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from .flow import FlowSettings, compute_optical_flow

_CELLS_PER_AXIS = 3
_BIN_COUNT = 5
DESCRIPTOR_LENGTH = 2 * _CELLS_PER_AXIS * _CELLS_PER_AXIS * _BIN_COUNT
# Index 0 is no motion, and indices 1 to 4 have a one in the byte of their direction.
_PACKED_VOTES = np.eye(_BIN_COUNT, 4, -1, np.uint8).view(np.uint32).ravel()


@dataclass(frozen=True)
class HofSettings:
    """The parameters that determine the votes of a span."""

    flow: FlowSettings
    min_speed: float  # in pixels per frame; slower pixels vote for no motion
    step_count: int  # frame steps per span, at most 255


@dataclass(frozen=True, eq=False)
class Span:
    """The direction votes of the frame steps from frame `start` to frame `stop`."""

    start: int
    stop: int
    integral_images: np.ndarray  # (2, H + 1, W + 1, 4) for the first and the second half
    steps_per_half: int

    @property
    def image_size(self) -> tuple[int, int]:
        """The frame's (width, height) in pixels."""
        return self.integral_images.shape[2] - 1, self.integral_images.shape[1] - 1


class Patches:
    """Square image regions whose descriptors can be computed for any span."""

    def __init__(
        self, centres: np.ndarray, side_lengths: np.ndarray, image_size: tuple[int, int]
    ) -> None:
        """Precompute the cell corners of P patches in an image of (width, height) pixels.

        The (P, 2) `centres` are fractions of the width and height. The (P,) `side_lengths` are
        fractions of the height.
        """
        width, height = image_size
        offsets = np.outer(
            side_lengths * height, np.arange(_CELLS_PER_AXIS + 1) / _CELLS_PER_AXIS - 0.5
        )
        x = np.rint(centres[:, :1] * width + offsets).clip(0, width).astype(np.intp)
        y = np.rint(centres[:, 1:] * height + offsets).clip(0, height).astype(np.intp)
        # The patch axis comes after the cell axes, which keeps numpy's inner loops long.
        x, y = x.T[None], y.T[:, None]
        self._corner_indices = y * (width + 1) + x
        self._cell_areas = np.maximum(np.diff(y, axis=0) * np.diff(x, axis=1), 1).astype(np.float32)

    def compute_descriptors(self, span: Span) -> np.ndarray:
        """Return the (P, DESCRIPTOR_LENGTH) square roots of the bins' fractions of the votes.

        Values are ordered by half, row, column and bin. Pixels outside the image do not vote, and
        a cell without votes counts as no motion.
        """
        corners = span.integral_images.reshape(2, -1, 4).take(self._corner_indices, axis=1)
        direction_counts = np.moveaxis(np.diff(np.diff(corners, axis=1), axis=2), 4, 3)
        vote_counts = self._cell_areas * span.steps_per_half
        shape = (2, _CELLS_PER_AXIS, _CELLS_PER_AXIS, _BIN_COUNT, vote_counts.shape[-1])
        histograms = np.empty(shape, np.float32)
        histograms[:, :, :, :4] = direction_counts
        histograms[:, :, :, 4] = vote_counts - histograms[:, :, :, :4].sum(axis=3)
        histograms /= vote_counts[:, :, None]
        return np.sqrt(histograms, out=histograms).reshape(DESCRIPTOR_LENGTH, -1).T


def compute_spans(
    frames: Iterable[np.ndarray], settings: HofSettings, stride: int
) -> Iterator[Span]:
    """Yield a span every `stride` (H, W) greyscale frames, or one span for a shorter clip."""
    flows = compute_optical_flow(frames, settings.flow)
    votes = (quantize_flow(flow, settings.min_speed) for flow in flows)
    return accumulate_votes(votes, settings.step_count, stride)


def quantize_flow(flow: np.ndarray, min_speed: float) -> np.ndarray:
    """Convert (H, W, 2) flow to (H, W) packed votes, which are 0 below `min_speed` pixels."""
    x, y = cv2.split(flow)
    x_squared, y_squared = x * x, y * y
    is_vertical = y_squared > x_squared
    is_negative = (is_vertical & (y < 0)) | (~is_vertical & (x < 0))
    is_moving = x_squared + y_squared >= min_speed * min_speed
    return _PACKED_VOTES.take((1 + 2 * is_vertical.view(np.uint8) + is_negative) * is_moving)


def accumulate_votes(votes: Iterable[np.ndarray], step_count: int, stride: int) -> Iterator[Span]:
    """Sum (H, W) packed votes over spans of `step_count` steps that start `stride` steps apart."""
    # The sums overflow, but their differences are exact: no byte of one exceeds `step_count`.
    cumulative_sums: deque[np.ndarray] = deque(maxlen=step_count + 1)
    stop = 0
    for stop, frame_votes in enumerate(votes, start=1):
        if not cumulative_sums:
            cumulative_sums.append(np.zeros_like(frame_votes))
        cumulative_sums.append(cumulative_sums[-1] + frame_votes)
        if stop >= step_count and (stop - step_count) % stride == 0:
            yield _build_span(cumulative_sums, stop)
    if 0 < stop < step_count:
        yield _build_span(cumulative_sums, stop)


def _build_span(cumulative_sums: deque[np.ndarray], stop: int) -> Span:
    step_count = len(cumulative_sums) - 1
    # With an odd `step_count`, both halves include the middle step.
    steps_per_half = (step_count + 1) // 2
    height, width = cumulative_sums[0].shape
    integral_images = np.empty((2, height + 1, width + 1, 4), np.int32)
    for image, start in zip(integral_images, (0, step_count - steps_per_half), strict=True):
        packed_counts = cumulative_sums[start + steps_per_half] - cumulative_sums[start]
        cv2.integral(packed_counts.view(np.uint8).reshape(height, width, 4), image)
    return Span(stop - step_count, stop, integral_images, steps_per_half)
