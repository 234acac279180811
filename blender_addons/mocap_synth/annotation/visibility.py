"""Visibility of the joints and pixels of a character, computed on the mesh that is rendered."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np

from ..character.joints import JOINT_NAMES
from ..character.model import FACE_POINTS, PARTS, Character, Surface, merge_surfaces
from ..character.skinning import Skin
from ..scene.occluders import find_foreground_triangles
from ..scene.shot import Shot
from .coverage import Silhouette, find_nearest_triangles

# Joints lie inside the mesh. By joint: the body parts that enclose it, each with the maximum depth,
# as a fraction of the character's height, at which it is visible through that part. A limb has no
# maximum, because its clothing can be of any thickness. The trunk has one, as it also encloses the
# joints of the far side.
_ENCLOSING_PARTS = {
    "head": {"head": np.inf, "trunk": 0.10},
    "neck": {"head": 0.10, "trunk": 0.10},
    "pelvis": dict.fromkeys(("trunk", "left_thigh", "right_thigh"), 0.16),
    **{name: {"head": 0.035} for name in FACE_POINTS},
    **{
        f"{side}_{joint}": {"trunk": trunk_depth, **{f"{side}_{part}": np.inf for part in parts}}
        for side in ("left", "right")
        for joint, parts, trunk_depth in (
            ("shoulder", ("upper_arm",), 0.09),
            ("elbow", ("upper_arm", "forearm"), -np.inf),
            ("wrist", ("forearm", "hand"), -np.inf),
            ("hip", ("thigh",), 0.115),
            ("knee", ("thigh", "shin"), -np.inf),
            ("ankle", ("shin", "foot"), -np.inf),
        )
    },
}
_MAX_DEPTHS = np.array(
    [[_ENCLOSING_PARTS[name].get(part, -np.inf) for part in PARTS] for name in JOINT_NAMES]
)
_MAX_BATCH_FRAME_COUNT = 16
_MAX_BATCH_TRIANGLE_COUNT = 2**19
_MIN_DEPTH = 1e-3  # metres; points behind the camera are projected at this depth
_MIN_OPAQUE_FRACTION = 0.5
_ALPHA_SAMPLE_WEIGHTS = np.array([[2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6  # barycentric


@dataclass(frozen=True)
class Visibility:
    """The visibility of a character in T frames. Lengths are in pixels."""

    is_joint_visible: np.ndarray  # (T, J), also for joints outside the frame
    corners: np.ndarray  # (T, 2, 2) minimum and maximum (x, y), including occluded parts
    visible_box: np.ndarray  # (T, 4)
    visible_area: np.ndarray  # (T,)


@dataclass(frozen=True)
class _Mesh:
    """The opaque triangles of a character, followed by those of the occluders."""

    skin: Skin
    character_vertex_count: int
    occluder_vertices: np.ndarray  # (3, V)
    triangles: np.ndarray  # (3, F)
    parts: np.ndarray  # (F,) indices in PARTS; 0 for an occluder
    silhouette: Silhouette


def compute_visibility(shot: Shot, pixels: np.ndarray) -> Visibility:
    """Compute the visibility in `shot`, whose joints project to `pixels` (T, J, 2)."""
    character, camera = shot.character, shot.camera
    mesh = _build_mesh(character, character.select_lod(shot.height_px.max()))
    is_foreground = np.zeros((len(shot), 0), bool)
    if shot.occluders:
        mesh = _append_occluders(mesh, shot.occluders)
        is_foreground = find_foreground_triangles(shot.occluders, camera)
    projections = (camera.K @ camera.compute_extrinsics()[:, :3]).astype(np.float32)
    poses = shot.animation.iterate_poses(np.arange(len(shot)))
    batch_size = int(
        np.clip(_MAX_BATCH_TRIANGLE_COUNT // len(mesh.parts), 1, _MAX_BATCH_FRAME_COUNT)
    )
    batches = []
    for start in range(0, len(shot), batch_size):
        frames = slice(start, start + batch_size)
        points, is_drawn = _project_mesh(mesh, islice(poses, batch_size), projections[frames])
        is_drawn[mesh.parts == 0] = is_foreground[frames].T
        character_pixels = points[:, :2, : mesh.character_vertex_count]
        corners = np.stack([character_pixels.min(2), character_pixels.max(2)], axis=1)
        points = np.ascontiguousarray(points.transpose(1, 2, 0))
        triangle_indices, depths = find_nearest_triangles(
            points, mesh.triangles, is_drawn, pixels[frames].T
        )
        parts = np.where(triangle_indices < 0, 0, mesh.parts[triangle_indices])
        boxes, areas = mesh.silhouette.measure_pixels(
            points[:2], is_drawn, camera.width, camera.height
        )
        batches.append((parts.T, depths.T, corners, boxes, areas))

    parts, depths, corners, boxes, areas = map(np.concatenate, zip(*batches, strict=True))
    max_depths = character.height * _MAX_DEPTHS[np.arange(len(JOINT_NAMES)), parts]
    is_joint_visible = camera.to_camera_space(shot.joints)[..., 2] - depths <= max_depths
    return Visibility(is_joint_visible, corners, boxes, areas)


def _project_mesh(
    mesh: _Mesh, poses: Iterable[np.ndarray], projections: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the x, y and depth (T, 3, V), and a mask (F, T) of the triangles above the floor."""
    vertex_count = mesh.character_vertex_count + mesh.occluder_vertices.shape[1]
    vertices = np.empty((len(projections), 3, vertex_count), np.float32)
    vertices[..., mesh.character_vertex_count :] = mesh.occluder_vertices
    for frame, pose in enumerate(poses):
        vertices[frame, :, : mesh.character_vertex_count] = mesh.skin.compute_positions(pose)
    is_above_floor = np.ascontiguousarray((vertices[:, 2] > 0).T)
    np.maximum(vertices[:, 2], 0, out=vertices[:, 2])
    points = projections[..., :3] @ vertices
    points += projections[..., 3:]
    np.maximum(points[:, 2], _MIN_DEPTH, out=points[:, 2])
    points[:, :2] /= points[:, 2:]
    return points, is_above_floor.take(mesh.triangles, axis=0).any(0)


