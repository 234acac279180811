import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlets_training.features import hof
from actlets_training.recipes.paper.settings import PaperSettings
from tests.support.synthetic_datasets import make_translating_frames

RIGHT, LEFT, DOWN, UP, NO_MOTION = range(5)
SETTINGS = PaperSettings().hof_settings


def compute_histograms(span, centre=(0.5, 0.5), side_length=0.5):
    """Return the vote fractions of one patch, by half, row, column and bin."""
    patches = hof.Patches(np.array([centre]), np.array([side_length]), span.image_size)
    return patches.compute_descriptors(span).reshape(2, 3, 3, 5) ** 2


@pytest.mark.parametrize(
    ("velocity", "expected_bin"),
    [((2, 0), RIGHT), ((-2, 1), LEFT), ((0.3, 1), DOWN), ((0, -3), UP), ((0, 0), NO_MOTION)],
)
def test_uniform_motion_votes_for_its_bin(velocity, expected_bin):
    (span,) = hof.compute_spans(make_translating_frames(velocity, 16), SETTINGS, stride=1)
    assert compute_histograms(span)[..., expected_bin].min() > 0.95


def test_halves_are_in_temporal_order():
    frames = make_translating_frames((2, 0), 9)
    (span,) = hof.compute_spans(frames + frames[-2:0:-1], SETTINGS, stride=1)
    histograms = compute_histograms(span)
    assert histograms[0, ..., RIGHT] == pytest.approx(1, abs=0.01)
    assert histograms[1, ..., LEFT] == pytest.approx(7 / 8, abs=0.01)


@given(
    seed=st.integers(0, 1000),
    centre=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    side_length=st.floats(0.02, 2),
)
def test_descriptor_matches_per_pixel_reference(seed, centre, side_length):
    flows = np.random.default_rng(seed).normal(size=(18, 12, 17, 2)).astype(np.float32)
    *_, span = hof.accumulate_votes((hof.quantize_flow(flow, 0.7) for flow in flows), 15, 3)
    assert (span.start, span.stop) == (3, 18)
    quadrants = np.rint(np.arctan2(flows[..., 1], flows[..., 0]) / (np.pi / 2)).astype(int) % 4
    bins = np.array([RIGHT, DOWN, LEFT, UP])[quadrants]
    bins[np.linalg.norm(flows, axis=3) < 0.7] = NO_MOTION
    offsets = side_length * 12 * (np.arange(4) / 3 - 0.5)
    x, y = (
        np.rint(fraction * extent + offsets).clip(0, extent).astype(int)
        for fraction, extent in zip(centre, (17, 12), strict=True)
    )
    histograms = compute_histograms(span, centre, side_length)
    for half, row, column in np.ndindex(2, 3, 3):
        cell = bins[3 + 7 * half :][:8, y[row] : y[row + 1], x[column] : x[column + 1]].ravel()
        expected_histogram = (
            np.bincount(cell, minlength=5) / cell.size if cell.size else np.eye(5)[NO_MOTION]
        )
        assert histograms[half, row, column] == pytest.approx(expected_histogram, abs=1e-5)


@pytest.mark.parametrize(("velocity", "expected_bin"), [((1, 0), RIGHT), ((0, -1), UP)])
def test_counts_are_exact_after_overflow(velocity, expected_bin):
    votes = hof.quantize_flow(np.full((6, 6, 2), velocity, np.float32), 0.5)
    spans = list(hof.accumulate_votes([votes] * 600, 15, 5))
    assert spans[-1].stop == 600
    for span in spans:
        assert (compute_histograms(span, side_length=1)[..., expected_bin] == 1).all()


@pytest.mark.parametrize("frame_count", [2, 3, 15])
def test_short_clip_gives_one_span(frame_count):
    (span,) = hof.compute_spans(make_translating_frames((2, 0), frame_count), SETTINGS, stride=4)
    assert (span.start, span.stop) == (0, frame_count - 1)
    assert compute_histograms(span)[..., RIGHT].min() > 0.95
