"""The tracked keypoints of a character."""

from itertools import pairwise

import numpy as np

from ..math.rotations import multiply_quaternions, normalize_vectors, to_quaternion
from ..skeleton.limbs import LIMB_JOINTS
from .model import FACE_POINTS, Character
from .skinning import SkeletalAnimation

JOINT_NAMES = ("head", "neck", "pelvis", *LIMB_JOINTS, *FACE_POINTS)
COCO_NAMES = (*FACE_POINTS, *LIMB_JOINTS)
# The joint pairs that a skeleton overlay connects.
BONES = (
    ("head", "neck"),
    ("neck", "pelvis"),
    *(
        pair
        for side in ("left", "right")
        for chain in (
            ("neck", f"{side}_shoulder", f"{side}_elbow", f"{side}_wrist"),
            ("pelvis", f"{side}_hip", f"{side}_knee", f"{side}_ankle"),
        )
        for pair in pairwise(chain)
    ),
)


def compute_joint_anchors(character: Character) -> tuple[np.ndarray, np.ndarray]:
    """Return the bone index (J,) and rest position (J, 3), in metres, of each of JOINT_NAMES."""
    body, heads, rest_skeleton = character.body, character.heads, character.rest_skeleton
    head_bone = body.spine[-1] if body.head is None else body.head
    neck_bone = body.spine[-1] if body.neck is None else body.neck
    limb_bones = [
        getattr(limb, joint)
        for limbs in (body.arms, body.legs)
        for joint in ("root", "middle", "end")
        for limb in limbs
    ]
    skull_centre = character.face_points[3:].mean(0)  # between the ears
    shoulder_midpoint = rest_skeleton.compute_midpoint(body.arms)[0]
    head_point = skull_centre if body.head is None else heads[head_bone]
    neck_point = (shoulder_midpoint + head_point) / 2 if body.neck is None else heads[neck_bone]
    pelvis_point = rest_skeleton.compute_midpoint(body.legs)[0]
    # The inset makes a point on the silhouette project inside the character's mask.
    inwards = normalize_vectors(skull_centre - character.face_points)
    face_points = character.face_points + inwards * 0.008 * character.height
    bones = [head_bone, neck_bone, body.spine[0], *limb_bones, *[head_bone] * len(face_points)]
    points = [head_point, neck_point, pelvis_point, *heads[limb_bones], *face_points]
    return np.array(bones), np.array(points)


def compute_joint_positions(animation: SkeletalAnimation) -> np.ndarray:
    """Return the world positions (T, J, 3) of JOINT_NAMES, in metres."""
    return animation.transform_points(*compute_joint_anchors(animation.character))


def compute_joint_rotations(animation: SkeletalAnimation) -> np.ndarray:
    """Return the orientations (T, J, 4) of the body parts that start at JOINT_NAMES.

    They are quaternions, relative to the standard pose.
    """
    rest_pose = animation.character.rest_pose
    rest_orientations = np.tile(np.eye(3), (len(JOINT_NAMES), 1, 1))
    rest_orientations[3 : 3 + len(LIMB_JOINTS)] = [
        getattr(limb, segment)[0]
        for limbs in (rest_pose.arms, rest_pose.legs)
        for segment in ("upper", "lower", "end")
        for limb in limbs
    ]
    bones, _ = compute_joint_anchors(animation.character)
    return multiply_quaternions(animation.rotations[:, bones], to_quaternion(rest_orientations))
