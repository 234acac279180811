"""Max pooling of actlet scores over a spatio-temporal grid, in constant memory."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from actlets_training.recipes.protocols import Responses

# These edges divide each axis into four bands. A cell is a (start, stop) range of bands per axis.
_EDGES_IN_SIXTHS = np.array([0, 2, 3, 4, 6])
_BAND_COUNT = len(_EDGES_IN_SIXTHS) - 1
_FULL_RANGE = [(0, 4)]
_HALVES = [(0, 2), (2, 4)]
_THIRDS = [(0, 1), (1, 3), (3, 4)]
_OVERLAPPING_RANGES = [(0, 3), (1, 4)]

# Two interpretations of the paper's "24-level" grid, keyed by cell count. Each value has the
# temporal ranges, and the spatial partitions as (row ranges, column ranges).
_GRIDS = {
    192: (
        _FULL_RANGE + _HALVES + _THIRDS + _OVERLAPPING_RANGES,
        [
            (_FULL_RANGE, _FULL_RANGE),
            (_HALVES, _HALVES),
            (_THIRDS, _FULL_RANGE),
            (_FULL_RANGE, _THIRDS),
            (_THIRDS, _THIRDS),
            (_OVERLAPPING_RANGES, _OVERLAPPING_RANGES),
        ],
    ),
    24: (
        _FULL_RANGE + _HALVES,
        [(_FULL_RANGE, _FULL_RANGE), (_HALVES, _HALVES), (_THIRDS, _FULL_RANGE)],
    ),
}
GRID_CELL_COUNTS = tuple(_GRIDS)

# The video's duration is unknown until its end, so responses are first pooled into temporal bins.
_MAX_BIN_COUNT = 512


def compute_grid_maxima(responses: Iterable[Responses], cell_count: int) -> np.ndarray:
    """Compute each actlet's maximum score in each cell: (cell_count, actlets).

    Cells are ordered by temporal range, then by region. Cell 0 covers the entire video.
    """
    bins, spans_per_bin, span_count = _pool_temporal_bins(responses)
    time_ranges, partitions = _GRIDS[cell_count]
    regions = [region for rows, columns in partitions for region in product(rows, columns)]
    maxima = []
    for time_range in time_ranges:
        # A bin belongs to every range that it overlaps, so no range is empty in a short clip.
        start, stop = _EDGES_IN_SIXTHS[list(time_range)] * span_count / (6 * spans_per_bin)
        band_maxima = bins[int(start)].copy()
        for bin_maxima in bins[int(start) + 1 : int(np.ceil(stop))]:
            np.maximum(band_maxima, bin_maxima, out=band_maxima)
        maxima += [
            band_maxima[slice(*rows), slice(*columns)].max(axis=(0, 1)) for rows, columns in regions
        ]
    return np.stack(maxima)


def _pool_temporal_bins(responses: Iterable[Responses]) -> tuple[list[np.ndarray], int, int]:
    """Return (bins, spans_per_bin, span_count). A bin is (row bands, column bands, actlets)."""
    bins: list[np.ndarray] = []
    band_indices: list[np.ndarray] = []
    spans_per_bin, span_count = 1, 0
    for response in responses:
        band_indices = band_indices or _group_patches_by_band(response.centres)
        band_maxima = np.stack([response.scores[indices].max(axis=0) for indices in band_indices])
        band_maxima = band_maxima.reshape(_BAND_COUNT, _BAND_COUNT, -1)
        if span_count == _MAX_BIN_COUNT * spans_per_bin:
            bins = list(map(np.maximum, bins[::2], bins[1::2], strict=True))
            spans_per_bin *= 2
        if span_count % spans_per_bin:
            np.maximum(bins[-1], band_maxima, out=bins[-1])
        else:
            bins.append(band_maxima)
        span_count += 1
    return bins, spans_per_bin, span_count


def _group_patches_by_band(centres: np.ndarray) -> list[np.ndarray]:
    """Return the patch indices for each (row band, column band), in row-major order."""
    columns, rows = np.digitize(centres * 6, _EDGES_IN_SIXTHS[1:-1]).T
    return [np.flatnonzero(rows * _BAND_COUNT + columns == band) for band in range(_BAND_COUNT**2)]
