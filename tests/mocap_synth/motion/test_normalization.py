from dataclasses import replace

import numpy as np
import pytest

from mocap_synth.motion.normalization import load_motion
from mocap_synth.spec import MotionSpec
from tests.support.reference_bvh import Recording
from tests.support.rendering import build_left_arm_raise, compute_named_joints, get_starter_path


@pytest.mark.parametrize("hip_height", [2, 10], ids=["on the floor", "on a bench"])
def test_lying_pose_is_not_rotated_upright(tmp_path, hip_height):
    recording = build_left_arm_raise()
    recording.values[:, recording.find_column("Hips", "Xrotation")] = -90
    recording.values[:, recording.find_column("Hips", "Yposition")] = hip_height
    path = recording.write(tmp_path / "lying.bvh")
    assert 0 < compute_named_joints(path)["head"][:, 2].max() < 0.4
    assert compute_named_joints(path, up_axis="-z")["head"][:, 2].min() > 1.4


def test_initial_t_pose_is_dropped_before_resampling():
    path = get_starter_path("walk_1")
    frame_count, joints = len(Recording.read(path).values), compute_named_joints(path)
    assert len(joints["head"]) == int((frame_count - 2) * 25 / 60) + 1
    assert joints["left_wrist"][0, 2] < joints["left_shoulder"][0, 2] - 0.3


def test_repeated_t_pose_is_dropped(tmp_path):
    recording = Recording.read(get_starter_path("kick_1"))
    recording.values = recording.values[[0, 0, *range(len(recording.values))]]
    actual_joints = compute_named_joints(recording.write(tmp_path / "repeated.bvh"))
    expected_joints = compute_named_joints(get_starter_path("kick_1"))
    np.testing.assert_allclose(
        list(actual_joints.values()), list(expected_joints.values()), atol=2e-3
    )


def test_interpolated_transition_from_t_pose_is_dropped(tmp_path):
    recording = Recording.read(get_starter_path("bend_1"))
    for frame, weight in enumerate((0.3, 0.6, 0.85), start=1):
        recording.values[frame] = (1 - weight) * recording.values[0] + weight * recording.values[4]
    actual_joints = compute_named_joints(recording.write(tmp_path / "interpolated.bvh"))
    expected_joints = compute_named_joints(get_starter_path("bend_1"))
    np.testing.assert_allclose(
        actual_joints["left_wrist"], expected_joints["left_wrist"], atol=0.02
    )


def test_fast_motion_that_starts_in_t_pose_is_preserved(tmp_path):
    recording = Recording.read(get_starter_path("kick_1"))
    recording = replace(recording, values=np.tile(recording.values[:1], (30, 1)), frame_time=0.04)
    angles = np.minimum(np.arange(30) * 13, 78)
    recording.values[:, recording.find_column("LeftArm", "Zrotation")] += angles
    heights = compute_named_joints(recording.write(tmp_path / "fast.bvh"))["left_wrist"][:, 2]
    assert len(heights) == 30
    assert (np.diff(heights[:6]) > 0.02).all()


def test_captured_first_frame_is_preserved(tmp_path):
    path = build_left_arm_raise(frame_count=10).write(tmp_path / "raise.bvh")
    assert len(compute_named_joints(path, fps=60)["head"]) == 10


@pytest.mark.parametrize("frame_count", [1, 2, 3])
def test_minimal_file_gives_one_frame(tmp_path, frame_count):
    recording = Recording.read(get_starter_path("walk_1"))
    recording.values = recording.values[:frame_count]
    head_positions = compute_named_joints(recording.write(tmp_path / "short.bvh"))["head"]
    assert head_positions.shape == (1, 3)
    assert 1.4 < head_positions[0, 2] < 1.9


def test_mirroring_swaps_left_and_right(tmp_path):
    path = build_left_arm_raise().write(tmp_path / "raise.bvh")
    original_joints, mirrored_joints = (
        compute_named_joints(path),
        compute_named_joints(path, mirror=True),
    )
    assert original_joints["left_wrist"][-1, 2] > original_joints["head"][-1, 2]
    reflected_wrist = mirrored_joints["right_wrist"] * [-1, 1, 1]
    np.testing.assert_allclose(reflected_wrist, original_joints["left_wrist"], atol=2e-3)


def test_tempo_scales_playback_speed():
    path = get_starter_path("kick_1")
    original_joints, fast_joints = (compute_named_joints(path, tempo=tempo) for tempo in (1, 2))
    np.testing.assert_allclose(
        fast_joints["right_ankle"], original_joints["right_ankle"][::2], atol=0.03
    )


def test_max_seconds_trims_at_start_fraction():
    spec = MotionSpec(str(get_starter_path("kick_1")))
    frame_count = len(load_motion(spec, 25).poses.positions)
    trimmed_motion = load_motion(replace(spec, max_seconds=1, start_fraction=0.999), 25)
    assert len(trimmed_motion.poses.positions) == 25
    assert trimmed_motion.start_seconds == pytest.approx((frame_count - 25) / 25)
