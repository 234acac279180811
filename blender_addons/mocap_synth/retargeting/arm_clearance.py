"""Collision avoidance, which moves the arms out of a body that is wider than the source's."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..character.model import PARTS, Character
from ..math.rotations import (
    LEFT,
    build_basis,
    build_rotation,
    compute_norms,
    cross,
    dot,
    invert_rotations,
    normalize_vectors,
    project_onto_plane,
    rotate_vectors,
)
from ..math.signals import smooth_gaussian
from .pose_builder import PoseBuilder

_ITERATION_COUNT = 6
_SMOOTHING_SECONDS = 0.03  # per iteration
_MAX_STEP_ANGLE = np.radians(12)  # per iteration
_MAX_CORRECTION_ANGLE = np.radians(35)
_SECTION_SPACING = 0.01  # of the character's height
_CONTACT_DEPTH = 0.003  # of the character's height: the compression of cloth and soft tissue
_ANGLE_COUNT = 64
_HAND_POINT_COUNT = 6
# The spheres of an arm: the segment, and the position along it. The armpit is always in contact.
_ARM_SPHERES = ((0, 0.8), (0, 1.0), (1, 0.33), (1, 0.66), (1, 1.0))


@dataclass(frozen=True)
class _Collider:
    """The convex cross-sections, in cylindrical coordinates, of the body around one bone."""

    bone: int
    origin: np.ndarray  # (3,) the first section's centre, relative to the bone's origin
    axes: np.ndarray  # (3, 3) as columns; the first is the cylinder's axis
    spacing: float  # metres between sections
    radii: np.ndarray  # (sections, _ANGLE_COUNT) metres


@dataclass(frozen=True)
class _ArmSpheres:
    """Spheres that approximate one arm, in the rest pose."""

    offsets: np.ndarray  # (3, 3, N): from the shoulder, the sum of one vector per arm segment
    radii: np.ndarray  # (N,) metres


def apply_arm_clearance(builder: PoseBuilder, fps: float) -> None:
    """Rotate the arms of `builder` by the minimum angles that clear the trunk and the thighs.

    The correction is smooth in time. An arm that never penetrates the body is unchanged.
    """
    character, heads = builder.character, builder.compute_heads()
    colliders = _build_colliders(character)
    collider_poses = [
        (
            collider,
            invert_rotations(builder.rotations[collider.bone] @ collider.axes).astype(np.float32),
            heads[collider.bone] + builder.rotations[collider.bone] @ collider.origin,
        )
        for collider in colliders
    ]
    chest_rotations = builder.rotations[character.body.spine[-1]]
    for side, arm in enumerate(character.body.arms):
        spheres, bones = _build_arm_spheres(character, side), (arm.root, arm.middle, arm.end)
        upper_offsets, lower_offsets, hand_offsets = (
            builder.rotations[bone] @ offsets
            for bone, offsets in zip(bones, spheres.offsets, strict=True)
        )
        # The lever arms (T, 2, 3, N), from the shoulder and from the elbow.
        levers = np.stack([upper_offsets, lower_offsets + hand_offsets], axis=1)
        # The rotation vectors of the upper arm and the forearm, in the space of the chest.
        corrections = np.zeros((len(chest_rotations), 2, 3))
        frames, frame_levers = np.arange(len(chest_rotations)), levers
        for _ in range(_ITERATION_COUNT):
            centres = heads[arm.root][frames, :, None] + frame_levers[:, 0] + frame_levers[:, 1]
            depths, normals = _compute_penetration(collider_poses, frames, centres, spheres.radii)
            if not depths.any():
                break
            corrections[frames] += (
                _solve_step(frame_levers, depths, normals) @ chest_rotations[frames]
            )
            corrections = smooth_gaussian(corrections, _SMOOTHING_SECONDS * fps)
            corrections = _limit_angles(corrections, _MAX_CORRECTION_ANGLE)
            frames = np.flatnonzero(np.abs(corrections).max((1, 2)) > 1e-4)
            frame_levers = (
                _build_corrections(corrections[frames], chest_rotations[frames]) @ levers[frames]
            )
        if corrections.any():
            rotations = _build_corrections(corrections, chest_rotations)
            for bone, segment in zip(bones, (0, 1, 1), strict=True):
                builder.rotations[bone] = rotations[:, segment] @ builder.rotations[bone]


def _build_corrections(corrections: np.ndarray, chest_rotations: np.ndarray) -> np.ndarray:
    """Convert rotation vectors (T, 2, 3) in the space of the chest to world space (T, 2, 3, 3)."""
    vectors = corrections @ invert_rotations(chest_rotations)
    return build_rotation(normalize_vectors(vectors), compute_norms(vectors))


def _limit_angles(vectors: np.ndarray, max_angle: float) -> np.ndarray:
    """Scale down the pairs of rotation `vectors` (T, 2, 3) in which one exceeds `max_angle`."""
    angles = compute_norms(vectors).max(1)
    return vectors * (max_angle / np.maximum(angles, max_angle))[:, None, None]


def _compute_penetration(
    collider_poses: list[tuple[_Collider, np.ndarray, np.ndarray]],
    frames: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the depths (T, N) and outward directions (T, N, 3) of spheres at `centres` (T, 3, N).

    Each collider has its world-to-local rotations and its origins, of which `frames` (T,) are used.
    """
    depths = np.zeros((len(frames), len(radii)))
    normals = np.zeros((*depths.shape, 3))
    centres = centres.astype(np.float32)
    for collider, rotations, origins in collider_poses:
        offsets = centres - origins[frames, :, None].astype(np.float32)
        heights, x, y = (rotations[frames] @ offsets).swapaxes(0, 1)
        sections, squared_distances = heights / collider.spacing + 0.5, x * x + y * y
        is_near = squared_distances < (collider.radii.max() + radii) ** 2
        is_near &= (sections >= 0) & (sections < len(collider.radii))
        rows, columns = near_indices = np.nonzero(is_near)
        x, y, distances = x[near_indices], y[near_indices], np.sqrt(squared_distances[near_indices])
        angles = np.rint(np.arctan2(y, x) * (_ANGLE_COUNT / (2 * np.pi))).astype(int)
        near_depths = (
            collider.radii[sections[near_indices].astype(int), angles] + radii[columns] - distances
        )
        is_deeper = near_depths > depths[near_indices]
        rows, columns = deeper_indices = rows[is_deeper], columns[is_deeper]
        axes = rotations[frames[rows]]
        depths[deeper_indices] = near_depths[is_deeper]
        normals[deeper_indices] = x[is_deeper, None] * axes[:, 1] + y[is_deeper, None] * axes[:, 2]
    return depths, normalize_vectors(normals)


