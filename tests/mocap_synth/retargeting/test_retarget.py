from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import actlets_assets
from mocap_synth.character.joints import compute_joint_positions, compute_joint_rotations
from mocap_synth.character.model import PARTS
from mocap_synth.character.skinning import Skin
from mocap_synth.retargeting import retarget
from tests.support.reference_bvh import (
    Recording,
    compute_excess_foot_slide,
    compute_leg_length,
    compute_limb_errors,
)
from tests.support.rendering import (
    build_left_arm_raise,
    compute_named_joints,
    get_starter_path,
    index_by_joint_name,
    load_bundled_character,
    retarget_file,
)

ACTIONS = ("walk_1", "run_2", "jump_1", "kick_3", "bend_2", "punch_1", "jacks_1", "wave_4")
MAX_FOOT_SLIDE = 0.005  # metres per second
Y_UP_TO_Z_UP = Rotation.from_euler("x", 90, degrees=True)


def compute_source_and_retargeted_joints(action, character_name):
    path = get_starter_path(action)
    joints = compute_named_joints(path, load_bundled_character(character_name))
    source_frames = 1 + np.arange(len(joints["head"])) * 60 / 25
    return Recording.read(path).compute_limb_positions(source_frames), joints


def compute_min_heights(animation):
    skin = Skin(animation.character.occlusion_proxy)
    poses = animation.iterate_poses(np.arange(len(animation)))
    return np.array([skin.compute_positions(pose)[2].min() for pose in poses])


def assert_joints_close(actual, expected):
    np.testing.assert_allclose(list(actual.values()), list(expected.values()), atol=2e-3)


def convert_to_t_pose(character):
    """Return a copy of `character` whose arm bones are horizontal in the rest pose."""
    heads = character.heads.copy()
    for arm, side, sign in zip(character.body.arms, ("left", "right"), (1, -1), strict=True):
        shoulder = character.heads[arm.root]
        rotation, _ = Rotation.align_vectors([sign, 0, 0], character.heads[arm.middle] - shoulder)
        parts = [PARTS.index(f"{side}_{part}") for part in ("upper_arm", "forearm", "hand")]
        is_arm = np.isin(character.bone_parts, parts)
        heads[is_arm] = shoulder + rotation.apply(character.heads[is_arm] - shoulder)
    return replace(character, heads=heads)


def transform_recording(recording, joint_axes=None, world_rotation=None, scale=1.0):
    """Return the same motion with each joint's local axes, the world axes or the unit changed."""
    positions, rotations = recording.compute_world_transforms()
    identity = Rotation.identity()
    joint_axes = joint_axes or [identity] * len(recording.joints)
    world_rotation = identity if world_rotation is None else world_rotation
    joints, columns, new_rotations = [], [world_rotation.apply(positions[0]) * scale], []
    for index, joint in enumerate(recording.joints):
        offset = joint_axes[joint.parent].inv().apply(joint.offset) * scale
        joints.append(replace(joint, offset=offset))
        new_rotations.append(world_rotation * rotations[index] * joint_axes[index])
        if joint.name:
            parent_rotation = new_rotations[joint.parent] if index else identity
            local_rotation = parent_rotation.inv() * new_rotations[index]
            columns.append(local_rotation.as_euler("ZYX", degrees=True))
    return Recording(joints, np.hstack(columns), recording.frame_time)


@pytest.fixture
def disable_arm_clearance(monkeypatch):
    monkeypatch.setattr(retarget, "apply_arm_clearance", lambda *arguments: None)


@pytest.mark.usefixtures("disable_arm_clearance")
@pytest.mark.parametrize(
    ("action", "character_name"), list(zip(cycle(ACTIONS), actlets_assets.list_characters()))
)
def test_limb_directions_match_source_without_foot_slide(action, character_name):
    source, joints = compute_source_and_retargeted_joints(action, character_name)
    assert compute_limb_errors(source, joints).mean(1).max() < 3
    foot_slide = compute_excess_foot_slide(source, joints, 25)
    assert foot_slide is not None, "the source has no stationary ankle"
    assert abs(foot_slide) < MAX_FOOT_SLIDE


def test_foot_slide_exceeds_limit_without_foot_ik(monkeypatch):
    monkeypatch.setattr(retarget, "apply_foot_ik", lambda *arguments: None)
    source, joints = compute_source_and_retargeted_joints("walk_1", "man_athletic")
    assert compute_excess_foot_slide(source, joints, 25) > MAX_FOOT_SLIDE


