"""Comparison of interest points with the output of STIP 2.0.

A point row has 167 columns: y, x, t, sigma2, tau2, then the HOG and HOF descriptors.
"""

from pathlib import Path

import numpy as np

from actlets_recognition.stip import HOG_DIMENSION, Stips

POSITION_COLUMN_COUNT = 5
HOG_COLUMNS = slice(POSITION_COLUMN_COUNT, POSITION_COLUMN_COUNT + HOG_DIMENSION)
HOF_COLUMNS = slice(POSITION_COLUMN_COUNT + HOG_DIMENSION, None)


def read_reference_points(path: Path) -> dict[str, np.ndarray]:
    """Read a file in STIP's text format as (N, 167) point rows by video name."""
    blocks = (block.splitlines() for block in path.read_text(encoding="utf-8").split("# ")[2:])
    return {name: np.loadtxt(lines, ndmin=2)[:, 4:] for name, *lines in blocks}


def to_point_rows(stips: Stips) -> np.ndarray:
    """Convert `stips` to (N, 167) point rows."""
    return np.column_stack((stips.y, stips.x, stips.t, stips.sigma2, stips.tau2, stips.descriptors))


def match_points(points: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the (N,) index of each point's nearest matching candidate, or -1 if there is none.

    A match has the same scales and lies within 2 sigma and 2 frames.
    """
    offsets = points[:, None, :POSITION_COLUMN_COUNT] - candidates[None, :, :POSITION_COLUMN_COUNT]
    spatial_distances = np.hypot(offsets[..., 0], offsets[..., 1]) / np.sqrt(points[:, 3:4])
    frame_distances = np.abs(offsets[..., 2])
    has_same_scales = (offsets[..., 3:] == 0).all(axis=2)
    is_match = (spatial_distances <= 2) & (frame_distances <= 2) & has_same_scales
    distances = np.where(is_match, np.hypot(spatial_distances, frame_distances), np.inf)
    return np.where(is_match.any(axis=1), distances.argmin(axis=1), -1)


def compute_row_correlations(actual: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Compute the (N,) Pearson correlations of the corresponding rows of two (N, D) arrays."""
    return np.array([np.corrcoef(*rows)[0, 1] for rows in zip(actual, reference, strict=True)])
