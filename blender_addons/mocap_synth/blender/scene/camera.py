"""Conversions between a `Camera` (OpenCV axes) and a Blender camera (-Z forward, Y up).

`shot_to_scene` (4, 4) is the similarity transform from the shot's world space to the scene's.
"""

from typing import Any

import bpy
import numpy as np

from actlets_common.errors import ActletsError

from ...math.rotations import invert_rotations, normalize_vectors
from ...scene.camera import SENSOR_MM, Camera
from ..clipping import FAR_CLIP_METRES, NEAR_CLIP_METRES
from .keyframes import ActionWriter

_FLIP_YZ = np.diag([1.0, -1, -1])
_INTRINSICS_TOLERANCE_PIXELS = 1e-3


def compute_scale(similarity: np.ndarray) -> float:
    """Return the scale factor of the `similarity` transform (4, 4)."""
    return float(np.linalg.norm(similarity[:3, 0]))


def add_camera(collection: Any, camera: Camera, shot_to_scene: np.ndarray) -> Any:
    """Add a keyframed camera object to `collection`, and return it."""
    scale, longer_side_pixels = compute_scale(shot_to_scene), max(camera.width, camera.height)
    camera_data = bpy.data.cameras.new("Camera")
    camera_data.sensor_fit, camera_data.sensor_width = "AUTO", SENSOR_MM
    camera_data.lens = camera.K[0, 0] * SENSOR_MM / longer_side_pixels
    camera_data.shift_x = ((camera.width - 1) / 2 - camera.K[0, 2]) / longer_side_pixels
    camera_data.shift_y = (camera.K[1, 2] - (camera.height - 1) / 2) / longer_side_pixels
    camera_data.clip_start, camera_data.clip_end = NEAR_CLIP_METRES * scale, FAR_CLIP_METRES * scale
    camera_object = bpy.data.objects.new("Camera", camera_data)
    camera_object.rotation_mode = "QUATERNION"
    collection.objects.link(camera_object)
    matrices = shot_to_scene @ np.linalg.inv(camera.compute_extrinsics())
    matrices[:, :3, :3] = matrices[:, :3, :3] @ _FLIP_YZ / scale
    writer = ActionWriter(camera_object, "Camera")
    writer.write_transforms(camera_object, matrices, "Object Transforms")
    return camera_object


def get_image_size(scene: Any) -> tuple[int, int]:
    """Return the rendered (width, height) of `scene` in pixels."""
    settings = scene.render
    percentage = settings.resolution_percentage
    return settings.resolution_x * percentage // 100, settings.resolution_y * percentage // 100


def read_intrinsics(scene: Any, camera_object: Any) -> np.ndarray:
    """Return the intrinsic matrix K (3, 3), in pixels, of an evaluated `camera_object`."""
    if camera_object.type != "CAMERA" or camera_object.data.type != "PERSP":
        raise ActletsError(f"{camera_object.name}: tracks require a perspective camera")
    corners = np.array(camera_object.data.view_frame(scene=scene)) @ _FLIP_YZ
    corners = corners[:, :2] / corners[:, 2:]
    focal_lengths = get_image_size(scene) / np.ptp(corners, axis=0)
    (fx, fy), (cx, cy) = focal_lengths, -0.5 - focal_lengths * corners.min(0)
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def to_camera(
    scene: Any, intrinsics: np.ndarray, world_matrices: np.ndarray, shot_to_scene: np.ndarray
) -> Camera:
    """Convert per-frame `intrinsics` (T, 3, 3) and `world_matrices` (T, 4, 4) to a `Camera`."""
    if np.ptp(intrinsics, axis=0).max() > _INTRINSICS_TOLERANCE_PIXELS:
        raise ActletsError(f"{scene.camera.name}: its lens is animated, but a clip has a single K")
    matrices = np.linalg.inv(shot_to_scene) @ world_matrices
    rotations = _FLIP_YZ @ normalize_vectors(invert_rotations(matrices[:, :3, :3]))
    return Camera(*get_image_size(scene), intrinsics[0], rotations, matrices[:, :3, 3])
