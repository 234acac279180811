import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlets_common.errors import ActletsError
from actlets_recognition.stip import HOG_DIMENSION, extract_stips, extract_video_stips
from tests.support.stip_inputs import make_smooth_noise, stack_coordinates
from tests.support.stip_reference import (
    HOF_COLUMNS,
    HOG_COLUMNS,
    compute_row_correlations,
    match_points,
    read_reference_points,
    to_point_rows,
)
from tests.support.videos import make_noise_frames, make_oscillating_square


@pytest.mark.parametrize("start_frame", [1, 3, 8, 13])
def test_points_are_invariant_to_the_start_frame(noise_frames, noise_stips, start_frame):
    stips = extract_stips(iter(noise_frames[start_frame:]))
    actual_mask = (stips.t + start_frame >= 30) & (stips.t + start_frame < 80)
    expected_mask = (noise_stips.t >= 30) & (noise_stips.t < 80)
    assert expected_mask.any()
    np.testing.assert_array_equal(
        stack_coordinates(stips)[actual_mask] + (0, 0, start_frame, 0, 0),
        stack_coordinates(noise_stips)[expected_mask],
    )
    np.testing.assert_allclose(
        stips.descriptors[actual_mask], noise_stips.descriptors[expected_mask], atol=1e-3
    )


def test_temporal_margins_shrink_in_a_22_frame_clip(noise_frames):
    stips = extract_stips(noise_frames[:22])
    assert set(stips.tau2) == {2, 4}
    assert 2 <= stips.t.min() < 6
    assert 15 < stips.t.max() <= 18


@pytest.mark.parametrize(
    "frames",
    [
        [],
        make_noise_frames(1),
        make_noise_frames(2),
        make_noise_frames(1) * 30,
        make_noise_frames(30, (10, 200)),
    ],
    ids=["empty", "one frame", "two frames", "static", "10 rows"],
)
def test_degenerate_clips_have_no_points(frames):
    stips = extract_stips(frames)
    assert stips.descriptors.shape == (0, 162)
    assert stips.descriptors.dtype == np.float32
    assert stips.shape[0] == len(frames)


@given(st.integers(1, 30), st.integers(1, 70), st.integers(1, 70))
def test_points_are_valid_for_any_clip_shape(frame_count, height, width):
    frames = make_smooth_noise((30, 70, 70), seed=frame_count)[:frame_count, :height, :width]
    stips = extract_stips(frames)
    coordinates = stack_coordinates(stips)
    assert stips.shape == (frame_count, height, width)
    assert ((coordinates[:, :3] > 0) & (coordinates[:, :3] < (height, width, frame_count))).all()
    assert len(np.unique(coordinates, axis=0)) == len(stips)
    assert (np.diff(stips.t) >= 0).all()
    assert (stips.descriptors >= 0).all()
    hog, hof = np.hsplit(stips.descriptors, [HOG_DIMENSION])
    np.testing.assert_allclose(hog.reshape(-1, 4).sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(hof.reshape(-1, 5).sum(axis=1), 1, atol=1e-5)


def test_frames_may_be_views_or_one_reused_buffer():
    frames = np.array(make_oscillating_square((1, 0), seed=0))[:, :, ::-1]
    buffer = np.empty(frames.shape[1:], np.uint8)

    def refill_buffer():
        for frame in frames:
            buffer[:] = frame
            yield buffer

    expected_descriptors = extract_stips(frames.copy()).descriptors
    assert len(expected_descriptors)
    np.testing.assert_array_equal(extract_stips(frames).descriptors, expected_descriptors)
    np.testing.assert_array_equal(extract_stips(refill_buffer()).descriptors, expected_descriptors)


def test_peak_memory_is_independent_of_the_frame_count():
    def measure_peak_bytes(frame_count):
        tracemalloc.start()
        extract_stips(np.full((48, 64), 9, np.uint8) for _ in range(frame_count))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(40)  # The first call loads the compiled kernels.
    assert measure_peak_bytes(400) - measure_peak_bytes(40) < 20 * 48 * 64


def test_invalid_frames_are_rejected():
    with pytest.raises(ValueError, match="grey uint8"):
        extract_stips([np.zeros((20, 20, 3), np.uint8)])
    with pytest.raises(ValueError, match="float64"):
        extract_stips([np.zeros((20, 20))])
    with pytest.raises(ValueError, match="frame 1 has shape"):
        extract_stips([np.zeros((20, 20), np.uint8), np.zeros((20, 21), np.uint8)])
    with pytest.raises(ActletsError, match="3840x2160 exceeds the limit"):
        extract_stips([np.zeros((2160, 3840), np.uint8)])


@pytest.mark.parametrize("video_name", ["walk-simple", "walk-complex"])
def test_points_and_descriptors_agree_with_stip(real_data_directory, video_name):
    expected_points = read_reference_points(real_data_directory / "stip/walk-samples-stip.txt")[
        video_name
    ]
    actual_points = to_point_rows(
        extract_video_stips(real_data_directory / f"stip/{video_name}.avi")
    )
    match_indices = match_points(expected_points, actual_points)
    is_matched = match_indices >= 0
    assert is_matched.mean() >= 0.8
    assert (match_points(actual_points, expected_points) >= 0).mean() >= 0.8
    actual_points, expected_points = (
        actual_points[match_indices[is_matched]],
        expected_points[is_matched],
    )
    for columns in (HOG_COLUMNS, HOF_COLUMNS):
        assert (
            compute_row_correlations(actual_points[:, columns], expected_points[:, columns]).mean()
            > 0.95
        )
