import cv2
import numpy as np
import pytest
from scipy import ndimage

from actlets_recognition.stip import extract_stips
from tests.support.stip_inputs import compute_dense_gradients, smooth_volume, stack_coordinates


@pytest.mark.parametrize(
    ("sigma2", "tau2", "first_frame_index", "last_frame_index"),
    [(4, 2, 7, 87), (8, 4, 9, 83), (16, 2, 7, 87)],
)
def test_points_match_a_dense_harris_detector(
    noise_frames, noise_stips, sigma2, tau2, first_frame_index, last_frame_index
):
    stride = 2 if sigma2 > 8 else 1
    frames = [cv2.pyrDown(frame) for frame in noise_frames] if stride == 2 else noise_frames
    level_sigma2 = sigma2 / stride**2
    gradients = compute_dense_gradients(frames, level_sigma2, tau2)
    moments = [
        [smooth_volume(left * right, 2 * level_sigma2, 2 * tau2) for left in gradients]
        for right in gradients
    ]
    moments = np.moveaxis(np.array(moments), (0, 1), (3, 4))
    response = np.linalg.det(moments) - 0.0005 * np.trace(moments, axis1=3, axis2=4) ** 3
    is_peak = (response == ndimage.maximum_filter(response, 3)) & (response > 1e-9)
    peaks = np.argwhere(is_peak[first_frame_index : last_frame_index + 1, 5:-5, 5:-5])
    peaks += (first_frame_index, 5, 5)
    expected_points = {(y * stride, x * stride, t, sigma2, tau2) for t, y, x in peaks}
    coordinates = stack_coordinates(noise_stips)
    actual_points = {tuple(row) for row in coordinates if tuple(row[3:]) == (sigma2, tau2)}
    assert len(expected_points) >= 10
    assert len(actual_points & expected_points) >= 0.85 * len(expected_points)
    offsets = np.abs(np.array(list(actual_points))[:, None] - np.array(list(expected_points)))[
        ..., :3
    ]
    is_adjacent = (offsets <= (stride, stride, 1)).all(axis=2)
    assert is_adjacent.any(axis=0).mean() >= 0.95
    assert is_adjacent.any(axis=1).mean() >= 0.95


def test_points_are_detected_where_motion_reverses():
    frames = np.zeros((41, 64, 96), np.uint8)
    for t, frame in enumerate(frames):
        x = 66 - 2 * abs(t - 20)
        frame[29:36, x - 3 : x + 4] = 255
    stips = extract_stips(frames)
    is_at_reversal = (stips.sigma2 == 4) & (stips.t == 20)
    assert is_at_reversal.any()
    assert (np.hypot(stips.y[is_at_reversal] - 32, stips.x[is_at_reversal] - 64) < 6).all()
    assert not ((abs(stips.t - 20) > 4) & (abs(stips.t - 20) < 12)).any()
