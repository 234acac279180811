"""Posture measurements of a recorded body, and inference of the file's up axis."""

import numpy as np

from ..math.rotations import compute_norms, find_nearest_axis, normalize_vectors, project_onto_plane
from ..skeleton.anatomy import Poses
from ..skeleton.limbs import Humanoid

AXES = {
    f"{sign}{name}": np.eye(3)[index] * (-1 if sign else 1)
    for sign in ("", "-")
    for index, name in enumerate("xyz")
}
_FLOOR_CONTACT_SCORE = 0.9


def compute_body_axis(body: Humanoid, poses: Poses) -> np.ndarray:
    """Return the directions (T, 3) from ankles to shoulders, of norm 1 if the body is straight."""
    hip_positions = poses.compute_midpoint(body.legs)
    ankle_positions = poses.positions[:, [leg.end for leg in body.legs]].mean(1)
    trunk_direction = normalize_vectors(poses.compute_midpoint(body.arms) - hip_positions)
    return (trunk_direction + normalize_vectors(hip_positions - ankle_positions)) / 2


def compute_lateral_axes(body: Humanoid, poses: Poses) -> list[np.ndarray]:
    """Return the unit vectors (T, 3) from right to left, at the hips and at the shoulders."""
    return [
        normalize_vectors(poses.compute_offset(right.root, left.root))
        for left, right in (body.legs, body.arms)
    ]


def is_straight_pose(body: Humanoid, poses: Poses) -> bool:
    """Return whether, in the first of `poses`, the body is straight, untwisted and axis-aligned.

    This is false for degenerate rest poses, in which every bone lies along one axis.
    """
    axis = compute_body_axis(body, poses)[0]
    hip_axis, shoulder_axis = (axes[0] for axes in compute_lateral_axes(body, poses))
    return bool(axis @ find_nearest_axis(axis) > 0.97 and hip_axis @ shoulder_axis > 0.9)


def infer_up_axis(
    body: Humanoid, sample_poses: Poses, reference_pose: Poses | None, leg_length: float
) -> np.ndarray:
    """Return the axis (3,) that scores highest on posture, travel and floor contact.

    Posture alone is ambiguous: a lying body is as straight as a standing one. `leg_length` is in
    the unit of `sample_poses`. The body axis of `reference_pose` gets a higher score.
    """
    body_axes, positions = (
        compute_body_axis(body, sample_poses),
        sample_poses.positions / leg_length,
    )
    hip_positions, shoulder_positions = (
        sample_poses.compute_midpoint(body.legs),
        sample_poses.compute_midpoint(body.arms),
    )
    trunk_positions = (hip_positions * 2 + shoulder_positions) / (3 * leg_length)
    axes, extents = np.array(list(AXES.values())), np.ptp(trunk_positions, axis=0)
    uprightness = np.maximum(np.quantile(body_axes @ axes.T, 0.8, axis=0), 0)
    travel_scores = compute_norms(project_onto_plane(extents, axes)) - 2 * np.abs(axes @ extents)
    posture_scores = uprightness * (0.6 + 0.5 * np.clip(travel_scores, -0.5, 1))
    if reference_pose:
        posture_scores += 0.5 * (axes @ compute_body_axis(body, reference_pose)[0] > 0.9)
    scores = {
        name: score + 0.3 * (name == "y") - 0.4 * name.startswith("-")
        for name, score in zip(AXES, posture_scores.tolist(), strict=True)
    }
    # The floor test is the most expensive, so it runs only where it can change the result.
    max_score = max(scores.values())
    candidate_names = [name for name in AXES if scores[name] + _FLOOR_CONTACT_SCORE >= max_score]
    if len(candidate_names) > 1:
        body_positions = positions[:, min(body.spine) :]  # earlier joints are floor markers
        for name in candidate_names:
            has_contact = _has_floor_contact(body_positions, trunk_positions, AXES[name])
            scores[name] += _FLOOR_CONTACT_SCORE * has_contact
    return AXES[max(candidate_names, key=scores.__getitem__)]


def _has_floor_contact(
    positions: np.ndarray, trunk_positions: np.ndarray, axis: np.ndarray
) -> bool:
    """Return whether the lowest joints are often near 0 along `axis`, and below the trunk."""
    heights = positions @ axis
    min_heights = heights.min(1)
    is_support = (heights < min_heights[:, None] + 0.12)[..., None]
    offsets = project_onto_plane(positions - trunk_positions[:, None], axis)
    positive_gaps, negative_gaps = (
        np.where(is_support, sign * offsets, np.inf).min(1) for sign in (1, -1)
    )
    is_balanced = np.maximum(positive_gaps, negative_gaps).max(1) < 0.6
    return bool((is_balanced & (min_heights > -0.08) & (min_heights < 0.15)).mean() > 0.3)
