"""Floor estimation and leg inverse kinematics, which prevent foot sliding and floor penetration."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..character.model import PARTS, Character
from ..math.rotations import (
    FORWARD,
    UP,
    build_rotation,
    compute_norms,
    cross,
    normalize_vectors,
    project_onto_plane,
)
from ..math.signals import compute_speed, smooth_gaussian, smooth_with_stiffness
from ..skeleton.limbs import Limb
from .hand_contact import bend_wrists, raise_wrists
from .pose_builder import PoseBuilder

_CONTACT_SPEED = 0.25  # metres per second, below which an ankle is considered planted
_LOCK_TIME_CONSTANT = 3.0  # seconds, of the smoothing that keeps a planted ankle stationary
_FLOOR_TOLERANCE = 0.035  # metres by which the floor height varies within a recording
_MAX_FLOOR_SLOPE = np.radians(2.5)
_MAX_TOE_BEND = np.radians(70)
# Indices in PARTS: the parts above the shins, and the same without the forearms and hands.
_BODY_PARTS = list(range(PARTS.index("left_shin")))
_PROXIMAL_PARTS = [index for index in _BODY_PARTS if not PARTS[index].endswith(("forearm", "hand"))]


@dataclass(frozen=True)
class _FootGeometry:
    """Points of a foot in the rest pose."""

    rigid_points: np.ndarray  # (N, 3) the vertices behind the toes
    ball: np.ndarray  # (3,)
    toe: np.ndarray  # (3,)


def apply_foot_ik(builder: PoseBuilder, source_ankles: np.ndarray, fps: float) -> None:
    """Adjust `builder` so that its ankles are stationary whenever `source_ankles` are.

    `source_ankles` (T, 2, 3) is in metres, at the character's scale. A clip has one floor plane. A
    foot is raised out of it but never lowered to it: the subject may be jumping, or on a prop.
    """
    legs = builder.character.body.legs
    feet = [_measure_foot(builder.character, side) for side in range(2)]
    heads = builder.compute_heads(*legs)
    ankles = np.stack([heads[leg.end] for leg in legs], axis=1)
    contact_weights = np.exp(-((compute_speed(source_ankles, fps) / _CONTACT_SPEED) ** 2))
    sole_depths = np.stack(
        [_compute_sole_depth(builder, leg, foot) for leg, foot in zip(legs, feet, strict=True)],
        axis=1,
    )

    is_contact = contact_weights >= min(0.3, np.quantile(contact_weights, 0.8))
    shear = np.eye(3)
    shear[2, :2] = -_fit_floor_slope(ankles, ankles[..., 2] - sole_depths, is_contact)
    builder.pelvis, ankles, source_ankles = (
        points @ shear.T for points in (builder.pelvis, ankles, source_ankles)
    )
    floor_height = _estimate_floor_height(builder, (ankles[..., 2] - sole_depths)[is_contact], fps)
    builder.pelvis[:, 2] -= floor_height
    ankles, source_ankles = ankles - floor_height * UP, source_ankles - floor_height * UP

    # Proportions differ, so the offset between the two skeletons' ankles drifts as the legs swing.
    penetrations = np.maximum(sole_depths - ankles[..., 2], 0)
    offsets = ankles - source_ankles + penetrations[..., None] * UP
    interval_weights = np.minimum(contact_weights[1:], contact_weights[:-1])
    stiffness = interval_weights * (_LOCK_TIME_CONSTANT * fps) ** 2
    targets = source_ankles + np.stack(
        [smooth_with_stiffness(offsets[:, side], stiffness[:, side]) for side in range(2)], axis=1
    )
    targets[..., 2] = np.maximum(targets[..., 2], sole_depths - 0.01)

    # Translating the pelvis by the mean error preserves the leg directions of the source.
    weights = (contact_weights + 0.02)[..., None]
    mean_errors = ((targets - ankles) * weights).sum(1) / weights.sum(1)
    builder.pelvis += smooth_gaussian(mean_errors, 0.05 * fps)
    _correct_overextension(builder, targets, contact_weights, fps)
    for side, leg in enumerate(legs):
        builder.solve_limb_ik(leg, targets[:, side])
    # Hand penetration is resolved in order: wrist rotation, pelvis translation, then arm IK.
    bend_wrists(builder)
    _resolve_body_penetration(builder, contact_weights, fps)
    raise_wrists(builder)
    for leg, foot in zip(legs, feet, strict=True):
        _bend_toes(builder, leg, foot)


@lru_cache(maxsize=24)
def _measure_foot(character: Character, side: int) -> _FootGeometry:
    leg, proxy = character.body.legs[side], character.occlusion_proxy
    ankle = character.heads[leg.end]
    forward = character.rest_pose.legs[side].end[0] @ FORWARD
    bones = proxy.find_dominant_bones()
    floor_point = project_onto_plane(ankle, UP)
    is_foot = character.bone_parts[bones] == character.bone_parts[leg.end]
    points = np.vstack([proxy.vertices[is_foot], floor_point])
    distances = (points - ankle) @ forward
    ball_distance = toe_distance = distances.max()
    if leg.tip is not None and (bones == leg.tip).any():
        ball_distance = max((character.heads[leg.tip] - ankle) @ forward, 0)
    return _FootGeometry(
        rigid_points=points[distances <= ball_distance],
        ball=floor_point + forward * ball_distance,
        toe=floor_point + forward * toe_distance,
    )


def _compute_toe_angles(
    rotations: np.ndarray, foot: _FootGeometry
) -> tuple[np.ndarray, np.ndarray]:
    """Return the downward pitch (T,) of unbent toes and their maximum bend (T,), in radians."""
    directions = rotations @ normalize_vectors(foot.toe - foot.ball)
    # With AVX-512, the last bit of the result for a strided array depends on its address.
    pitch = np.arctan2(-directions[:, 2], rotations[:, 2, 2].copy())
    # The toes of a foot that lies on its instep are extended.
    return pitch, np.clip(np.minimum(pitch, np.pi - 1.2 * pitch), 0, _MAX_TOE_BEND)


def _compute_sole_depth(builder: PoseBuilder, leg: Limb, foot: _FootGeometry) -> np.ndarray:
    """Return the depth (T,) of the foot's lowest point below the ankle, at maximum toe bend."""
    rotations, ankle = builder.rotations[leg.end], builder.character.heads[leg.end]
    pitch, max_bend = _compute_toe_angles(rotations, foot)
    ball_height = rotations[:, 2] @ (foot.ball - ankle)
    toe_height = ball_height - compute_norms(foot.toe - foot.ball) * np.sin(pitch - max_bend)
    return -np.minimum((rotations[:, 2] @ (foot.rigid_points - ankle).T).min(1), toe_height)


