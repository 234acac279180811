"""Pairwise distances between the rows of two matrices."""

import numba
import numpy as np

_BLOCK_COLUMN_COUNT = 4096


def compute_euclidean_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute the (M, N) Euclidean distances between the rows of `a` (M, D) and `b` (N, D).

    Sums accumulate in float64 over blocks of columns, which avoids a full copy of either matrix.
    """
    squared_distances = np.zeros((len(a), len(b)))
    for start in range(0, a.shape[1], _BLOCK_COLUMN_COUNT):
        columns = slice(start, start + _BLOCK_COLUMN_COUNT)
        a_block = a[:, columns].astype(np.float64)
        b_block = a_block if b is a else b[:, columns].astype(np.float64)
        squared_distances -= 2 * (a_block @ b_block.T)
        squared_distances += np.einsum("ij,ij->i", a_block, a_block)[:, None]
        squared_distances += np.einsum("ij,ij->i", b_block, b_block)
    return np.sqrt(np.maximum(squared_distances, 0))


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def compute_chi_squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute the (M, N) distances sum((a - b)² / (a + b)) / 2 of histograms (M, D) and (N, D)."""
    distances = np.empty((len(a), len(b)))
    epsilon = np.float32(1e-30)
    for i in range(len(a)):
        for j in range(len(b)):
            total = np.float32(0)
            for k in range(a.shape[1]):
                difference = a[i, k] - b[j, k]
                total += difference * difference / (a[i, k] + b[j, k] + epsilon)
            distances[i, j] = total / 2
    return distances
