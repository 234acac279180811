"""HOG and HOF: histograms in 3x3x2 cells around a point, each L1-normalized.

Cells are in STIP's order: x slowest, then y, then time. Adjacent cells share their boundary pixel
or frame, and coordinates outside the clip are clamped. A sample map is a (pixels, 2) array with the
indices of the two gradient samples or flow blocks that represent each pixel of one axis.
"""

import numpy as np

from .filters import compile_kernel
from .flow import FlowGrid
from .harris import MARGIN_SAMPLES, HarrisDetector

# Cell boundaries relative to the point, keyed by the variance at the point's pyramid level.
_SPATIAL_EDGES = {4: np.array([-18, -6, 6, 18]), 8: np.array([-26, -9, 8, 25])}
_TEMPORAL_EDGES = {2: np.array([-6, 0, 5]), 4: np.array([-8, 0, 8])}
_TAN_22_5 = np.float32(np.tan(np.pi / 8))


class DescriptorExtractor:
    """Computes descriptors for one detector's points, while their frames are still buffered."""

    def __init__(
        self, detector: HarrisDetector, flow_grid: FlowGrid, height: int, width: int
    ) -> None:
        self._detector, self._flow_grid = detector, flow_grid
        self._spatial_edges = _SPATIAL_EDGES[detector.sigma2]
        self._temporal_edges = _TEMPORAL_EDGES[detector.tau2]
        _, row_count, column_count = flow_grid.labels.shape
        self._gradient_maps = (
            _map_pixels_to_samples(height, 0),
            _map_pixels_to_samples(width, MARGIN_SAMPLES),
        )
        self._flow_maps = (
            _map_pixels_to_blocks(height, row_count),
            _map_pixels_to_blocks(width, column_count),
        )

    def compute_descriptors(self, points: np.ndarray, t: int, last_frame_index: int) -> np.ndarray:
        """Compute the (N, 162) descriptors of `points` (N, 2), as (y, x) pixels in frame `t`."""
        gradients, edges = self._detector.gradients, self._spatial_edges
        frame_edges = t + self._temporal_edges
        hog = _compute_hog(
            gradients, points, frame_edges, last_frame_index, edges, *self._gradient_maps
        )
        # STIP pairs the delayed gradients with the newest flow, so HOF lags behind the point.
        frame_edges += self._detector.gradient_delay
        boxes = _compute_flow_boxes(points, frame_edges, last_frame_index, edges, *self._flow_maps)
        self._flow_grid.label_boxes(boxes)
        labels = self._flow_grid.labels
        hof = _compute_hof(labels, points, frame_edges, last_frame_index, edges, *self._flow_maps)
        return np.concatenate((hog, hof), axis=1)


