"""The camera matrices that the shaders take as uniforms."""

from dataclasses import dataclass

import numpy as np

from ...scene.camera import Camera
from ..clipping import FAR_CLIP_METRES, NEAR_CLIP_METRES
from . import gl


@dataclass(frozen=True)
class View:
    """The camera at one point in time. The matrices are (4, 4)."""

    position: np.ndarray  # (3,) metres
    world_to_camera: np.ndarray
    world_to_clip: np.ndarray
    uv_to_ray: np.ndarray  # from (u, v, 1), 0 to 1 across the image, to a world ray of depth 1


def compute_views(camera: Camera) -> list[View]:
    """Return one `View` per frame of `camera`."""
    world_to_camera = camera.compute_extrinsics()
    world_to_clip = _build_projection_matrix(camera) @ world_to_camera
    uv_to_pixel = np.array([[camera.width, 0, -0.5], [0, camera.height, -0.5], [0, 0, 1]])
    uv_to_ray = camera.rotations.swapaxes(1, 2) @ np.linalg.inv(camera.K) @ uv_to_pixel
    columns = camera.positions, world_to_camera, world_to_clip, gl.pad_to_mat4(uv_to_ray)
    return [View(*row) for row in zip(*columns, strict=True)]


def _build_projection_matrix(camera: Camera) -> np.ndarray:
    """Build the (4, 4) matrix from camera space to OpenGL's clip space.

    Pixel centres are at integer coordinates for `camera.K`, and at half-integers for OpenGL.
    """
    K, near_metres, far_metres = camera.K, NEAR_CLIP_METRES, FAR_CLIP_METRES
    projection = np.zeros((4, 4))
    projection[:2, :3] = (2 * K[:2] + K[2]) / np.array([[camera.width], [camera.height]]) - K[2]
    projection[2, 2:] = (
        (far_metres + near_metres) / (far_metres - near_metres),
        -2 * far_metres * near_metres / (far_metres - near_metres),
    )
    projection[3, 2] = 1
    return projection
