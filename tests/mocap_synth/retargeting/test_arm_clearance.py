"""Arms against the body and the floor, measured on the skinned mesh."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import actlets_assets
from mocap_synth.character.joints import compute_joint_positions
from mocap_synth.character.model import PARTS
from mocap_synth.character.skinning import Skin
from tests.support.reference_bvh import compute_limb_errors
from tests.support.rendering import (
    build_left_arm_raise,
    index_by_joint_name,
    load_bundled_character,
    retarget_file,
)


def build_pose(frame_count=3, **angles):
    """Build a standing motion. `angles` are in degrees, by names such as LeftArm_Z."""
    recording = build_left_arm_raise(frame_count)
    for name, values in angles.items():
        joint, axis = name.split("_")
        recording.values[:, recording.find_column(joint, f"{axis}rotation")] = values
    return recording


def skin_parts(animation, *part_names):
    """Return the vertices and normals (2, V, 3) of `part_names` in frame 1."""
    character = animation.character
    (surface,) = character.full_surfaces
    (pose,) = animation.iterate_poses(np.array([1]))
    parts = character.bone_parts[surface.find_dominant_bones()]
    is_selected = np.isin(parts, [PARTS.index(name) for name in part_names])
    return np.array(Skin(surface).compute_positions_and_normals(pose)).swapaxes(1, 2)[
        :, is_selected
    ]


def compute_signed_distances(animation, *part_names):
    """Return the distance (V,) of each vertex of `part_names` from the body; negative inside it."""
    vertices, normals = skin_parts(animation, "trunk", "left_thigh", "right_thigh")
    points, _ = skin_parts(animation, *part_names)
    distances, indices = KDTree(vertices).query(points, 3)
    signs = np.sign(((points[:, None] - vertices[indices]) * normals[indices]).sum((1, 2)))
    return distances[:, 0] * signs


@pytest.mark.parametrize("character_name", actlets_assets.list_characters())
@pytest.mark.parametrize(
    "angles",
    [{"LeftArm_Z": -95}, {"LeftArm_Z": -88, "LeftArm_X": 65, "LeftForeArm_Y": -85}],
    ids=["hand in hip", "hand in abdomen"],
)
def test_penetrating_arm_rests_on_body(tmp_path, character_name, angles):
    path = build_pose(**angles).write(tmp_path / "pose.bvh")
    animation = retarget_file(path, load_bundled_character(character_name))
    assert np.quantile(compute_signed_distances(animation, "left_hand"), 0.05) > -0.015
    assert compute_signed_distances(animation, "left_hand", "left_forearm").min() < 0.035


def test_correction_is_smooth_and_limited_to_contact(tmp_path):
    recording = build_pose(61, LeftArm_Z=np.linspace(-35, -95, 61), RightArm_Z=30)
    recording.frame_time = 1 / 25
    path = recording.write(tmp_path / "lower.bvh")
    animation = retarget_file(path, load_bundled_character("woman_heavy"))
    joints = index_by_joint_name(compute_joint_positions(animation))
    errors = compute_limb_errors(recording.compute_limb_positions(np.arange(61)), joints).max(0)
    assert errors[:25].max() < 1.5
    assert errors[-1] > 8
    assert np.linalg.norm(np.diff(joints["left_wrist"], 2, axis=0), axis=1).max() < 0.004


@pytest.mark.parametrize("contact_frame_count", [20, 120])
@pytest.mark.parametrize("pitch", [95, 110])
def test_hands_stay_above_floor_while_feet_are_planted(tmp_path, pitch, contact_frame_count):
    # The trunk is bent over crouched legs. The arms hang vertically, and then rise sideways.
    limbs = {"UpLeg_X": -70 - pitch, "Leg_X": 100, "Foot_X": -30, "Arm_Z": 0, "ForeArm_Y": 0}
    angles = {side + name: angle for side in ("Left", "Right") for name, angle in limbs.items()}
    arm_angles = np.interp(np.arange(120) - contact_frame_count, [0, 20], [90, 0])
    recording = build_pose(
        120, Hips_X=pitch, LeftArm_Y=-arm_angles, RightArm_Y=arm_angles, **angles
    )
    animation = retarget_file(recording.write(tmp_path / "crouch.bvh"))
    hands, _ = skin_parts(animation, "left_hand", "right_hand")
    feet, _ = skin_parts(animation, "left_foot", "right_foot")
    assert abs(hands[:, 2].min()) < 0.04
    assert abs(feet[:, 2].min()) < 0.02