@pytest.mark.usefixtures("disable_arm_clearance")  # convert_to_t_pose does not move the mesh
def test_result_is_independent_of_character_rest_pose():
    path, character = get_starter_path("walk_1"), load_bundled_character()
    actual = compute_named_joints(path, convert_to_t_pose(character))
    assert_joints_close(actual, compute_named_joints(path, character))


@pytest.mark.filterwarnings("ignore:Gimbal lock")
@pytest.mark.parametrize(
    "convention", ["z up", "z up rest pose", "heading", "millimetres", "metres", "bone axes"]
)
def test_result_is_independent_of_file_conventions(tmp_path, convention):
    path = get_starter_path("walk_1")
    recording = Recording.read(path)
    joint_count = len(recording.joints)
    options = {
        "z up": {"world_rotation": Y_UP_TO_Z_UP},
        "z up rest pose": {
            "joint_axes": [Y_UP_TO_Z_UP.inv()] * joint_count,
            "world_rotation": Y_UP_TO_Z_UP,
        },
        "heading": {"world_rotation": Rotation.from_euler("y", 2.0)},
        "millimetres": {"scale": 56.444},
        "metres": {"scale": 0.056444},
        "bone axes": {"joint_axes": list(Rotation.random(joint_count, rng=1))},
    }[convention]
    transformed_path = transform_recording(recording, **options).write(tmp_path / "walk.bvh")
    assert_joints_close(compute_named_joints(transformed_path), compute_named_joints(path))


def test_hand_rotation_follows_wrist_and_ignores_thumb(tmp_path):
    recording = build_left_arm_raise()
    recording.values[:, recording.find_column("LeftArm", "Zrotation")] = 0
    recording.values[:, recording.find_column("LeftHand", "Xrotation")] = -120
    recording.values[:, recording.find_column("LThumb", "Xrotation")] = 50
    animation = retarget_file(recording.write(tmp_path / "palm.bvh"))
    quaternion = index_by_joint_name(compute_joint_rotations(animation))["left_wrist"][5]
    rotation_vector = Rotation.from_quat(quaternion, scalar_first=True).as_rotvec(degrees=True)
    np.testing.assert_allclose(rotation_vector, [-120, 0, 0], atol=10)


def test_stride_is_proportional_to_leg_length():
    short_walk, tall_walk = (
        compute_named_joints(get_starter_path("walk_1"), load_bundled_character(name))
        for name in ("woman_petite", "man_tall")
    )
    short_distance, tall_distance = (
        np.linalg.norm(joints["pelvis"][-1] - joints["pelvis"][0]) / compute_leg_length(joints)
        for joints in (short_walk, tall_walk)
    )
    assert compute_leg_length(tall_walk) > 1.2 * compute_leg_length(short_walk)
    assert short_distance == pytest.approx(tall_distance, rel=0.02)


@pytest.mark.parametrize("action", ["walk_1", "bend_1", "kick_1"])
def test_standing_character_touches_floor(action):
    assert np.abs(compute_min_heights(retarget_file(get_starter_path(action)))).max() < 0.025


def test_jumping_character_leaves_floor():
    heights = compute_min_heights(retarget_file(get_starter_path("jump_1")))
    assert heights.max() > 0.1
    assert abs(heights[0]) < 0.015


def test_handstand_stays_inverted_and_touches_floor(tmp_path):
    recording = build_left_arm_raise()
    recording.values[:, recording.find_column("Hips", "Xrotation")] = 180
    for name, angle in (("LeftArm", 85), ("RightArm", -85)):
        recording.values[:, recording.find_column(name, "Zrotation")] = angle
    recording.values[:, recording.find_column("Hips", "Yposition")] = 15
    animation = retarget_file(recording.write(tmp_path / "handstand.bvh"))
    assert index_by_joint_name(compute_joint_positions(animation))["left_ankle"][:, 2].min() > 1.7
    assert np.abs(compute_min_heights(animation)).max() < 0.04


@pytest.mark.parametrize(("slope", "is_levelling_expected"), [(0.025, True), (0.3, False)])
def test_only_small_floor_slopes_are_levelled(tmp_path, slope, is_levelling_expected):
    recording = Recording.read(get_starter_path("walk_1"))
    recording.values = recording.values[1:]
    tilted_recording = transform_recording(
        recording, world_rotation=Rotation.from_euler("x", -slope)
    )
    max_height = compute_min_heights(
        retarget_file(tilted_recording.write(tmp_path / "tilted.bvh"))
    ).max()
    assert max_height < 0.025 if is_levelling_expected else max_height > 0.5
