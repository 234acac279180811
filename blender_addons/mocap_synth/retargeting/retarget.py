"""Retargeting of a normalized motion to a character."""

import numpy as np

from ..character.model import Character
from ..character.skinning import SkeletalAnimation
from ..math.rotations import (
    build_swing_rotation,
    dot,
    interpolate_quaternions,
    invert_rotations,
    to_matrix,
    to_quaternion,
)
from ..math.signals import find_adjacent_frames
from ..motion.normalization import NormalizedMotion, compute_leg_length
from ..skeleton.anatomy import Poses
from ..skeleton.limbs import Humanoid
from .arm_clearance import apply_arm_clearance
from .foot_ik import apply_foot_ik
from .pose_builder import PoseBuilder


def retarget_motion(motion: NormalizedMotion, character: Character) -> SkeletalAnimation:
    """Copy the limb directions of `motion` to `character`, and scale the stride by leg length.

    Arms that would penetrate the body are moved out of it. The trajectory of the pelvis is
    centred on the origin.
    """
    builder = PoseBuilder(character, _compute_bone_rotations(motion, character))
    _align_trunk(motion, builder)
    scale = compute_leg_length(character.body, character.rest_skeleton)
    hips = motion.poses.compute_midpoint(motion.body.legs)
    centre = (hips.min(0) + hips.max(0)) / 2
    ankles = motion.poses.positions[:, [leg.end for leg in motion.body.legs]]
    builder.pelvis = (hips - centre) * scale
    apply_arm_clearance(builder, motion.fps)
    apply_foot_ik(builder, (ankles - centre) * scale, motion.fps)
    return builder.to_animation()


def _compute_bone_rotations(
    motion: NormalizedMotion, character: Character
) -> dict[int, np.ndarray]:
    """Return the rotations (T, 3, 3) from the rest pose of the bones that have a humanoid role."""
    body, rest_pose, pose = character.body, character.rest_pose, motion.body_pose
    # A character's trunk rests in the standard pose, so its rotations equal the orientations.
    rotations = dict(zip(body.spine, _resample_spine(motion, character), strict=True))
    neck = interpolate_quaternions(to_quaternion(pose.spine[-1]), to_quaternion(pose.head), 0.5)
    optional_bones = [(body.neck, to_matrix(neck)), (body.head, pose.head)]
    optional_bones += zip(body.clavicles, pose.clavicles, strict=True)
    rotations |= {
        bone: rotation
        for bone, rotation in optional_bones
        if bone is not None and bone not in rotations
    }
    for limb, rest_limb, posed_limb in zip(
        body.arms + body.legs, rest_pose.arms + rest_pose.legs, pose.arms + pose.legs, strict=True
    ):
        rotations[limb.root] = posed_limb.upper @ invert_rotations(rest_limb.upper)
        rotations[limb.middle] = posed_limb.lower @ invert_rotations(rest_limb.lower)
        rotations[limb.end] = posed_limb.end @ invert_rotations(rest_limb.end)
    return rotations


def _resample_spine(motion: NormalizedMotion, character: Character) -> np.ndarray:
    """Interpolate the motion's spine orientations at the heights of the character's spine bones."""
    quaternions = to_quaternion(np.array(motion.body_pose.spine))
    fractional_indices = np.interp(
        _compute_spine_heights(character.body, character.rest_skeleton),
        _compute_spine_heights(motion.body, motion.poses),
        np.arange(len(quaternions)),
    )
    lower_indices, upper_indices, weights = find_adjacent_frames(
        fractional_indices, len(quaternions)
    )
    return to_matrix(
        interpolate_quaternions(
            quaternions[lower_indices], quaternions[upper_indices], weights[:, None]
        )
    )


def _compute_spine_heights(body: Humanoid, poses: Poses) -> np.ndarray:
    """Return the relative height of each spine segment: 0 for the pelvis and 1 for the chest."""
    hips = poses.compute_midpoint(body.legs)[:, None]
    trunk = poses.compute_midpoint(body.arms)[:, None] - hips
    heights = (dot(poses.positions[:, body.spine] - hips, trunk) / dot(trunk, trunk)).mean(0)
    midpoints = np.maximum.accumulate(np.clip((heights[1:-1] + heights[2:]) / 2, 0.01, 0.99))
    return np.concatenate([[0], midpoints, [1]])[: len(heights)]


def _align_trunk(motion: NormalizedMotion, builder: PoseBuilder) -> None:
    """Match the hip-to-shoulder direction of `motion`, because spines bend at different joints."""
    body, poses = builder.character.body, motion.poses
    hips = poses.compute_midpoint(motion.body.legs)
    target_direction = poses.compute_midpoint(motion.body.arms) - hips
    heads = builder.compute_heads()
    current_direction = heads[body.arms[0].root] + heads[body.arms[1].root] - 2 * builder.pelvis
    correction = build_swing_rotation(current_direction, target_direction)
    for bone in {*body.spine, *(bone for bone in body.clavicles if bone is not None)}:
        builder.rotations[bone] = correction @ builder.rotations[bone]
