"""The motion volume: histograms of flow, motion boundaries and edges over small cells.

A volume is a (steps, rows, columns, 32) uint8 array. Its channels are eight directions, clockwise
from right, of four vector fields: the flow, the gradient of the flow's x, the gradient of the
flow's y, and the image gradient.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import cv2
import numba
import numpy as np

from .camera_motion import remove_camera_motion
from .flow import FlowSettings, iterate_frame_pairs

# Banks and models depend on these values: a change requires a new `BestSettings.architecture`.
FRAME_HEIGHT, FPS = 120, 15
CELL_PIXELS, STEP_FRAME_COUNT = 4, 2
DIRECTION_COUNT, CHANNEL_COUNT = 8, 32
FLOW_CHANNELS, BOUNDARY_CHANNELS, EDGE_CHANNELS = slice(0, 8), slice(8, 24), slice(24, 32)
# Scales the values of a volume to about unit magnitude.
NORMALIZATION_SCALE = 1 / 48
# One per vector field. A stored value is the gain times the square root of the mean vote.
_FIELD_GAINS = np.array([64, 160, 160, 24], np.float32)

_DIRECTIONS = np.arange(DIRECTION_COUNT)
_FLIP_X, _FLIP_Y, _NEGATE = (4 - _DIRECTIONS) % 8, -_DIRECTIONS % 8, (_DIRECTIONS + 4) % 8
# Mirroring negates both the x axis and the flow's x, so the gradient of the flow's x flips in y.
_MIRROR_PERMUTATION = np.concatenate([_FLIP_X, 8 + _FLIP_Y, 16 + _FLIP_X, 24 + _FLIP_X])
_REVERSE_PERMUTATION = np.concatenate([_NEGATE, 8 + _NEGATE, 16 + _NEGATE, 24 + _DIRECTIONS])


def compute_motion_volume(frames: Iterable[np.ndarray]) -> np.ndarray:
    """Return the (steps, rows, columns, 32) volume of (FRAME_HEIGHT, W) uint8 frames at `FPS`."""
    return np.stack(list(iterate_volume_steps(frames)))


def iterate_volume_steps(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield the (rows, columns, 32) steps of `compute_motion_volume`, at least one."""
    cropped_frames = map(_crop_to_cell_multiple, frames)
    first_frame = next(cropped_frames)
    height, width = first_frame.shape
    shape = (len(_FIELD_GAINS), height // CELL_PIXELS, DIRECTION_COUNT, width)
    histograms = np.zeros(shape, np.float32)
    flow_count = 0
    for pair in iterate_frame_pairs(chain([first_frame], cropped_frames), FlowSettings()):
        image_gradient = _compute_gradient(pair.first_frame)
        flow_x, flow_y = remove_camera_motion(pair, image_gradient)
        fields = (
            (flow_x, flow_y),
            _compute_gradient(flow_x),
            _compute_gradient(flow_y),
            image_gradient,
        )
        for _ in range(pair.repeat_count):
            for field, histogram in zip(fields, histograms, strict=True):
                _accumulate_directions(*field, histogram)
            flow_count += 1
            if flow_count % STEP_FRAME_COUNT == 0:
                yield _quantize_cells(histograms / STEP_FRAME_COUNT)
                histograms[:] = 0
    if not flow_count:
        _accumulate_directions(*_compute_gradient(first_frame), histograms[-1])
    if flow_count < STEP_FRAME_COUNT:
        yield _quantize_cells(histograms / max(flow_count, 1))


def mirror_volume(volume: np.ndarray) -> np.ndarray:
    """Transform a (..., columns, 32) array as if its video were flipped horizontally."""
    return volume[..., ::-1, :].take(_MIRROR_PERMUTATION, axis=-1)


def reverse_volume(volume: np.ndarray) -> np.ndarray:
    """Approximate the (steps, rows, columns, 32) volume of the time-reversed video."""
    return volume[::-1].take(_REVERSE_PERMUTATION, axis=-1)


def _crop_to_cell_multiple(frame: np.ndarray) -> np.ndarray:
    excess_column_count = frame.shape[1] % CELL_PIXELS
    return np.ascontiguousarray(
        frame[
            :,
            excess_column_count // 2 : frame.shape[1]
            - excess_column_count
            + excess_column_count // 2,
        ]
    )


def _compute_gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (
        cv2.Sobel(image, cv2.CV_32F, 1, 0, ksize=1, scale=0.5),
        cv2.Sobel(image, cv2.CV_32F, 0, 1, ksize=1, scale=0.5),
    )


def _quantize_cells(histograms: np.ndarray) -> np.ndarray:
    """Pool (fields, rows, directions, W) histograms into a (rows, columns, 32) uint8 step."""
    sums = sum(histograms[..., offset::CELL_PIXELS] for offset in range(CELL_PIXELS))
    scaled_cells = np.sqrt(sums / CELL_PIXELS**2) * _FIELD_GAINS[:, None, None, None]
    quantized_cells = np.minimum(scaled_cells + 0.5, 255).astype(np.uint8)
    return quantized_cells.transpose(1, 3, 0, 2).reshape(
        quantized_cells.shape[1], -1, CHANNEL_COUNT
    )


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _accumulate_directions(field_x: np.ndarray, field_y: np.ndarray, histogram: np.ndarray) -> None:
    """Decompose every vector into its two adjacent directions, and add them to `histogram`."""
    zero, sqrt2 = np.float32(0), np.float32(2**0.5)
    for row in range(field_x.shape[0]):
        bins = histogram[row // CELL_PIXELS]
        for column in range(field_x.shape[1]):
            x, y = field_x[row, column], field_y[row, column]
            bins[0, column] += max(x - abs(y), zero)
            bins[1, column] += max(min(x, y), zero) * sqrt2
            bins[2, column] += max(y - abs(x), zero)
            bins[3, column] += max(min(-x, y), zero) * sqrt2
            bins[4, column] += max(-x - abs(y), zero)
            bins[5, column] += max(min(-x, -y), zero) * sqrt2
            bins[6, column] += max(-y - abs(x), zero)
            bins[7, column] += max(min(x, -y), zero) * sqrt2
