"""A rigged character as arrays: in metres, Z up, facing -Y, with the soles at Z = 0."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..skeleton.anatomy import BodyPose, Poses, compute_body_pose
from ..skeleton.limb_search import SIDES
from ..skeleton.limbs import Humanoid, find_humanoid

PARTS = (
    "none",
    "head",
    "trunk",
    *(
        f"{side}_{part}"
        for part in ("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
        for side in SIDES
    ),
)
FACE_POINTS = ("nose", "left_eye", "right_eye", "left_ear", "right_ear")
# The maximum character height, in pixels, for each reduced level of detail (LOD). The keys are
# the prefixes of the arrays in a baked character file.
LOD_MAX_HEIGHTS = {"low": 330, "least": 240}

_DECIMATION_CELL_PIXELS = 2
_VERTEX_ATTRIBUTES = (
    "vertices",
    "normals",
    "uv",
    "colours",
    "bone_indices",
    "bone_weights",
    "garment",
)


@dataclass(frozen=True, eq=False)
class Surface:
    """A mesh of one material, with F triangles and V vertices."""

    triangles: np.ndarray  # (F, 3)
    texture: np.ndarray  # (H, W, 4) uint8 sRGB, bottom row first; alpha is a cut-out mask
    vertices: np.ndarray  # (V, 3)
    normals: np.ndarray  # (V, 3)
    uv: np.ndarray  # (V, 2)
    colours: np.ndarray  # (V, 3) sRGB multipliers of the texture
    bone_indices: np.ndarray  # (V, N)
    bone_weights: np.ndarray  # (V, N), each row summing to 1
    garment: np.ndarray  # (V,) 1 for the upper garment, 2 for the lower garment, else 0
    has_outward_winding: bool = False  # True if every triangle is known to be anticlockwise

    def find_dominant_bones(self) -> np.ndarray:
        """Return, for each vertex, the index (V,) of the bone with the maximum weight."""
        return self.bone_indices[np.arange(len(self.vertices)), self.bone_weights.argmax(1)]

    def select_vertices(self, indices: np.ndarray, triangles: np.ndarray) -> "Surface":
        """Return the vertices at `indices` (N,), with `triangles` (F, 3) that index the result."""
        attributes = {name: getattr(self, name)[indices] for name in _VERTEX_ATTRIBUTES}
        return replace(self, triangles=triangles, **attributes)

    def select_triangles(self, mask: np.ndarray) -> "Surface":
        """Return the triangles selected by `mask` (F,), without unused vertices."""
        indices, triangles = np.unique(self.triangles[mask], return_inverse=True)
        return self.select_vertices(indices, triangles.reshape(-1, 3))

    def decimate(self, cell_size: float) -> "Surface":
        """Merge vertices with similar attributes within grid cells of `cell_size` metres.

        Vertices on a seam or a boundary edge are preserved, to prevent cracks.
        """
        is_boundary_edge = find_boundary_edges(self.triangles)
        is_boundary_corner = is_boundary_edge | np.roll(is_boundary_edge, -1, axis=1)
        is_boundary_vertex = np.zeros(len(self.vertices), bool)
        is_boundary_vertex[self.triangles[is_boundary_corner]] = True
        keys = np.column_stack(
            [
                self.vertices // cell_size,
                np.round(self.normals),
                self.uv * 16 // 1,
                self.colours * 8 // 1,
                self.find_dominant_bones(),
                is_boundary_vertex.cumsum() * is_boundary_vertex,
            ]
        )
        _, indices, clusters = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        triangles = clusters.ravel()[self.triangles]
        is_nondegenerate = (triangles != np.roll(triangles, 1, axis=1)).all(1)
        return self.select_vertices(indices, triangles).select_triangles(is_nondegenerate)


def find_boundary_edges(triangles: np.ndarray) -> np.ndarray:
    """Return a mask (F, 3): whether the edge that ends at each corner has only one triangle."""
    keys = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=-1)) @ [1, 2**31]
    _, edge_indices, triangle_counts = np.unique(
        keys.ravel(), return_inverse=True, return_counts=True
    )
    return triangle_counts[edge_indices].reshape(-1, 3) == 1


def merge_surfaces(surfaces: tuple[Surface, ...]) -> Surface:
    """Concatenate `surfaces` into one, which has the texture of the first."""
    offsets = np.cumsum([0, *(len(surface.vertices) for surface in surfaces[:-1])])
    triangles = [
        surface.triangles + offset for surface, offset in zip(surfaces, offsets, strict=True)
    ]
    attributes: dict[str, Any] = {
        name: np.concatenate([getattr(surface, name) for surface in surfaces])
        for name in _VERTEX_ATTRIBUTES
    }
    return replace(surfaces[0], triangles=np.concatenate(triangles), **attributes)


@dataclass(frozen=True, eq=False)
class Character:
    """A skeleton of B bones and its skinned surfaces, in the rest pose."""

    bone_names: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for the root; parents precede children
    heads: np.ndarray  # (B, 3) bone origins
    body: Humanoid
    full_surfaces: tuple[Surface, ...]  # at full detail
    face_points: np.ndarray  # (5, 3) FACE_POINTS, on the mesh
    baked_lods: tuple[tuple[Surface, ...], ...] = ()  # bundled characters: one per LOD_MAX_HEIGHTS
    import_notes: tuple[str, ...] = ()  # messages for the user

    def select_lod(self, height_px: float) -> tuple[Surface, ...]:
        """Return the coarsest level of detail that suffices at a height of `height_px` pixels."""
        level = sum(height_px <= max_height for max_height in LOD_MAX_HEIGHTS.values())
        return self._reduced_lods[level - 1] if level else self.full_surfaces

    @cached_property
    def height(self) -> float:
        """The standing height, in metres."""
        return max(float(surface.vertices[:, 2].max()) for surface in self.full_surfaces)

    @cached_property
    def rest_skeleton(self) -> Poses:
        """The bone transforms of the rest pose, as one frame."""
        return Poses(self.heads[None], np.tile(np.eye(3), (1, len(self.heads), 1, 1)))

    @cached_property
    def rest_pose(self) -> BodyPose:
        """The body part orientations of the rest pose, as one frame."""
        skeleton = self.rest_skeleton
        return compute_body_pose(self.body, skeleton, skeleton, contact_weights=np.ones((1, 2)))

    @cached_property
    def bone_parts(self) -> np.ndarray:
        """The index (B,) in PARTS of each bone."""
        return assign_bone_parts(self.body, self.parents)

    @cached_property
    def occlusion_proxy(self) -> Surface:
        """A coarse mesh, for collisions and floor contact."""
        surface = merge_surfaces(self.baked_lods[0] if self.baked_lods else self.full_surfaces)
        return self._cluster_vertices(surface, self.height / 110)

    @cached_property
    def shadow_proxy(self) -> Surface:
        """A very coarse mesh for the shadow."""
        return self._cluster_vertices(self.occlusion_proxy, self.height / 28)

    @cached_property
    def hull(self) -> tuple[np.ndarray, np.ndarray]:
        """The bone indices (N,) and rest positions (N, 3) of each bone's extreme vertices."""
        vertices, bones = self.occlusion_proxy.vertices, self.occlusion_proxy.find_dominant_bones()
        directions = np.vstack([np.eye(3), -np.eye(3)])
        groups = [np.flatnonzero(bones == bone) for bone in np.unique(bones)]
        indices = np.unique([group[(vertices[group] @ directions.T).argmax(0)] for group in groups])
        return bones[indices], vertices[indices]

    @cached_property
    def _reduced_lods(self) -> tuple[tuple[Surface, ...], ...]:
        return self.baked_lods or tuple(map(self._build_lod, LOD_MAX_HEIGHTS.values()))

    def _build_lod(self, max_height_px: int) -> tuple[Surface, ...]:
        cell_size = _DECIMATION_CELL_PIXELS * self.height / max_height_px
        surfaces = (surface.decimate(cell_size) for surface in self.full_surfaces)
        return tuple(surface for surface in surfaces if len(surface.triangles))

    def _cluster_vertices(self, surface: Surface, cell_size: float) -> Surface:
        """Merge the vertices of each body part within grid cells of `cell_size` metres."""
        cells = np.floor(surface.vertices / cell_size).astype(np.int64) % 1024
        keys = cells @ [1, 2**10, 2**20] + self.bone_parts[surface.find_dominant_bones()] * 2**30
        _, indices, clusters = np.unique(keys, return_index=True, return_inverse=True)
        corners = np.sort(clusters[surface.triangles], axis=1)
        triangles = np.unique(corners[np.diff(corners).all(1)], axis=0)
        return replace(surface.select_vertices(indices, triangles), has_outward_winding=False)


