from dataclasses import replace

import numpy as np
import pytest

from mocap_synth.scene.camera import CAMERA_MOTIONS, plan_camera
from mocap_synth.scene.ground import GroundPasses
from mocap_synth.spec import CameraSpec
from tests.support.rendering import get_starter_path, retarget_file


@pytest.mark.parametrize("camera_motion", CAMERA_MOTIONS)
def test_passes_match_projected_floor_points(camera_motion):
    animation = retarget_file(get_starter_path("walk_1"))
    camera = plan_camera(CameraSpec(motion=camera_motion), animation, 320, 240, 25, 0)
    ground = GroundPasses(camera, 10)
    depth, flow, normal = map(ground.compute_pass, ("depth", "flow", "normal"))
    assert np.isposinf(depth[0]).all()
    assert not normal[0].any()
    np.testing.assert_allclose(normal[-1, 0] @ camera.rotations[10], [0, 0, 1], atol=1e-6)

    rows, columns = np.nonzero(depth < 50)
    pixels = np.column_stack([columns, rows, np.ones_like(rows)])
    camera_points = pixels @ np.linalg.inv(camera.K).T * depth[rows, columns, None]
    world_points = camera_points @ camera.rotations[10] + camera.positions[10]
    assert len(world_points) > 20_000
    assert np.abs(world_points[:, 2]).max() < 1e-4

    next_camera = replace(
        camera, rotations=camera.rotations[11:12], positions=camera.positions[11:12]
    )
    expected_flow = next_camera.project_points(world_points[None])[0] - pixels[:, :2]
    np.testing.assert_allclose(flow[rows, columns], expected_flow, atol=1e-4)
