"""Conversion of an imported rig, with any hierarchy, scale and orientation, to a Character."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..math.rotations import (
    LEFT,
    UP,
    build_basis,
    compute_norms,
    find_nearest_axis,
    normalize_vectors,
)
from ..skeleton.anatomy import Poses
from ..skeleton.limb_search import LIMB_ROLES, SIDE_NAME_PRIORITY_WEIGHT, SIDES
from ..skeleton.limbs import Humanoid, JointMatchError, find_humanoid
from .face import estimate_face_points
from .helper_bones import find_helper_parents
from .model import PARTS, Character, Surface, assign_bone_parts, merge_surfaces

_MIN_HEIGHT, _DEFAULT_HEIGHT, _MAX_HEIGHT = 0.9, 1.75, 2.4  # metres
_UNIT_SCALES = (1, 0.01, 0.001, 0.0254, 0.1, 10, 100, 1000)  # metres per unit, in order of priority


@dataclass(frozen=True)
class Rig:
    """An armature and its meshes in the rest pose, in any space. Vertices may be unweighted."""

    names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for roots; parents precede children
    heads: np.ndarray  # (B, 3) bone origins
    surfaces: tuple[Surface, ...]
    is_mirrored: bool = False  # a negative scale has moved the bones named left to the right


def to_character(rig: Rig, joint_map: Mapping[str, str]) -> tuple[Character, np.ndarray]:
    """Return the character, and the similarity transform (4, 4) from rig to character space."""
    rig = _extract_deform_skeleton(_fill_missing_weights(rig), set(joint_map.values()))
    body = _find_rig_humanoid(rig, joint_map)
    mesh = merge_surfaces(rig.surfaces)
    if helper_parents := find_helper_parents(mesh, rig.parents, rig.heads, body):
        joint_map = _build_limb_joint_map(rig, body) | dict(joint_map)
        rig = _reparent_bones(rig, dict(enumerate(rig.parents)) | helper_parents)
        body = _find_rig_humanoid(rig, joint_map)
    rotation, scale, translation = _compute_normalizing_transform(rig, body)
    surfaces = tuple(
        replace(
            surface,
            vertices=(surface.vertices @ rotation.T * scale + translation).astype(np.float32),
            normals=(surface.normals @ rotation.T).astype(np.float32),
        )
        for surface in rig.surfaces
    )
    heads = rig.heads @ rotation.T * scale + translation
    face_points = estimate_face_points(
        merge_surfaces(surfaces), rig.names, rig.parents, heads, body
    )
    similarity = np.block([[rotation * scale, translation[:, None]], [np.zeros(3), 1]])
    return Character(rig.names, rig.parents, heads, body, surfaces, face_points), similarity


def _fill_missing_weights(rig: Rig) -> Rig:
    """Copy to each unweighted vertex the weights of the nearest weighted one, and normalize all."""
    mesh = merge_surfaces(rig.surfaces)
    source_indices = np.flatnonzero(mesh.bone_weights.any(1))
    if not len(source_indices):
        raise JointMatchError("its meshes have no skin weights")
    source_indices = source_indices[:: len(source_indices) // 2000 + 1]
    surfaces = []
    for surface in rig.surfaces:
        indices, weights = surface.bone_indices.copy(), surface.bone_weights.copy()
        for vertex in np.flatnonzero(~weights.any(1)):
            distances = compute_norms(mesh.vertices[source_indices] - surface.vertices[vertex])
            source_index = source_indices[distances.argmin()]
            indices[vertex], weights[vertex] = (
                mesh.bone_indices[source_index],
                mesh.bone_weights[source_index],
            )
        weights /= weights.sum(1, keepdims=True)
        surfaces.append(replace(surface, bone_indices=indices, bone_weights=weights))
    return replace(rig, surfaces=tuple(surfaces))


def _extract_deform_skeleton(rig: Rig, mapped_names: set[str]) -> Rig:
    """Keep only the deform bones, the `mapped_names` and the bones between them, as one tree.

    Control rigs parent deform bones to control bones or to the root. Each subtree that this
    disconnects is reparented to the bone whose skin weights it overlaps most.
    """
    mesh, bone_count = merge_surfaces(rig.surfaces), len(rig.names)
    total_weights = np.bincount(mesh.bone_indices.ravel(), mesh.bone_weights.ravel(), bone_count)
    is_deform_bone = (total_weights > 0) | np.isin(rig.names, list(mapped_names))
    subtree_roots = _find_subtree_roots(rig.parents, is_deform_bone)

    parents = {bone: rig.parents[bone] for bone in np.flatnonzero(subtree_roots >= 0).tolist()}
    detached_roots = [bone for bone in parents if subtree_roots[bone] == bone]
    root = _find_largest_subtree(mesh, detached_roots, subtree_roots)
    parents[root], is_attached = -1, subtree_roots == root
    detached_roots.remove(root)
    while detached_roots:
        _, parent, child = max(
            (*_find_attachment(rig, mesh, bone, is_attached), bone) for bone in detached_roots
        )
        parents[child] = parent
        is_attached |= subtree_roots == child
        detached_roots.remove(child)
    return _reparent_bones(rig, parents)


def _reparent_bones(rig: Rig, parents: dict[int, int]) -> Rig:
    """Return a rig of only the bones in `parents`, which form one tree, in breadth-first order."""
    order = [bone for bone, parent in parents.items() if parent < 0]
    for bone in order:
        order += [child for child, parent in parents.items() if parent == bone]
    new_indices = np.zeros(len(rig.names), int)
    new_indices[order] = np.arange(len(order))
    return replace(
        rig,
        names=tuple(rig.names[bone] for bone in order),
        parents=(-1, *(int(new_indices[parents[bone]]) for bone in order[1:])),
        heads=rig.heads[order],
        surfaces=tuple(
            replace(surface, bone_indices=new_indices[surface.bone_indices])
            for surface in rig.surfaces
        ),
    )


def _find_subtree_roots(parents: tuple[int, ...], is_deform_bone: np.ndarray) -> np.ndarray:
    """Return each bone's topmost deform ancestor (B,), which may be the bone itself.

    The result is -1 for a bone that neither is a deform bone nor lies between two.
    """
    is_deform_ancestor = is_deform_bone.copy()
    for bone in reversed(range(len(parents))):
        if parents[bone] >= 0:
            is_deform_ancestor[parents[bone]] |= is_deform_ancestor[bone]
    subtree_roots = np.full(len(parents), -1)
    for bone, parent in enumerate(parents):
        parent_root = subtree_roots[parent] if parent >= 0 else -1
        if is_deform_ancestor[bone] and (parent_root >= 0 or is_deform_bone[bone]):
            subtree_roots[bone] = parent_root if parent_root >= 0 else bone
    return subtree_roots


def _find_largest_subtree(mesh: Surface, roots: list[int], subtree_roots: np.ndarray) -> int:
    """Return the one of `roots` whose vertices, and overlapping subtrees, extend furthest."""
    vertex_roots = np.where(mesh.bone_weights > 0, subtree_roots[mesh.bone_indices], -1)
    vertex_masks = {root: (vertex_roots == root).any(1) for root in roots}
    extents = {
        root: compute_norms(np.ptp(mesh.vertices[mask], axis=0)) if mask.any() else 0
        for root, mask in vertex_masks.items()
    }

    def compute_total_extent(root: int) -> float:
        overlapping_roots = np.unique(vertex_roots[vertex_masks[root]]).tolist()
        return float(
            extents[root] + sum(extents.get(other_root, 0) for other_root in overlapping_roots)
        )

    return max(roots, key=compute_total_extent)


def _find_attachment(
    rig: Rig, mesh: Surface, bone: int, is_attached: np.ndarray
) -> tuple[float, int]:
    """Return the score and the index of the best parent for `bone` among the attached bones.

    The score is the skin weight overlap or, if there is none, the negated distance to the mesh.
    """
    weights = (mesh.bone_weights * (mesh.bone_indices == bone)).sum(1, keepdims=True)
    overlaps = is_attached * np.bincount(
        mesh.bone_indices.ravel(), (mesh.bone_weights * weights).ravel(), len(is_attached)
    )
    if overlaps.any():
        return float(overlaps.max()), int(overlaps.argmax())
    dominant_bones = mesh.find_dominant_bones()
    distances = compute_norms(mesh.vertices - rig.heads[bone])
    distances = np.where(is_attached[dominant_bones], distances, np.inf)
    return -float(distances.min()), int(dominant_bones[distances.argmin()])


def _find_rig_humanoid(rig: Rig, joint_map: Mapping[str, str]) -> Humanoid:
    """Identify the limbs. Bone tails are unreliable, so leaf tips are estimated from the mesh."""
    mesh, bone_count = merge_surfaces(rig.surfaces), len(rig.names)
    dominant_bones = mesh.find_dominant_bones()
    leaves = sorted(set(dominant_bones.tolist()) - set(rig.parents))
    tips = [2 * mesh.vertices[dominant_bones == leaf].mean(0) - rig.heads[leaf] for leaf in leaves]
    body = find_humanoid(
        (*rig.names, *[""] * len(leaves)),
        (*rig.parents, *leaves),
        np.vstack([rig.heads, *tips])[None],
        joint_map,
        # One rest pose is weak evidence of the facing direction, unlike a recording.
        side_name_weight=-SIDE_NAME_PRIORITY_WEIGHT
        if rig.is_mirrored
        else SIDE_NAME_PRIORITY_WEIGHT,
    )
    if any(limb.end >= bone_count for limb in body.arms + body.legs):
        raise JointMatchError("it needs a bone for each hand and each foot")

    def to_bone(joint: int | None) -> int | None:
        """Return None for an estimated tip, which is not a bone of the rig."""
        return joint if joint is not None and joint < bone_count else None

    arms, legs = (
        tuple(replace(limb, tip=to_bone(limb.tip), thumb=to_bone(limb.thumb)) for limb in limbs)
        for limbs in (body.arms, body.legs)
    )
    return replace(body, arms=arms, legs=legs)


def _build_limb_joint_map(rig: Rig, body: Humanoid) -> dict[str, str]:
    """Return the joint map that reproduces the limbs of `body`."""
    return {
        f"{side}_{role}": rig.names[bone]
        for roles, limbs in zip(LIMB_ROLES.values(), (body.arms, body.legs), strict=True)
        for side, limb in zip(SIDES, limbs, strict=True)
        for role, bone in zip(roles, (limb.root, limb.middle, limb.end), strict=True)
    }


def _compute_normalizing_transform(
    rig: Rig, body: Humanoid
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the rotation, scale and translation to metres, Z up, facing -Y, at the origin."""
    skeleton = Poses(rig.heads[None], np.empty(0))
    ankle_midpoint = rig.heads[[leg.end for leg in body.legs]].mean(0)
    up = normalize_vectors(skeleton.compute_midpoint(body.arms)[0] - ankle_midpoint)
    # Models are normally axis-aligned, even if their joints are not exactly so.
    up = find_nearest_axis(up) if up @ find_nearest_axis(up) > 0.97 else up
    lateral_axis = sum(
        skeleton.compute_offset(right.root, left.root)[0] for left, right in (body.arms, body.legs)
    )
    rotation = build_basis(UP, LEFT) @ build_basis(up, np.asarray(lateral_axis)).T

    mesh = merge_surfaces(rig.surfaces)
    heights = mesh.vertices @ up
    parts = assign_bone_parts(body, rig.parents)[mesh.find_dominant_bones()]
    ankle_height = rig.heads[body.legs[0].end] @ up
    sole_height = heights[parts >= PARTS.index("left_foot")].min(initial=ankle_height)
    height = float(heights.max() - sole_height)
    valid_scales = (scale for scale in _UNIT_SCALES if _MIN_HEIGHT <= height * scale <= _MAX_HEIGHT)
    scale = next(valid_scales, _DEFAULT_HEIGHT / height)
    pelvis = rotation @ skeleton.compute_midpoint(body.legs)[0]
    return rotation, scale, -scale * np.append(pelvis[:2], sole_height)
