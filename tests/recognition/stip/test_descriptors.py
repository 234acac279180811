import numpy as np
import pytest

from actlets_recognition.stip import HOG_DIMENSION, extract_stips
from tests.support.stip_inputs import compute_dense_gradients, make_smooth_noise, stack_coordinates


def get_hof_cells(stips):
    return stips.descriptors[:, HOG_DIMENSION:].reshape(-1, 3, 3, 2, 5)


def test_hog_matches_a_dense_computation(noise_frames, noise_stips):
    dx, dy, _ = compute_dense_gradients(noise_frames, 4, 2)
    bin_indices = np.round(np.arctan2(dy, dx) / (np.pi / 4)) % 4
    votes = np.hypot(dx, dy)[..., None] * (bin_indices[..., None] == np.arange(4))
    votes = np.pad(votes, ((0, 0), (18, 18), (18, 18), (0, 0)), mode="edge")
    is_finest_scale = (noise_stips.sigma2 == 4) & (noise_stips.tau2 == 2)
    positions = stack_coordinates(noise_stips)[is_finest_scale, :3]
    hog_cells = noise_stips.descriptors[is_finest_scale, :HOG_DIMENSION].reshape(-1, 3, 3, 2, 4)
    errors = []
    for (y, x, t), cells in zip(positions, hog_cells, strict=True):
        for column, row, half in np.ndindex(3, 3, 2):
            times = slice(t, t + 6) if half else slice(t - 6, t + 1)
            top, left = y + 12 * row, x + 12 * column
            expected_histogram = votes[times, top : top + 13, left : left + 13].sum(axis=(0, 1, 2))
            errors.append(
                np.abs(cells[column, row, half] - expected_histogram / expected_histogram.sum())
            )
    assert len(errors) > 1000
    assert np.mean(errors) < 0.015


@pytest.mark.parametrize(
    ("dx", "dy", "expected_bin"), [(0, 0, 0), (1, 1, 1), (-1, 1, 2), (-1, -1, 3), (1, -1, 4)]
)
def test_hof_bins_are_zero_motion_then_quadrants(dx, dy, expected_bin):
    background = make_smooth_noise((96, 96))
    frames = [np.roll(background, (dy * t, dx * t), (0, 1)) for t in range(40)]
    for frame in frames[18:22]:
        frame[44:52, 44:52] = 255
    stips = extract_stips(frames)
    is_at_flash = (np.hypot(stips.y - 48, stips.x - 48) < 8) & (stips.sigma2 <= 8)
    assert is_at_flash.any()
    assert get_hof_cells(stips)[is_at_flash, ..., expected_bin].mean() > 0.8


def test_hof_lags_behind_the_point_as_in_stip():
    background = make_smooth_noise((64, 64))
    # Motion starts at frame 26. The second half of a patch at t has the flow of t + 5 to t + 10.
    frames = [np.roll(background, max(t - 25, 0), (0, 1)) for t in range(60)]
    for frame in frames[16:19]:
        frame[20:26, 20:26] = 255
    stips = extract_stips(frames)
    point_index = np.flatnonzero((stips.sigma2 == 4) & (stips.tau2 == 2) & (stips.t == 17))[0]
    static_fractions = get_hof_cells(stips)[point_index, 2, 2, :, 0]
    assert static_fractions == pytest.approx([1, 4 / 6], abs=0.03)
