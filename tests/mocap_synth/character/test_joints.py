import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mocap_synth.character.joints import (
    COCO_NAMES,
    compute_joint_positions,
    compute_joint_rotations,
)
from tests.support.rendering import get_starter_path, index_by_joint_name, retarget_file


def test_keypoints_are_in_coco_order():
    joints = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    paired_names = [f"{side}_{joint}" for joint in joints for side in ("left", "right")]
    assert list(COCO_NAMES) == ["nose", *paired_names]


@pytest.mark.parametrize(
    ("start", "end", "standard_direction"),
    [
        ("left_shoulder", "left_elbow", [1, 0, 0]),
        ("right_elbow", "right_wrist", [-1, 0, 0]),
        ("right_knee", "right_ankle", [0, 0, -1]),
    ],
)
def test_joint_rotations_map_standard_pose_to_bone_directions(start, end, standard_direction):
    animation = retarget_file(get_starter_path("kick_1"))
    positions = index_by_joint_name(compute_joint_positions(animation))
    quaternions = index_by_joint_name(compute_joint_rotations(animation))
    bones = positions[end] - positions[start]
    actual = Rotation.from_quat(quaternions[start], scalar_first=True).apply(standard_direction)
    np.testing.assert_allclose(actual, bones / np.linalg.norm(bones, axis=1)[:, None], atol=1e-5)