def _fit_floor_slope(
    ankles: np.ndarray, sole_heights: np.ndarray, is_contact: np.ndarray
) -> np.ndarray:
    """Return the gradient (2,) of the floor. Capture volumes are often tilted by 1 or 2 degrees."""
    positions, heights = ankles[is_contact][:, :2], sole_heights[is_contact]
    slope = np.zeros(2)
    for tolerance in (3 * _FLOOR_TOLERANCE, 2 * _FLOOR_TOLERANCE, _FLOOR_TOLERANCE):
        residuals = heights - positions @ slope
        is_inlier = residuals <= np.quantile(residuals, 0.05) + tolerance
        inlier_count = is_inlier.sum()
        centred_positions = positions[is_inlier] - positions[is_inlier].mean(0)
        variances, axes = np.linalg.eigh(centred_positions.T @ centred_positions / inlier_count)
        # The slope is unobservable along an axis on which the contacts have little variance.
        is_observable = variances > 0.4**2
        axes, variances = axes[:, is_observable], variances[is_observable]
        slope = axes @ (heights[is_inlier] @ centred_positions @ axes / inlier_count / variances)
    return slope if compute_norms(slope) < _MAX_FLOOR_SLOPE else np.zeros(2)


def _estimate_floor_height(builder: PoseBuilder, contact_heights: np.ndarray, fps: float) -> float:
    """Return the height of the lowest cluster of contacts, or of the body if that is lower."""
    # The quantile excludes brief outliers, such as a toe that penetrates the floor.
    quantile = np.clip(0.8 * fps / len(contact_heights), 0.02, 0.25)
    max_height = np.quantile(contact_heights, quantile) + _FLOOR_TOLERANCE
    foot_height = float(np.median(contact_heights[contact_heights <= max_height]))
    # While a foot is upright it supports the body, and a long arm may extend below its sole.
    clearances = np.where(
        _compute_upright_weights(builder).max(1) > 0.5,
        _compute_clearance(builder, _PROXIMAL_PARTS),
        _compute_clearance(builder, _BODY_PARTS),
    )
    return min(foot_height, float(np.median(clearances)))


