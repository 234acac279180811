from dataclasses import replace

import numpy as np
import pytest

from mocap_synth.math.rotations import LEFT, UP, build_rotation
from mocap_synth.scene.background_cache import plan_background_caches
from mocap_synth.scene.camera import Camera


def build_panning_camera(pan_degrees, frame_count, image_size=(320, 240), focal_px=355):
    K = np.array(
        [[focal_px, 0, (image_size[0] - 1) / 2], [0, focal_px, (image_size[1] - 1) / 2], [0, 0, 1]]
    )
    angles = np.radians(np.linspace(0, pan_degrees, frame_count))
    rotations = build_rotation(LEFT, 1.7) @ build_rotation(UP, angles)
    return Camera(*image_size, K, rotations, np.ones((frame_count, 3)))


@pytest.mark.parametrize(("pan_degrees", "frame_count"), [(0, 20), (40, 200), (-720, 5000)])
def test_each_view_is_inside_its_cache(pan_degrees, frame_count):
    camera = build_panning_camera(pan_degrees, frame_count)
    caches = list(plan_background_caches(camera))
    assert len(caches) == frame_count
    assert sum(map(bool, caches)) > 0.9 * frame_count
    corners = np.array([[x, y, 1] for x in (-0.5, 319.5) for y in (-0.5, 239.5)])
    for cache, rotation in zip(caches, camera.rotations, strict=True):
        if cache:
            rays = corners @ np.linalg.inv(camera.K).T @ rotation
            homogeneous_uv = rays @ np.linalg.inv(cache.uv_to_ray).T
            assert (homogeneous_uv[:, :2] > 0).all()
            assert (homogeneous_uv[:, :2] < homogeneous_uv[:, 2:]).all()


@pytest.mark.parametrize(
    "camera",
    [
        replace(build_panning_camera(0, 50), positions=np.linspace([0, 0, 1], [0.01, 0, 1], 50)),
        build_panning_camera(0, 3),
        build_panning_camera(0, 50, (4096, 2160), 4500),
    ],
    ids=["translating camera", "short clip", "large image"],
)
def test_cache_is_omitted_when_invalid_or_too_expensive(camera):
    assert list(plan_background_caches(camera)) == [None] * len(camera.positions)
