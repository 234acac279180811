import numpy as np
import pytest

from actlets_training.features.camera_motion import _fit_similarity_transform, _warp_image


def test_warp_rounds_coordinates_to_one_32nd_pixel():
    transform = np.array([[1, 0, 0.26], [0, 1, 0]])
    warped_image = _warp_image(np.uint8([[0, 255]]), transform, fallback=np.uint8([[9, 9]]))
    assert warped_image.tolist() == [[64, 255]]  # Exact interpolation gives 66.


def test_warp_uses_fallback_outside_image():
    transform = np.array([[1.0, 0, -1], [0, 1, 0]])
    warped_image = _warp_image(np.uint8([[50, 255]]), transform, fallback=np.uint8([[9, 9]]))
    assert warped_image.tolist() == [[9, 50]]


def test_similarity_transform_is_recovered():
    expected_transform = np.array([[1.1, -0.2, 3], [0.2, 1.1, -5]])
    source_points = np.random.default_rng(0).uniform(0, 100, (20, 2))
    target_points = source_points @ expected_transform[:, :2].T + expected_transform[:, 2]
    assert _fit_similarity_transform(source_points, target_points) == pytest.approx(
        expected_transform
    )