def _solve_step(levers: np.ndarray, depths: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Return the smallest rotation vectors (T, 2, 3) that move the spheres out, to first order."""
    gradients = cross(levers.transpose(0, 3, 1, 2), normals[:, :, None]).reshape(*depths.shape, 6)
    # The mean direction is weighted towards the deepest spheres, and scaled by least squares.
    directions = (depths[:, None] ** 2 @ gradients)[:, 0]
    directions = normalize_vectors(directions)
    rates = rotate_vectors(gradients, directions)
    weights = depths**2 / np.maximum((depths**2).sum(1, keepdims=True), 1e-12)
    angles = dot(weights * rates, depths) / (dot(weights * rates, rates) + 0.05**2)
    return _limit_angles((directions * angles[:, None]).reshape(-1, 2, 3), _MAX_STEP_ANGLE)


@lru_cache(maxsize=12)
def _build_colliders(character: Character) -> tuple[_Collider, ...]:
    """Build a collider for each spine bone, from hips to shoulders, and for each thigh."""
    body, heads, proxy = character.body, character.heads, character.occlusion_proxy
    vertex_parts = character.bone_parts[proxy.find_dominant_bones()]
    hips = character.rest_skeleton.compute_midpoint(body.legs)[0]
    trunk = character.rest_skeleton.compute_midpoint(body.arms)[0] - hips
    fractions = np.clip((heads[list(body.spine[1:])] - hips) @ trunk / (trunk @ trunk), 0, 1)
    bounds = np.maximum.accumulate([-0.1, *fractions, 1])
    segments = [
        (bone, hips + start * trunk, hips + end * trunk, ["trunk", "left_thigh", "right_thigh"])
        for bone, start, end in zip(body.spine, bounds[:-1], bounds[1:], strict=True)
    ]
    segments += [
        (leg.root, heads[leg.root], heads[leg.middle], [f"{side}_thigh", f"{side}_shin"])
        for side, leg in zip(("left", "right"), body.legs, strict=True)
    ]
    colliders = []
    for bone, start, end, parts in segments:
        segment_length = float(compute_norms(end - start))
        section_count = round(segment_length / (_SECTION_SPACING * character.height))
        if not section_count:
            continue
        spacing, axes = segment_length / section_count, build_basis(end - start, LEFT)
        origin = start + axes[:, 0] * spacing / 2
        is_selected = np.isin(vertex_parts, [PARTS.index(part) for part in parts])
        corners = proxy.vertices[proxy.triangles[is_selected[proxy.triangles].all(1)]] - origin
        corners = corners @ axes
        radii = [_measure_section(corners, index * spacing) for index in range(section_count)]
        contact_radii = np.array(radii) - _CONTACT_DEPTH * character.height
        colliders.append(_Collider(bone, origin - heads[bone], axes, spacing, contact_radii))
    return tuple(colliders)


def _measure_section(corners: np.ndarray, height: float) -> np.ndarray:
    """Return the radii (_ANGLE_COUNT,) of the convex hull of a section of triangles (F, 3, 3)."""
    starts, ends = corners.reshape(-1, 3), np.roll(corners, 1, axis=1).reshape(-1, 3)
    is_cut = (starts[:, 0] < height) != (ends[:, 0] < height)
    starts, edges = starts[is_cut], (ends - starts)[is_cut]
    points = starts[:, 1:] + edges[:, 1:] * (height - starts[:, :1]) / edges[:, :1]
    angles = np.arange(_ANGLE_COUNT) * 2 * np.pi / _ANGLE_COUNT
    directions = np.stack([np.cos(angles), np.sin(angles)])
    supports = (points @ directions).max(0, initial=0)
    cosines = directions.T @ directions
    return np.where(cosines > 0.01, supports / np.maximum(cosines, 0.01), np.inf).min(1)


@lru_cache(maxsize=24)
def _build_arm_spheres(character: Character, side: int) -> _ArmSpheres:
    """Build spheres along the bones of an arm, and points on the surface of its hand."""
    arm, proxy = character.body.arms[side], character.occlusion_proxy
    bones = [arm.root, arm.middle, arm.end]
    joints, vertex_parts = character.heads[bones], character.bone_parts[proxy.find_dominant_bones()]
    segments = np.diff(joints, axis=0)
    vertices = [proxy.vertices[vertex_parts == character.bone_parts[bone]] for bone in bones]
    offsets, radii = [], []
    for segment, fraction in _ARM_SPHERES:
        vectors = np.zeros((3, 3))
        vectors[:segment], vectors[segment] = segments[:segment], fraction * segments[segment]
        vertex_offsets = np.vstack(vertices[:2]) - joints[0] - vectors.sum(0)
        axis = normalize_vectors(segments[segment])
        is_near = np.abs(vertex_offsets @ axis) <= 0.25 * compute_norms(segments[segment])
        distances = compute_norms(project_onto_plane(vertex_offsets[is_near], axis))
        offsets.append(vectors)
        # The low quantile excludes the loose side of a sleeve.
        radii.append(np.quantile(distances, 0.25) if len(distances) else 0.0)
    hand_points = vertices[2] - joints[2]
    distances = compute_norms(hand_points)
    for _ in range(min(_HAND_POINT_COUNT, len(hand_points))):  # farthest-point sampling
        point = hand_points[distances.argmax()]
        distances = np.minimum(distances, compute_norms(hand_points - point))
        offsets.append(np.vstack([segments, point]))
        radii.append(0.0)
    return _ArmSpheres(np.stack(offsets, axis=-1), np.array(radii))
