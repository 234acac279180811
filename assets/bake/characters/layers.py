"""Resolves intersections between clothing layers, and removes hidden faces."""

from collections.abc import Sequence
from dataclasses import replace

import bpy  # noqa: F401  (mathutils exists only once bpy is imported)
import numpy as np
from mathutils.bvhtree import BVHTree
from scipy.sparse.csgraph import connected_components, dijkstra

from .mesh import Mesh

# In metres.
_MAX_PROTRUSION = 0.02  # Of an inner layer through its cover.
_MAX_COVER_DISTANCE = 0.09
_OPENING_OVERLAP = 0.035  # Of an inner layer, which is visible through the opening.
_LAYER_GAP = 0.008
_MAX_HAIR_DEPTH = 0.005  # Deeper hair is intentional, such as behind an ear.
_MIN_PATCH_AREA = 0.004  # Square metres. A smaller patch is a misclassified crease.


def remove_covered_faces(
    inner_mesh: Mesh, covers: Sequence[Mesh], uncovered_mask: np.ndarray | None = None
) -> Mesh:
    """Remove the faces that `covers` hide, except at vertices in the (V,) `uncovered_mask`."""
    is_visible = _find_exposed_vertices(
        inner_mesh, covers, np.isnan(_measure_cover_depths(inner_mesh, covers))
    )
    if uncovered_mask is not None:
        is_visible |= uncovered_mask
    is_visible &= _find_large_patches(inner_mesh, is_visible)
    vertex_distances = dijkstra(
        inner_mesh.compute_edge_lengths(), indices=np.flatnonzero(is_visible), min_only=True
    )
    corner_distances = vertex_distances[inner_mesh.triangles]
    return inner_mesh.select_faces(
        (corner_distances.min(axis=1) == 0) | (corner_distances.mean(axis=1) < _OPENING_OVERLAP)
    )


def displace_inside(
    inner_mesh: Mesh, covers: Sequence[Mesh], uncovered_mask: np.ndarray | None = None
) -> Mesh:
    """Move covered vertices inwards along their normals until they are inside `covers`."""
    displacements = np.nan_to_num(_LAYER_GAP - _measure_cover_depths(inner_mesh, covers)).clip(0)
    if uncovered_mask is not None:
        displacements[uncovered_mask] = 0
    return replace(
        inner_mesh,
        vertices=inner_mesh.vertices - displacements[:, None] * inner_mesh.compute_normals(),
    )


def displace_outside(outer_mesh: Mesh, surface: Mesh, gap_metres: float) -> Mesh:
    """Move `outer_mesh` until its vertices and face centres are `gap_metres` outside `surface`."""
    tree = _build_bvh_tree([surface])

    def compute_displacement(point: np.ndarray) -> np.ndarray:
        nearest_point, normal, _, _ = tree.find_nearest(point, gap_metres + _MAX_HAIR_DEPTH)
        if nearest_point is None:
            return np.zeros(3)
        return max(0, gap_metres - np.dot(point - nearest_point, normal)) * np.array(normal)

    vertices = outer_mesh.vertices + [
        compute_displacement(vertex) for vertex in outer_mesh.vertices
    ]
    face_displacements = np.zeros_like(vertices)
    for triangle in outer_mesh.triangles:
        displacement = compute_displacement(vertices[triangle].mean(axis=0))
        corner_norms = np.linalg.norm(face_displacements[triangle], axis=1)
        face_displacements[triangle[corner_norms < np.linalg.norm(displacement)]] = displacement
    return replace(outer_mesh, vertices=vertices + face_displacements)


def remove_enclosed_faces(
    mesh: Mesh, occluders: Sequence[Mesh], candidate_mask: np.ndarray
) -> Mesh:
    """Remove faces in the (V,) `candidate_mask` from which no ray escapes, as in the mouth."""
    is_visible = ~candidate_mask | _find_exposed_vertices(mesh, occluders, candidate_mask)
    return mesh.select_faces(is_visible[mesh.triangles].any(axis=1))


def _find_exposed_vertices(
    mesh: Mesh, occluders: Sequence[Mesh], candidate_mask: np.ndarray
) -> np.ndarray:
    """Return a (V,) mask of the vertices in `candidate_mask` from which some ray escapes."""
    tree = _build_bvh_tree([mesh, *occluders])
    directions = np.random.default_rng(0).normal(size=(48, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    normals = mesh.compute_normals()
    is_exposed = np.zeros_like(candidate_mask)
    for index in np.flatnonzero(candidate_mask):
        ray_origin = mesh.vertices[index] + 2e-4 * normals[index]
        rays = directions + normals[index]
        is_exposed[index] = any(tree.ray_cast(ray_origin, ray)[0] is None for ray in rays)
    return is_exposed


def _measure_cover_depths(inner_mesh: Mesh, covers: Sequence[Mesh]) -> np.ndarray:
    """Return (V,) depths in metres below a cover: negative if protruding, NaN if uncovered."""
    tree = _build_bvh_tree(covers)
    depths = np.full(len(inner_mesh.vertices), np.nan)
    for index, (vertex, normal) in enumerate(
        zip(inner_mesh.vertices, inner_mesh.compute_normals(), strict=True)
    ):
        ray_offset = -_MAX_PROTRUSION
        while ray_offset < _MAX_COVER_DISTANCE:
            ray_origin = vertex + ray_offset * normal
            _, hit_normal, _, distance = tree.ray_cast(
                ray_origin, normal, _MAX_COVER_DISTANCE - ray_offset
            )
            if hit_normal is None:
                break
            # A surface that faces the vertex is a lining, or the cover of another limb.
            if np.dot(hit_normal, normal) > 0.2:
                depths[index] = ray_offset + distance
                break
            if ray_offset + distance > _MAX_PROTRUSION:
                break
            ray_offset += distance + 1e-5
    return depths


def _find_large_patches(mesh: Mesh, vertex_mask: np.ndarray) -> np.ndarray:
    """Return a (V,) mask of the components of `vertex_mask` larger than `_MIN_PATCH_AREA`."""
    indices = np.flatnonzero(vertex_mask)
    _, labels = connected_components(mesh.compute_edge_lengths()[indices][:, indices])
    a, b, c = mesh.vertices[mesh.triangles.T]
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    vertex_areas = np.bincount(mesh.triangles.ravel(), np.repeat(areas / 3, 3))
    is_in_large_patch = np.zeros_like(vertex_mask)
    is_in_large_patch[indices] = (
        np.bincount(labels, vertex_areas[indices])[labels] > _MIN_PATCH_AREA
    )
    return is_in_large_patch


def _build_bvh_tree(meshes: Sequence[Mesh]) -> BVHTree:
    corners = np.concatenate([mesh.vertices[mesh.triangles] for mesh in meshes]).reshape(-1, 3)
    return BVHTree.FromPolygons(corners.tolist(), np.arange(len(corners)).reshape(-1, 3).tolist())
