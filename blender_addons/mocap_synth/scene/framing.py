"""The region of a character that the camera keeps in view."""

from functools import lru_cache
from itertools import product

import numpy as np

from ..character.model import PARTS, Character, merge_surfaces
from ..character.skinning import SkeletalAnimation
from ..math.rotations import normalize_vectors, to_matrix

ALL_HEIGHTS = (-np.inf, np.inf)
# The distance by which the skinned mesh can exceed the hull of `compute_framed_points`, as a
# fraction of the character's height.
HULL_TOLERANCE = 0.008

_DIRECTIONS = normalize_vectors(np.array(list(filter(any, product(range(-2, 3), repeat=3)))))
_ARM_PART_INDICES = [index for index, part in enumerate(PARTS) if part.endswith(("arm", "hand"))]


def compute_framed_points(
    animation: SkeletalAnimation, height_range: tuple[float, float] = ALL_HEIGHTS
) -> np.ndarray:
    """Return world positions (T, 3, N), in metres, whose convex hull bounds a body region.

    The region is `height_range` of the rest pose, in fractions of the character's height.
    """
    hulls = _build_bone_hulls(animation.character, height_range)
    point_count = sum(points.shape[1] for points in hulls.values())
    positions, start = np.empty((len(animation), 3, point_count), np.float32), 0
    for bone_index, points in hulls.items():
        transforms = np.dstack(
            [to_matrix(animation.rotations[:, bone_index]), animation.translations[:, bone_index]]
        )
        end = start + points.shape[1]
        positions[..., start:end] = (transforms.reshape(-1, 4) @ points).reshape(-1, 3, end - start)
        start = end
    return positions


@lru_cache(maxsize=48)
def _build_bone_hulls(
    character: Character, height_range: tuple[float, float]
) -> dict[int, np.ndarray]:
    """Return the homogeneous rest positions (4, N) of the region's hull, by bone index."""
    mesh = merge_surfaces(character.full_surfaces)
    vertices, dominant_bone_indices = mesh.vertices, mesh.find_dominant_bones()
    min_height, max_height = np.multiply(height_range, character.height)
    if character.body.head is not None:  # a stylized head can be half of the character's height
        min_height = min(
            min_height, character.heads[character.body.head, 2] - 0.05 * character.height
        )
    is_framed = (min_height <= vertices[:, 2]) & (vertices[:, 2] <= max_height)
    if height_range != ALL_HEIGHTS:
        # A close-up follows the trunk, and the arms may leave the frame.
        shoulder = character.heads[character.body.arms[0].root]
        is_arm = np.isin(character.bone_parts[dominant_bone_indices], _ARM_PART_INDICES)
        is_framed &= ~is_arm | (abs(vertices[:, 0]) < 1.3 * shoulder[0])
    is_framed |= not is_framed.any()
    tolerance = HULL_TOLERANCE * character.height / 2  # the other half is for blended vertices
    hulls = {}
    for bone_index in np.unique(dominant_bone_indices[is_framed]).tolist():
        points = _select_extreme_points(
            vertices[is_framed & (dominant_bone_indices == bone_index)], tolerance
        )
        hulls[bone_index] = np.vstack([points.T, np.ones(len(points))])
    return hulls


def _select_extreme_points(points: np.ndarray, tolerance: float) -> np.ndarray:
    """Greedily select `points` (N, 3) whose extent in any direction is within `tolerance`."""
    candidates = points[(_DIRECTIONS @ points.T).argmax(1)]
    projections = candidates @ _DIRECTIONS.T
    is_within_tolerance = projections >= projections.max(0) - tolerance
    indices = []
    while is_within_tolerance.size:
        indices.append(is_within_tolerance.sum(1).argmax())
        is_within_tolerance = is_within_tolerance[:, ~is_within_tolerance[indices[-1]]]
    return candidates[indices]