def assign_bone_parts(body: Humanoid, parents: tuple[int, ...]) -> np.ndarray:
    """Return each bone's index (B,) in PARTS. A bone without a role inherits its parent's part."""
    role_parts = dict.fromkeys((*body.spine, *body.clavicles), "trunk") | {body.head: "head"}
    for side, arm, leg in zip(SIDES, body.arms, body.legs, strict=True):
        bones = (arm.root, arm.middle, arm.end, leg.root, leg.middle, leg.end)
        side_parts = [part for part in PARTS if part.startswith(side)]
        role_parts |= dict(zip(bones, side_parts, strict=True))
    parts: list[str] = []
    for bone, parent in enumerate(parents):
        parts.append(role_parts.get(bone) or (parts[parent] if parent >= 0 else "trunk"))
    return np.array([PARTS.index(part) for part in parts])


def read_baked_character(path: Path, texture: np.ndarray) -> Character:
    """Read a bundled character's .npz file. `texture` is its (H, W, 4) uint8 sRGB atlas."""
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)

    def read_lod(prefix: str) -> tuple[Surface, ...]:
        vertices = arrays[f"{prefix}_vertices"].astype(np.float32)
        surface = Surface(
            triangles=arrays[f"{prefix}_triangles"].astype(np.int32),
            texture=texture,
            vertices=vertices,
            normals=arrays[f"{prefix}_normals"].astype(np.float32),
            uv=arrays[f"{prefix}_uv"].astype(np.float32),
            colours=np.ones_like(vertices),
            bone_indices=arrays[f"{prefix}_bone_indices"].astype(np.int32),
            bone_weights=arrays[f"{prefix}_bone_weights"].astype(np.float32),
            garment=arrays[f"{prefix}_garment"].astype(np.int32),
            has_outward_winding=True,
        )
        return (surface,)

    names, parents = tuple(arrays["bone_names"].tolist()), tuple(arrays["parents"].tolist())
    heads = arrays["heads"].astype(float)
    return Character(
        bone_names=names,
        parents=parents,
        heads=heads,
        body=find_humanoid(names, parents, heads[None], {}),
        full_surfaces=read_lod("full"),
        face_points=arrays["face"],
        baked_lods=tuple(map(read_lod, LOD_MAX_HEIGHTS)),
    )
