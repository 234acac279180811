"""Detection of helper bones: sleeve and twist bones that follow a limb through a constraint.

Such a bone is not a descendant of the limb, and constraints are not evaluated. Its position
identifies it in every file format: it starts on the limb, and its vertices extend along the limb.
"""

from itertools import pairwise

import numpy as np

from ..math.rotations import compute_norms
from ..skeleton.limbs import Humanoid
from .model import Surface

# In lengths of the limb's segment.
_MAX_ORIGIN_DISTANCE = 0.15
_MAX_CENTROID_DISTANCE = 1.0
_CENTROID_RANGE = (0.12, 1.1)  # along the segment


def find_helper_parents(
    mesh: Surface, parents: tuple[int, ...], heads: np.ndarray, body: Humanoid
) -> dict[int, int]:
    """Return the new parent of each helper bone. `heads` (B, 3) are the bone origins."""
    paths: list[set[int]] = []
    for bone, parent in enumerate(parents):
        paths.append({bone} | (paths[parent] if parent >= 0 else set()))
    limbs = body.arms + body.legs
    segments = [pair for limb in limbs for pair in pairwise((limb.root, limb.middle, limb.end))]
    end_bones = [limb.end for limb in limbs]
    body_bones = set().union(*(paths[bone] for bone in (*end_bones, body.head) if bone is not None))
    dominant_bones = mesh.find_dominant_bones()

    helper_parents = {}
    for bone, parent in enumerate(parents):
        if bone in body_bones or parent not in body_bones or parent in (*end_bones, body.head):
            continue
        is_descendant = np.array([bone in path for path in paths])
        vertices = mesh.vertices[is_descendant[dominant_bones]]
        if not len(vertices):
            is_influenced = (is_descendant[mesh.bone_indices] * mesh.bone_weights).any(1)
            vertices = mesh.vertices[is_influenced]
        if not len(vertices):
            continue
        for start, end in segments:
            # A descendant of the segment's start already follows it.
            if start not in paths[bone] and _is_along_segment(
                heads[bone], vertices.mean(0), heads[start], heads[end]
            ):
                helper_parents[bone] = start
    return helper_parents


def _is_along_segment(
    origin: np.ndarray, centroid: np.ndarray, start: np.ndarray, end: np.ndarray
) -> bool:
    axis, offsets = end - start, np.array([origin, centroid]) - start
    positions = offsets @ axis / (axis @ axis)
    distances = compute_norms(offsets - np.outer(positions.clip(0, 1), axis)) / compute_norms(axis)
    return bool(
        distances[0] < _MAX_ORIGIN_DISTANCE
        and positions[0] < 1 - _MAX_ORIGIN_DISTANCE
        and distances[1] < _MAX_CENTROID_DISTANCE
        and _CENTROID_RANGE[0] < positions[1] < _CENTROID_RANGE[1]
    )