def _map_pixels_to_samples(pixel_count: int, first_sample: int) -> np.ndarray:
    """Build the sample map of the half-resolution gradients. An odd pixel lies between two."""
    pixels = np.arange(pixel_count)
    samples = np.stack((pixels // 2, (pixels + 1) // 2), axis=1)
    samples[-1] = pixel_count // 2  # The last sample is at the last pixel, even or odd.
    return first_sample + samples


def _map_pixels_to_blocks(pixel_count: int, block_count: int) -> np.ndarray:
    """Build the sample map of the flow grid, in which both indices of a pixel are its block."""
    return np.repeat(np.arange(pixel_count) * block_count // pixel_count, 2).reshape(pixel_count, 2)


@compile_kernel
def _get_sample_range(centre: int, edges: np.ndarray, sample_map: np.ndarray) -> tuple[int, int]:
    """Return the first and last sample index of a patch along one axis."""
    first_pixel = max(centre + edges[0], 0)
    last_pixel = min(centre + edges[-1], len(sample_map) - 1)
    return sample_map[first_pixel, 0], sample_map[last_pixel, 1]


@compile_kernel
def _compute_cell_weights(centre: int, edges: np.ndarray, sample_map: np.ndarray) -> np.ndarray:
    """Compute the (3, samples) weight of each sample of a patch in the three cells of one axis."""
    first_sample, last_sample = _get_sample_range(centre, edges, sample_map)
    weights = np.zeros((3, last_sample - first_sample + 1), np.float32)
    for cell in range(3):
        for offset in range(edges[cell], edges[cell + 1] + 1):
            pixel = min(max(centre + offset, 0), len(sample_map) - 1)
            weights[cell, sample_map[pixel, 0] - first_sample] += 1
            weights[cell, sample_map[pixel, 1] - first_sample] += 1
    return weights


@compile_kernel
def _pool_votes(
    votes: np.ndarray, row_weights: np.ndarray, column_weights: np.ndarray, cells: np.ndarray
) -> None:
    """Pool `votes` (2, bins, rows, columns) into `cells` (3, 3, 2, bins)."""
    _, bin_count, row_count, column_count = votes.shape
    cells[:] = 0
    for half in range(2):
        for bin_index in range(bin_count):
            for row in range(row_count):
                left_sum = middle_sum = right_sum = np.float32(0)
                for column in range(column_count):
                    vote = votes[half, bin_index, row, column]
                    left_sum += column_weights[0, column] * vote
                    middle_sum += column_weights[1, column] * vote
                    right_sum += column_weights[2, column] * vote
                for cell_row in range(3):
                    cells[0, cell_row, half, bin_index] += row_weights[cell_row, row] * left_sum
                    cells[1, cell_row, half, bin_index] += row_weights[cell_row, row] * middle_sum
                    cells[2, cell_row, half, bin_index] += row_weights[cell_row, row] * right_sum
    for cell in cells.reshape(-1, bin_count):
        vote_sum = cell.sum()
        if vote_sum > 0:
            for bin_index in range(bin_count):
                cell[bin_index] /= vote_sum


@compile_kernel
def _accumulate_orientation_votes(patch: np.ndarray, votes: np.ndarray) -> None:
    """Add each gradient's magnitude to the nearest bin of 0, 45, 90 and 135 degrees."""
    zero = np.float32(0)
    for sample_index in range(patch.shape[1]):
        dx, dy = patch[0, sample_index], patch[1, sample_index]
        magnitude = np.sqrt(dx * dx + dy * dy)
        horizontal = magnitude if abs(dy) <= _TAN_22_5 * abs(dx) else zero
        vertical = magnitude if abs(dx) < _TAN_22_5 * abs(dy) else zero
        diagonal = magnitude - horizontal - vertical
        votes[0, sample_index] += horizontal
        votes[1, sample_index] += diagonal if dx * dy > 0 else zero
        votes[2, sample_index] += vertical
        votes[3, sample_index] += zero if dx * dy > 0 else diagonal


@compile_kernel
def _compute_hog(
    gradients: np.ndarray,
    points: np.ndarray,
    frame_edges: np.ndarray,
    last_frame_index: int,
    edges: np.ndarray,
    row_map: np.ndarray,
    column_map: np.ndarray,
) -> np.ndarray:
    """Compute (N, 72) histograms of gradient orientation, weighted by magnitude."""
    histograms = np.empty((len(points), 3, 3, 2, 4), np.float32)
    for point_index in range(len(points)):
        y, x = points[point_index]
        row_weights = _compute_cell_weights(y, edges, row_map)
        column_weights = _compute_cell_weights(x, edges, column_map)
        top = _get_sample_range(y, edges, row_map)[0]
        left = _get_sample_range(x, edges, column_map)[0]
        height, width = row_weights.shape[1], column_weights.shape[1]
        # A patch's rows are too short to vectorize, so they are copied into one flat array.
        patch = np.empty((2, height * width), np.float32)
        votes = np.zeros((2, 4, height * width), np.float32)
        for half in range(2):
            for t in range(frame_edges[half], frame_edges[half + 1] + 1):
                slot = min(max(t, 0), last_frame_index) % gradients.shape[2]
                for row in range(height):
                    for patch_column in range(width):
                        sample_index, column = (
                            np.uint64(row * width + patch_column),
                            np.uint64(left + patch_column),
                        )
                        patch[0, sample_index] = gradients[top + row, 0, slot, column]
                        patch[1, sample_index] = gradients[top + row, 1, slot, column]
                _accumulate_orientation_votes(patch, votes[half])
        _pool_votes(
            votes.reshape(2, 4, height, width), row_weights, column_weights, histograms[point_index]
        )
    return histograms.reshape(len(points), -1)


@compile_kernel
def _compute_flow_boxes(
    points: np.ndarray,
    frame_edges: np.ndarray,
    last_frame_index: int,
    edges: np.ndarray,
    row_map: np.ndarray,
    column_map: np.ndarray,
) -> np.ndarray:
    """Compute the (N, 6) boxes of flow blocks that the patches cover, for `label_boxes`."""
    boxes = np.empty((len(points), 6), np.int64)
    for point_index in range(len(points)):
        boxes[point_index, 0] = min(max(frame_edges[0], 1), last_frame_index)
        boxes[point_index, 1] = min(frame_edges[-1], last_frame_index)
        boxes[point_index, 2], boxes[point_index, 3] = _get_sample_range(
            points[point_index, 0], edges, row_map
        )
        boxes[point_index, 4], boxes[point_index, 5] = _get_sample_range(
            points[point_index, 1], edges, column_map
        )
    return boxes


@compile_kernel
def _compute_hof(
    labels: np.ndarray,
    points: np.ndarray,
    frame_edges: np.ndarray,
    last_frame_index: int,
    edges: np.ndarray,
    row_map: np.ndarray,
    column_map: np.ndarray,
) -> np.ndarray:
    """Compute (N, 90) histograms of flow labels. Each pixel has weight 1 at any speed."""
    histograms = np.empty((len(points), 3, 3, 2, 5), np.float32)
    for point_index in range(len(points)):
        y, x = points[point_index]
        row_weights = _compute_cell_weights(y, edges, row_map)
        column_weights = _compute_cell_weights(x, edges, column_map)
        top = _get_sample_range(y, edges, row_map)[0]
        left = _get_sample_range(x, edges, column_map)[0]
        votes = np.zeros((2, 5, row_weights.shape[1], column_weights.shape[1]), np.float32)
        for half in range(2):
            for t in range(frame_edges[half], frame_edges[half + 1] + 1):
                frame_labels = labels[min(max(t, 1), last_frame_index) % len(labels)]
                for row in range(row_weights.shape[1]):
                    for column in range(column_weights.shape[1]):
                        votes[half, frame_labels[top + row, left + column], row, column] += 1
        _pool_votes(votes, row_weights, column_weights, histograms[point_index])
    return histograms.reshape(len(points), -1)
