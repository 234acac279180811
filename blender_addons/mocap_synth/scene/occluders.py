"""Box occluders on the floor, between the character and a camera."""

from itertools import product

import numpy as np

from ..character.model import Surface, merge_surfaces
from ..math.rotations import UP, dot
from ..spec import OccluderSpec
from .camera import Camera, compute_direction

_BOX_DEPTH = 0.2  # metres
_BOX_TRIANGLE_COUNT = 12
_WHITE_TEXTURE = np.full((1, 1, 4), 255, np.uint8)


def build_occluders(specs: list[OccluderSpec], body_points: np.ndarray) -> Surface | None:
    """Build one mesh of boxes that never intersect `body_points` (T, N, 3); None if no `specs`."""
    return merge_surfaces(tuple(_build_box(spec, body_points) for spec in specs)) if specs else None


def find_foreground_triangles(occluders: Surface, camera: Camera) -> np.ndarray:
    """Return a mask (T, F) of the triangles of the boxes that can occlude the character.

    The plane of a box's inner face separates it from the character. So wherever the two overlap in
    the image, the box is in front exactly if the camera is on its side of that plane.
    """
    corners = occluders.triangles.reshape(-1, 3 * _BOX_TRIANGLE_COUNT)
    vertices, outward_normals = occluders.vertices[corners], occluders.normals[corners[:, 0]]
    inner_distances = dot(vertices, outward_normals[:, None]).min(1)
    is_foreground = camera.positions @ outward_normals.T > inner_distances
    depths = camera.to_camera_space(vertices.reshape(1, -1, 3))[..., 2]
    is_foreground &= depths.reshape(-1, *corners.shape).max(2) > 0
    return np.repeat(is_foreground, _BOX_TRIANGLE_COUNT, axis=1)


def _build_box(spec: OccluderSpec, body_points: np.ndarray) -> Surface:
    direction = compute_direction(spec.azimuth)
    axes = np.array([direction, np.cross(UP, direction), UP])
    half_extents = np.array([_BOX_DEPTH, spec.width, spec.height]) / 2
    distance = (body_points @ direction).max() + spec.gap + half_extents[0]
    vertices, normals = [], []
    for axis, sign in product(range(3), (1, -1)):
        for u, v in ((-1, -1), (1, -1), (1, 1), (-1, 1)):
            corner = np.roll([sign, sign * u, v], axis) * half_extents
            vertices.append((corner + np.array([distance, 0, half_extents[2]])) @ axes)
            normals.append(sign * axes[axis])
    vertex_count = len(vertices)
    return Surface(
        triangles=(np.arange(0, vertex_count, 4)[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3),
        texture=_WHITE_TEXTURE,
        vertices=np.array(vertices, np.float32),
        normals=np.array(normals, np.float32),
        uv=np.zeros((vertex_count, 2), np.float32),
        colours=np.tile(np.array(spec.colour, np.float32), (vertex_count, 1)),
        bone_indices=np.zeros((vertex_count, 0), int),
        bone_weights=np.zeros((vertex_count, 0), np.float32),
        garment=np.zeros(vertex_count, int),
    )