@lru_cache(maxsize=32)
def _build_mesh(character: Character, surfaces: tuple[Surface, ...]) -> _Mesh:
    is_opaque = np.concatenate([_find_opaque_triangles(surface) for surface in surfaces])
    mesh = merge_surfaces(surfaces).select_triangles(is_opaque | ~is_opaque.any())
    bones = mesh.find_dominant_bones()
    parts = np.median(character.bone_parts[bones][mesh.triangles], axis=1).astype(int)
    # Welding the texture seams reduces the vertices to skin and the edges to rasterize.
    keys = np.column_stack([mesh.vertices, bones])
    _, indices, welded_indices = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    mesh = mesh.select_vertices(indices, welded_indices.ravel()[mesh.triangles])
    triangles = np.ascontiguousarray(mesh.triangles.T)
    silhouette = Silhouette(triangles, is_occluder=parts == 0)
    return _Mesh(Skin(mesh), len(indices), np.zeros((3, 0)), triangles, parts, silhouette)


def _append_occluders(mesh: _Mesh, occluders: Surface) -> _Mesh:
    triangles = np.hstack([mesh.triangles, occluders.triangles.T + mesh.character_vertex_count])
    parts = np.pad(mesh.parts, (0, len(occluders.triangles)))
    return replace(
        mesh,
        occluder_vertices=occluders.vertices.T,
        triangles=triangles,
        parts=parts,
        silhouette=Silhouette(triangles, is_occluder=parts == 0),
    )


def _find_opaque_triangles(surface: Surface) -> np.ndarray:
    """Return a mask (F,) of the triangles that the texture's alpha does not mostly cut out."""
    height, width = surface.texture.shape[:2]
    uv = _ALPHA_SAMPLE_WEIGHTS @ surface.uv[surface.triangles]
    columns, rows = np.floor(uv * [width, height]).astype(int).transpose(2, 0, 1)
    is_opaque = surface.texture[rows % height, columns % width, 3] >= 128
    return is_opaque.mean(1) >= _MIN_OPAQUE_FRACTION
