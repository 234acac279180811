"""Sampling of motion volume patches in proportion to motion energy."""

import numba
import numpy as np
from scipy.ndimage import uniform_filter1d

from actlets_training.features.motion_volume import mirror_volume

from ._volume import compute_motion_energy

# A patch has 3 x 3 x 3 blocks.
_BLOCKS_PER_AXIS = 3
_BLOCK_STEP_COUNT = 2
_PATCH_STEP_COUNT = _BLOCKS_PER_AXIS * _BLOCK_STEP_COUNT
# The block widths, in cells.
_BLOCK_SIZES = np.array([1, 2, 3, 5])


def sample_patches(volume: np.ndarray, patch_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample patches from a (steps, rows, columns, channels) motion volume, deterministically.

    Returns the patches, (patch_count, 3, 3, 3, channels) uint8, and their positions,
    (patch_count, 3) float32: x, y and log block size, relative to the centroid and spread of the
    motion. Every second patch is mirrored, for invariance to the direction of the action.
    """
    start_count = max(len(volume) - _PATCH_STEP_COUNT + 1, 1)
    energy = compute_motion_energy(volume)
    energy = uniform_filter1d(
        energy, _PATCH_STEP_COUNT, axis=0, origin=-_PATCH_STEP_COUNT // 2, mode="nearest"
    )
    energy = np.maximum(energy[:start_count], 1e-3)
    rng = np.random.default_rng(0)
    cumulative_energy = np.cumsum(energy, dtype=float)
    quantiles = (np.arange(patch_count) + 0.5) / patch_count
    cell_indices = np.searchsorted(cumulative_energy, quantiles * cumulative_energy[-1])
    steps, rows, columns = np.unravel_index(cell_indices, energy.shape)
    block_sizes = _BLOCK_SIZES[np.arange(patch_count) // 2 % len(_BLOCK_SIZES)]
    patch_sizes = _BLOCKS_PER_AXIS * block_sizes
    # The sampled cell has a random offset within its patch.
    tops, lefts = np.array([rows, columns]) - rng.integers(0, patch_sizes, (2, patch_count))
    tops = tops.clip(0, np.maximum(volume.shape[1] - patch_sizes, 0))
    lefts = lefts.clip(0, np.maximum(volume.shape[2] - patch_sizes, 0))
    patches = _pool_blocks(volume, steps, tops, lefts, block_sizes)

    centroid_xs, centroid_y, spread = _compute_motion_statistics(energy)
    radii = (patch_sizes - 1) / 2
    xs, ys = lefts + radii - centroid_xs[steps], tops + radii - centroid_y
    positions = np.column_stack([xs / spread, ys / spread, np.log(block_sizes / spread)])
    patches[::2] = mirror_volume(patches[::2])
    positions[::2, 0] *= -1
    return patches, positions.astype(np.float32)


def _compute_motion_statistics(energy: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Return the x centroid per step, the overall y centroid and the vertical spread, in cells."""
    column_energy, row_energy = energy.sum(axis=1), energy.sum(axis=(0, 2))
    xs, ys = np.arange(column_energy.shape[1]), np.arange(len(row_energy))
    centroid_y = float(np.average(ys, weights=row_energy))
    spread = float(np.sqrt(np.average((ys - centroid_y) ** 2, weights=row_energy))) + 1
    return column_energy @ xs / column_energy.sum(axis=1), centroid_y, spread


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _pool_blocks(
    volume: np.ndarray,
    start_steps: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    block_sizes: np.ndarray,
) -> np.ndarray:
    """Compute each block's root mean square. Indices are clamped to the volume."""
    step_count, row_count, column_count, channel_count = volume.shape
    block_grid = (_BLOCKS_PER_AXIS, _BLOCKS_PER_AXIS, _BLOCKS_PER_AXIS)
    patches = np.empty((len(start_steps), *block_grid, channel_count), np.uint8)
    square_sums = np.empty(channel_count, np.float32)
    for index, block_size in enumerate(block_sizes):
        for block_t, block_y, block_x in np.ndindex(block_grid):
            start = start_steps[index] + block_t * _BLOCK_STEP_COUNT
            top, left = tops[index] + block_y * block_size, lefts[index] + block_x * block_size
            square_sums[:] = 0
            for t in range(start, start + _BLOCK_STEP_COUNT):
                for y in range(top, top + block_size):
                    for x in range(left, left + block_size):
                        cell = volume[
                            min(t, step_count - 1), min(y, row_count - 1), min(x, column_count - 1)
                        ]
                        for channel in range(channel_count):
                            value = np.float32(cell[channel])
                            square_sums[channel] += value * value
            inverse_count = np.float32(1 / (_BLOCK_STEP_COUNT * block_size * block_size))
            block = patches[index, block_t, block_y, block_x]
            for channel in range(channel_count):
                block[channel] = np.sqrt(square_sums[channel] * inverse_count) + np.float32(0.5)
    return patches
