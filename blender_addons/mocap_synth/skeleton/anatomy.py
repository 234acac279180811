"""Orientations of body parts, independent of a skeleton's rest pose and bone axes.

A part's orientation is its rotation from the standard pose: upright on the floor, facing -Y, arms
extended sideways, palms down. Motions and characters use the same representation, so retargeting
copies orientations from one to the other.
"""

from dataclasses import dataclass

import numpy as np

from ..math.rotations import (
    FORWARD,
    LEFT,
    UP,
    build_basis,
    build_rotation,
    build_swing_rotation,
    compute_norms,
    cross,
    dot,
    invert_rotations,
    normalize_vectors,
    project_onto_plane,
    rotate_vectors,
)
from .limbs import Humanoid, Limb


@dataclass(frozen=True)
class Poses:
    """World-space transforms of J joints in T poses."""

    positions: np.ndarray  # (T, J, 3)
    rotations: np.ndarray  # (T, J, 3, 3)

    def __getitem__(self, frames: slice) -> "Poses":
        return Poses(self.positions[frames], self.rotations[frames])

    def apply_rotation(self, matrix: np.ndarray) -> "Poses":
        """Return a copy rotated about the origin by `matrix` (3, 3)."""
        rotations = np.moveaxis(np.tensordot(matrix, self.rotations, (1, 2)), 0, 2)
        return Poses(self.positions @ matrix.T, rotations)

    def compute_offset(self, start: int, end: int) -> np.ndarray:
        """Return the vectors (T, 3) from the joint `start` to the joint `end`."""
        return self.positions[:, end] - self.positions[:, start]

    def compute_midpoint(self, limbs: tuple[Limb, ...]) -> np.ndarray:
        """Return the midpoint (T, 3) of the roots of two `limbs`: the shoulders or the hips."""
        return (self.positions[:, limbs[0].root] + self.positions[:, limbs[1].root]) / 2

    def fit_local_direction(self, joint: int, vectors: np.ndarray) -> np.ndarray:
        """Fit a constant direction in `joint`'s local space to `vectors` (T, 3).

        Return it in world space, as unit vectors (T, 3).
        """
        rotations = self.rotations[:, joint]
        local_vectors = rotate_vectors(invert_rotations(rotations), vectors)
        return rotations @ normalize_vectors(local_vectors.sum(0))


@dataclass(frozen=True)
class LimbPose:
    """Orientations (T, 3, 3) of a limb's three segments."""

    upper: np.ndarray
    lower: np.ndarray
    end: np.ndarray


@dataclass(frozen=True)
class BodyPose:
    """Orientations (T, 3, 3) of the parts of a body. Pairs are (left, right)."""

    spine: tuple[np.ndarray, ...]  # one per joint of Humanoid.spine
    head: np.ndarray
    clavicles: tuple[np.ndarray, ...]
    arms: tuple[LimbPose, ...]
    legs: tuple[LimbPose, ...]


def compute_body_pose(
    body: Humanoid, poses: Poses, neutral_poses: Poses, contact_weights: np.ndarray
) -> BodyPose:
    """Compute the orientations of the body parts in `poses`, which have Z up.

    In `neutral_poses`, the body is upright, with any heading. `contact_weights` (T, 2) is the
    relative likelihood that each foot is flat on the floor.
    """
    hip_axis = neutral_poses.compute_offset(body.legs[1].root, body.legs[0].root)
    shoulder_axis = neutral_poses.compute_offset(body.arms[1].root, body.arms[0].root)
    neutral_trunk = _align_axes(UP, hip_axis + shoulder_axis, UP, LEFT)

    def orient_part(joint: int) -> np.ndarray:
        return _propagate_orientation(poses, neutral_poses, joint, neutral_trunk)

    spine = tuple(orient_part(joint) for joint in body.spine)
    pelvis, chest = spine[0], spine[-1]
    return BodyPose(
        spine=spine,
        head=chest if body.head is None else orient_part(body.head),
        clavicles=tuple(chest if joint is None else orient_part(joint) for joint in body.clavicles),
        arms=tuple(
            _compute_arm_pose(poses, neutral_poses, arm, chest, neutral_trunk, arm_axis)
            for arm, arm_axis in zip(body.arms, (LEFT, -LEFT), strict=True)
        ),
        legs=tuple(
            _compute_leg_pose(poses, leg, pelvis, weights, orient_part(leg.end) @ UP)
            for leg, weights in zip(body.legs, contact_weights.T, strict=True)
        ),
    )


def _propagate_orientation(
    poses: Poses, neutral_poses: Poses, joint: int, neutral_orientations: np.ndarray
) -> np.ndarray:
    """Return the orientations in `poses` of a part that is rigidly attached to `joint`."""
    local_axes = (invert_rotations(neutral_poses.rotations[:, joint]) @ neutral_orientations).sum(0)
    return poses.rotations[:, joint] @ build_basis(local_axes[:, 0], local_axes[:, 1])