def _compute_upright_weights(builder: PoseBuilder) -> np.ndarray:
    """Return each foot's weight (T, 2): 1 up to a tilt of 25 degrees, and 0 beyond 46 degrees."""
    legs = builder.character.body.legs
    tilt_cosines = np.stack([builder.rotations[leg.end][:, 2, 2] for leg in legs], axis=1)
    return np.clip(5 * tilt_cosines - 3.5, 0, 1)


def _compute_clearance(builder: PoseBuilder, part_indices: list[int]) -> np.ndarray:
    """Return the minimum height (T,) of `part_indices` in PARTS, plus 2 cm for soft tissue."""
    bones, points = builder.character.hull
    is_selected = np.isin(builder.character.bone_parts[bones], part_indices)
    return builder.compute_min_height(bones[is_selected], points[is_selected]) + 0.02


def _resolve_body_penetration(
    builder: PoseBuilder, contact_weights: np.ndarray, fps: float
) -> None:
    """Raise hands, knees and back out of the floor, unless that would raise a planted foot."""
    stance_weights = (contact_weights * _compute_upright_weights(builder)).max(1)
    corrections = np.maximum(-_compute_clearance(builder, _BODY_PARTS), 0) * (1 - stance_weights)
    builder.pelvis[:, 2] += smooth_gaussian(corrections, 0.04 * fps)


def _correct_overextension(
    builder: PoseBuilder, targets: np.ndarray, contact_weights: np.ndarray, fps: float
) -> None:
    """Translate the pelvis towards a planted ankle's target that a straight leg cannot reach."""
    rest_heads, corrections = builder.character.heads, []
    for side, leg in enumerate(builder.character.body.legs):
        hip_to_target = targets[:, side] - builder.compute_heads(leg)[leg.root]
        thigh_length = compute_norms(rest_heads[leg.middle] - rest_heads[leg.root])
        shin_length = compute_norms(rest_heads[leg.end] - rest_heads[leg.middle])
        excess_length = np.maximum(compute_norms(hip_to_target) - (thigh_length + shin_length), 0)
        distance = excess_length * contact_weights[:, side]
        corrections.append(normalize_vectors(hip_to_target) * distance[:, None])
    left, right = corrections
    max_correction = np.where((compute_norms(left) > compute_norms(right))[:, None], left, right)
    builder.pelvis += smooth_gaussian(max_correction, 0.02 * fps)


def _bend_toes(builder: PoseBuilder, leg: Limb, foot: _FootGeometry) -> None:
    """Bend the toes only to avoid floor penetration, because recorded toes are noisy or absent."""
    if leg.tip is None or np.array_equal(foot.ball, foot.toe):
        return
    rotations, toe_vector = builder.rotations[leg.end], foot.toe - foot.ball
    ankle_to_ball = foot.ball - builder.character.heads[leg.end]
    ball = builder.compute_heads(leg)[leg.end] + rotations @ ankle_to_ball
    pitch, max_bend = _compute_toe_angles(rotations, foot)
    toe_length = max(float(compute_norms(toe_vector)), 1e-6)
    contact_pitch = np.arcsin(np.clip(ball[:, 2] / toe_length, 0, 1))
    hinge = normalize_vectors(cross(toe_vector, UP))
    bend = np.clip(pitch - contact_pitch, 0, max_bend)
    builder.rotations[leg.tip] = rotations @ build_rotation(hinge, bend)
