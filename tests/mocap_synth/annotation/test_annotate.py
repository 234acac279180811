"""Tracks of planned shots, including their cameras. These tests do not need Blender."""

import numpy as np
import pytest

from mocap_synth.annotation.annotate import compute_tracks
from mocap_synth.character.joints import COCO_NAMES, JOINT_NAMES
from mocap_synth.scene.camera import CAMERA_MOTIONS
from mocap_synth.spec import (
    OccluderSpec,
)
from tests.support.rendering import (
    build_left_arm_raise,
    compute_reprojection_error,
    get_starter_path,
    index_by_joint_name,
    load_bundled_character,
    retarget_file,
)
from tests.support.shots import plan_test_shot


def annotate_file(path, image_size=(320, 240), **settings):
    return compute_tracks(plan_test_shot(retarget_file(path), image_size, **settings))


def compute_camera_positions(tracks):
    return np.linalg.inv(tracks.world_to_camera)[:, :3, 3]


@pytest.fixture(scope="module")
def arm_raise_path(tmp_path_factory):
    return build_left_arm_raise().write(tmp_path_factory.mktemp("motion") / "raise.bvh")


@pytest.mark.parametrize("camera_motion", CAMERA_MOTIONS)
@pytest.mark.parametrize(
    ("action", "azimuth", "image_size"), [("run_1", 0, (320, 240)), ("jump_1", 90, (200, 400))]
)
def test_bounding_box_stays_inside_frame(camera_motion, action, azimuth, image_size):
    tracks = annotate_file(
        get_starter_path(action), image_size, motion=camera_motion, azimuth=azimuth
    )
    assert (tracks.box[:, :2] > 0).all()
    assert (tracks.box[:, :2] + tracks.box[:, 2:] < np.array(image_size) - 1).all()
    assert compute_reprojection_error(tracks.to_arrays()) < 0.01


def test_panning_camera_rotates_smoothly_at_fixed_position():
    tracks = annotate_file(get_starter_path("walk_1"), azimuth=90)
    assert np.ptp(compute_camera_positions(tracks), axis=0).max() < 1e-9
    headings = np.degrees(np.unwrap(np.arctan2(*tracks.world_to_camera[:, 2, :2].T)))
    assert np.ptp(headings) > 30
    assert np.abs(np.diff(headings, 2)).max() < 0.1


def test_tracking_camera_maintains_distance():
    tracks = annotate_file(get_starter_path("walk_1"), motion="track")
    assert np.ptp(compute_camera_positions(tracks)[:, 1]) > 2
    assert np.ptp(tracks.height_px) < 0.08 * tracks.height_px.mean()


def test_still_camera_has_constant_extrinsics():
    tracks = annotate_file(get_starter_path("walk_1"), motion="still")
    assert np.ptp(tracks.world_to_camera, axis=0).max() < 1e-9


def test_camera_matches_its_spec(arm_raise_path):
    tracks = annotate_file(arm_raise_path, azimuth=90, elevation=30, distance=8, focal_length=72)
    assert tracks.K.tolist() == [[640, 0, 159.5], [0, 640, 119.5], [0, 0, 1]]
    position = compute_camera_positions(tracks)[0]
    np.testing.assert_allclose(position, [8 * np.cos(np.pi / 6), 0, 5], atol=0.3)
    expected_height_px = 640 * load_bundled_character().height / 8
    np.testing.assert_allclose(tracks.height_px, expected_height_px, rtol=0.05)


@pytest.mark.parametrize("azimuth", [0, 90, -90])
def test_sides_are_relative_to_character(arm_raise_path, azimuth):
    tracks = annotate_file(arm_raise_path, azimuth=azimuth)
    pixels = index_by_joint_name(tracks.joints_2d)
    assert pixels["left_wrist"][-1, 1] < pixels["head"][-1, 1] < pixels["right_wrist"][-1, 1]
    np.testing.assert_allclose(tracks.view_angle, azimuth, atol=6)
    if azimuth == 0:
        assert (pixels["left_wrist"][:, 0] > pixels["right_wrist"][:, 0]).all()


def test_body_occludes_its_far_side(arm_raise_path):
    front, left, back = (
        index_by_joint_name(annotate_file(arm_raise_path, azimuth=azimuth).visible)
        for azimuth in (0, 90, 180)
    )
    assert all(front[joint].all() for joint in JOINT_NAMES if not joint.endswith(("ear", "eye")))
    assert left["left_knee"].all()
    assert left["left_hip"][-1]
    assert not any(left[f"right_{joint}"].any() for joint in ("shoulder", "hip", "ear", "elbow"))
    assert back["left_shoulder"].all()
    assert not back["nose"].any()


def test_upper_body_framing_excludes_legs(arm_raise_path):
    tracks = annotate_file(arm_raise_path, framing="upper_body")
    is_visible = index_by_joint_name(tracks.visible)
    assert is_visible["head"].all()
    assert not is_visible["left_ankle"].any()
    assert (tracks.coco_keypoints[:, COCO_NAMES.index("left_ankle")] == 0).all()
    np.testing.assert_allclose(tracks.box[:, 1] + tracks.box[:, 3], 239.5)


def test_joints_behind_occluder_are_flagged(arm_raise_path):
    occluder = OccluderSpec(azimuth=0, gap=0.2, width=1, height=0.8, colour=[1, 0, 0])
    tracks = annotate_file(arm_raise_path, occluders=[occluder])
    flags = dict(zip(COCO_NAMES, tracks.coco_keypoints[0, :, 2], strict=True))
    assert (flags["left_knee"], flags["left_shoulder"]) == (1, 2)