def _align_axes(
    primary: np.ndarray,
    secondary: np.ndarray,
    standard_primary: np.ndarray,
    standard_secondary: np.ndarray,
) -> np.ndarray:
    """Return the rotation of two standard axes onto `primary` and, approximately, `secondary`."""
    standard_axes = [
        standard_primary,
        standard_secondary,
        cross(standard_primary, standard_secondary),
    ]
    return build_basis(primary, secondary) @ np.array(standard_axes)


def _orient_limb_segments(
    poses: Poses, limb: Limb, trunk: np.ndarray, limb_axis: np.ndarray, bend_direction: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the orientations of the upper and lower segments, given those of the `trunk`.

    In the standard pose, the limb points along `limb_axis` and flexes towards `bend_direction`.
    """
    upper_direction = normalize_vectors(poses.compute_offset(limb.root, limb.middle))
    lower_direction = normalize_vectors(poses.compute_offset(limb.middle, limb.end))
    standard_hinge = cross(limb_axis, bend_direction)
    # The hinge axis is observable only in flexed poses. The prior is a limb with no twist.
    observed_hinge = cross(upper_direction, lower_direction)
    swing = build_swing_rotation(trunk @ limb_axis, upper_direction)
    prior_hinge = rotate_vectors(swing, trunk @ standard_hinge)
    direction_estimates = (
        observed_hinge * compute_norms(observed_hinge)[:, None] ** 2 + 0.02 * prior_hinge
    )
    hinge = poses.fit_local_direction(limb.root, direction_estimates)
    upper = _align_axes(upper_direction, hinge, limb_axis, standard_hinge)
    return upper, build_swing_rotation(upper_direction, lower_direction) @ upper


def _orient_neutral_hand(
    neutral_poses: Poses, arm: Limb, chest: np.ndarray, arm_axis: np.ndarray
) -> np.ndarray:
    """Orient the hand by its fingers and thumb. Without them, it is aligned with the forearm."""
    _, forearm = _orient_limb_segments(neutral_poses, arm, chest, arm_axis, FORWARD)
    finger_direction = forearm_direction = forearm @ arm_axis
    if arm.tip is not None:
        finger_direction = normalize_vectors(neutral_poses.compute_offset(arm.end, arm.tip))
    swing = build_swing_rotation(forearm_direction, finger_direction)
    thumb_direction = 0.05 * (swing @ forearm @ FORWARD)
    if arm.thumb is not None:
        thumb_direction += normalize_vectors(neutral_poses.compute_offset(arm.end, arm.thumb))
    return _align_axes(finger_direction, thumb_direction, arm_axis, FORWARD)


def _compute_arm_pose(
    poses: Poses,
    neutral_poses: Poses,
    arm: Limb,
    chest: np.ndarray,
    neutral_chest: np.ndarray,
    arm_axis: np.ndarray,
) -> LimbPose:
    upper, lower = _orient_limb_segments(poses, arm, chest, arm_axis, FORWARD)
    neutral_hand = _orient_neutral_hand(neutral_poses, arm, neutral_chest, arm_axis)
    hand = _propagate_orientation(poses, neutral_poses, arm.end, neutral_hand)
    return LimbPose(upper, _distribute_twist(lower, hand, arm_axis), hand)


def _compute_leg_pose(
    poses: Poses, leg: Limb, pelvis: np.ndarray, contact_weights: np.ndarray, neutral_up: np.ndarray
) -> LimbPose:
    upper, lower = _orient_limb_segments(poses, leg, pelvis, -UP, -FORWARD)
    # The sole is horizontal during floor contact. The prior is that it is so in the neutral pose.
    direction_estimates = contact_weights[:, None] * UP + 0.03 * neutral_up / len(contact_weights)
    sole_normal = poses.fit_local_direction(leg.end, direction_estimates)
    toe_direction = 0.01 * cross(lower @ LEFT, sole_normal)
    if leg.tip is not None:
        tip_direction = normalize_vectors(poses.compute_offset(leg.end, leg.tip))
        forward_direction = project_onto_plane(tip_direction, sole_normal)
        # A toe joint directly below the ankle gives no direction.
        toe_direction = toe_direction + forward_direction * (
            compute_norms(forward_direction).mean() > 0.3
        )
    foot = _align_axes(sole_normal, poses.fit_local_direction(leg.end, toe_direction), UP, FORWARD)
    return LimbPose(upper, _distribute_twist(lower, foot, -UP), foot)


def _distribute_twist(lower: np.ndarray, end: np.ndarray, limb_axis: np.ndarray) -> np.ndarray:
    """Rotate `lower` about `limb_axis` by half of the twist of `end`, to limit skin pinching."""
    relative_rotations = invert_rotations(lower) @ end
    swing = build_swing_rotation(limb_axis, relative_rotations @ limb_axis)
    twisted_forward = invert_rotations(swing) @ relative_rotations @ FORWARD
    sine = dot(cross(FORWARD, twisted_forward), limb_axis)
    # Unwrapping prevents a flip of the forearm where the twist passes 180 degrees.
    angle = np.unwrap(np.arctan2(sine, dot(FORWARD, twisted_forward)))
    angle -= 2 * np.pi * np.round(np.median(angle) / (2 * np.pi))
    return lower @ build_rotation(limb_axis, np.clip(angle / 2, -2, 2))
