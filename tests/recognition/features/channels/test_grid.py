import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlets_recognition.features.channels import _grid
from actlets_training.recipes.paper.detector import _build_patch_grid
from actlets_training.recipes.paper.settings import PaperSettings
from actlets_training.recipes.protocols import Responses

CENTRES = _build_patch_grid((160, 120), PaperSettings())[0]


def make_responses(scores_by_span):
    return (
        Responses(start, start + 15, CENTRES, np.ones(len(CENTRES)), scores)
        for start, scores in enumerate(scores_by_span)
    )


@pytest.mark.parametrize("span_count", [1, 2, 5, 12])
def test_grid_maxima_match_a_brute_force_computation(span_count):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(span_count, len(CENTRES), 3)).astype(np.float32)
    full_range, halves = [(0, 1)], [(0, 1 / 2), (1 / 2, 1)]
    thirds, overlapping_ranges = [(0, 1 / 3), (1 / 3, 2 / 3), (2 / 3, 1)], [(0, 2 / 3), (1 / 3, 1)]
    base_partitions = [(full_range, full_range), (halves, halves), (thirds, full_range)]
    extra_partitions = [
        (full_range, thirds),
        (thirds, thirds),
        (overlapping_ranges, overlapping_ranges),
    ]
    x, y = CENTRES.T
    t = np.arange(span_count)
    for cell_count, time_ranges, partitions in (
        (24, full_range + halves, base_partitions),
        (
            192,
            full_range + halves + thirds + overlapping_ranges,
            base_partitions + extra_partitions,
        ),
    ):
        expected = [
            scores[(t + 1 > start * span_count) & (t < stop * span_count)][
                :, (y >= top) & (y < bottom) & (x >= left) & (x < right)
            ].max(axis=(0, 1))
            for start, stop in time_ranges
            for rows, columns in partitions
            for top, bottom in rows
            for left, right in columns
        ]
        assert len(expected) == cell_count
        assert np.array_equal(
            _grid.compute_grid_maxima(make_responses(scores), cell_count), expected
        )


def test_long_video_uses_bounded_bins_with_small_boundary_error():
    span_count = 1100
    scores = [np.full((len(CENTRES), 1), index, np.float32) for index in range(span_count)]
    bins, _, _ = _grid._pool_temporal_bins(make_responses(scores))
    assert len(bins) <= 512
    maxima_by_time_range = _grid.compute_grid_maxima(make_responses(scores), 192)[::24, 0]
    expected = np.array([1, 1 / 2, 1, 1 / 3, 2 / 3, 1, 2 / 3, 1]) * span_count - 1
    assert maxima_by_time_range == pytest.approx(expected, abs=span_count / 256)


@given(width=st.integers(7, 1920))
def test_every_band_contains_a_patch_at_any_frame_width(width):
    centres, _ = _build_patch_grid((width, 120), PaperSettings())
    assert all(len(indices) for indices in _grid._group_patches_by_band(centres))
