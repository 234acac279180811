"""The rasterizers, against a test of every pixel and triangle."""

import numpy as np
import pytest

from mocap_synth.annotation.coverage import Silhouette, find_nearest_triangles

WIDTH, HEIGHT, FRAME_COUNT = 40, 30, 3


def compute_coverage(points, triangles, pixels):
    """Return a mask (N, F): whether each of `pixels` (2, N) is inside each triangle."""
    x, y = points[:2, triangles][:, :, None].astype(float) - pixels[:, None, :, None]
    areas = x * np.roll(y, 1, axis=0) - y * np.roll(x, 1, axis=0)
    return (areas > 0).all(0) | (areas < 0).all(0)


@pytest.mark.parametrize("pixel_count", [1, 24, 25, 32, 33, 64, 200])
def test_nearest_triangle_is_exact_for_any_pixel_count(pixel_count):
    rng = np.random.default_rng(pixel_count)
    points = rng.uniform(-10, 50, (3, 60, FRAME_COUNT)).astype(np.float32)
    triangles, depths = np.arange(60).reshape(20, 3).T, 1 + rng.permutation(20)
    points[2] = np.repeat(depths, 3)[:, None]
    is_drawn = rng.random((20, FRAME_COUNT)) < 0.8
    pixels = rng.integers(-20, 60, (2, pixel_count, FRAME_COUNT)).astype(float)
    indices, actual_depths = find_nearest_triangles(points, triangles, is_drawn, pixels)
    for frame in range(FRAME_COUNT):
        is_hit = compute_coverage(points[..., frame], triangles, pixels[..., frame])
        is_hit &= is_drawn[:, frame]
        expected = np.where(is_hit.any(1), np.where(is_hit, depths, np.inf).argmin(1), -1)
        np.testing.assert_array_equal(indices[:, frame], expected)
        expected_depths = np.where(expected < 0, 0, depths[expected])
        np.testing.assert_allclose(actual_depths[:, frame], expected_depths, rtol=1e-4)


def test_triangle_between_pixel_centres_is_found_at_exact_position():
    points = np.array([[5.1, 5.4, 5.25], [0, 0, 20], [2, 2, 2]], np.float32)[..., None]
    pixels = np.array([[5.25, 5.0], [3, 3]])[..., None]
    is_drawn = np.ones((1, 1), bool)
    indices, _ = find_nearest_triangles(points, np.arange(3)[:, None], is_drawn, pixels)
    assert indices.ravel().tolist() == [0, -1]


@pytest.mark.parametrize("seed", range(20))
def test_silhouette_of_non_manifold_mesh_is_exact(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-15, 55, (2, 11, FRAME_COUNT)).astype(np.float32)
    triangles = np.array([*(rng.permutation(8)[:3] for _ in range(12)), [8, 9, 10]]).T
    is_occluder = np.arange(13) == 12
    is_drawn = rng.random((13, FRAME_COUNT)) < [0.9, 0.1, 0.5]
    silhouette = Silhouette(triangles, is_occluder)
    boxes, areas = silhouette.measure_pixels(points, is_drawn, WIDTH, HEIGHT)
    pixels = np.indices((WIDTH, HEIGHT)).reshape(2, -1)
    for frame in range(FRAME_COUNT):
        is_hit = compute_coverage(points[..., frame], triangles, pixels) & is_drawn[:, frame]
        visible_pixels = pixels[:, is_hit[:, :12].any(1) & ~is_hit[:, 12]]
        assert areas[frame] == visible_pixels.shape[1]
        expected = (
            [*visible_pixels.min(1) - 0.5, *np.ptp(visible_pixels, axis=1) + 1]
            if visible_pixels.size
            else 0
        )
        np.testing.assert_array_equal(boxes[frame], expected)
