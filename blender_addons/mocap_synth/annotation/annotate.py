"""Computation of a shot's tracks. They depend only on geometry, not on the render engine."""

import numpy as np

from ..character.joints import COCO_NAMES, JOINT_NAMES, compute_joint_rotations
from ..math.rotations import UP, dot, normalize_vectors
from ..scene.shot import Shot
from .tracks import Tracks
from .visibility import compute_visibility


def compute_tracks(shot: Shot) -> Tracks:
    """Compute the ground truth of every frame of `shot`. See `Tracks` for shapes and units."""
    camera, joints = shot.camera, shot.joints
    pixels = camera.project_points(joints)
    image_size = np.array([camera.width, camera.height])
    is_in_frame = ((pixels >= -0.5) & (pixels < image_size - 0.5)).all(-1)
    is_in_frame &= camera.to_camera_space(joints)[..., 2] > 0
    visibility = compute_visibility(shot, pixels)
    is_labelled = is_in_frame & (visibility.visible_area > 0)[:, None]
    is_visible = is_labelled & visibility.is_joint_visible

    coco_indices = [JOINT_NAMES.index(name) for name in COCO_NAMES]
    coco_flags = (is_labelled.astype(float) + is_visible)[:, coco_indices, None]
    coco_keypoints = np.dstack([pixels[:, coco_indices] * (coco_flags > 0), coco_flags])
    corners = np.clip(visibility.corners + 0.5, 0, image_size)
    return Tracks(
        joint_names=np.array(JOINT_NAMES),
        joints_2d=pixels.astype(np.float32),
        joints_3d=joints.astype(np.float32),
        visible=is_visible,
        K=camera.K,
        world_to_camera=camera.compute_extrinsics(),
        height_px=shot.height_px.astype(np.float32),
        view_angle=_compute_view_angles(shot).astype(np.float32),
        joint_rotations=compute_joint_rotations(shot.animation).astype(np.float32),
        coco_keypoints=coco_keypoints.astype(np.float32),
        box=np.hstack([corners[:, 0] - 0.5, corners[:, 1] - corners[:, 0]]).astype(np.float32),
        visible_box=visibility.visible_box.astype(np.float32),
        visible_area=visibility.visible_area.astype(np.float32),
    )


def _compute_view_angles(shot: Shot) -> np.ndarray:
    positions = dict(zip(JOINT_NAMES, shot.joints.swapaxes(0, 1), strict=True))
    left = normalize_vectors(positions["left_hip"] - positions["right_hip"])
    left += normalize_vectors(positions["left_shoulder"] - positions["right_shoulder"])
    to_camera = (shot.camera.positions - positions["pelvis"]) * [1, 1, 0]
    return np.degrees(np.arctan2(dot(to_camera, left), dot(to_camera, np.cross(left, UP))))
