"""The pinhole camera and its trajectory. Axes follow OpenCV: x right, y down, z forward."""

from dataclasses import dataclass

import numpy as np

from ..character.skinning import SkeletalAnimation
from ..math.rotations import (
    FORWARD,
    LEFT,
    UP,
    build_basis,
    build_rotation,
    invert_rotations,
    normalize_vectors,
    rotate_vectors,
)
from ..math.signals import find_adjacent_frames, smooth_gaussian
from ..spec import CameraSpec
from .framing import ALL_HEIGHTS, HULL_TOLERANCE, compute_framed_points

CAMERA_MOTIONS = ("still", "pan", "track", "handheld")
# The height range that each framing keeps in view, in fractions of the character's height.
FRAMINGS = {
    "body": ALL_HEIGHTS,
    "upper_body": (0.5, np.inf),
    "head": (0.75, np.inf),
    "legs": (-np.inf, 0.58),
}
SENSOR_MM = 36.0

_SMOOTHING_SECONDS = 0.4
_SHAKE_DEGREES = 0.5
_SHAKE_METRES = 0.012
_MIN_CAMERA_HEIGHT = 0.15  # metres above the floor
_MIN_BODY_DISTANCE = 0.4  # metres from any part of the body
_MAX_DISTANCE = 1e4  # metres
_BISECTION_STEP_COUNT = 9


@dataclass(frozen=True)
class Camera:
    """A pinhole camera in T frames. `width` and `height` are in pixels."""

    width: int
    height: int
    K: np.ndarray  # (3, 3) intrinsics
    rotations: np.ndarray  # (T, 3, 3) world to camera
    positions: np.ndarray  # (T, 3) metres

    def compute_extrinsics(self) -> np.ndarray:
        """Return the world-to-camera matrices (T, 4, 4)."""
        matrices = np.tile(np.eye(4), (len(self.positions), 1, 1))
        matrices[:, :3, :3] = self.rotations
        matrices[:, :3, 3] = -rotate_vectors(self.rotations, self.positions)
        return matrices

    def to_camera_space(self, points: np.ndarray) -> np.ndarray:
        """Transform world `points` (T, N, 3) to camera space, in metres."""
        return (points - self.positions[:, None]) @ invert_rotations(self.rotations)

    def project_points(self, points: np.ndarray) -> np.ndarray:
        """Project world `points` (T, N, 3) to pixel coordinates (T, N, 2)."""
        homogeneous = self.to_camera_space(points) @ self.K.T
        return homogeneous[..., :2] / homogeneous[..., 2:]

    def interpolate_frames(self, frames: np.ndarray) -> "Camera":
        """Return the camera at fractional `frames` (N,)."""
        previous_frames, next_frames, weights = find_adjacent_frames(frames, len(self.positions))
        matrices, positions = (
            values[previous_frames]
            + np.einsum("t,t...->t...", weights, values[next_frames] - values[previous_frames])
            for values in (self.rotations, self.positions)
        )
        rotations = invert_rotations(build_basis(matrices[:, 0], matrices[:, 1]))
        return Camera(self.width, self.height, self.K, rotations, positions)


def compute_direction(azimuth: float, elevation: float = 0.0) -> np.ndarray:
    """Return the unit vector (3,) at these angles, in degrees. Azimuth 0 is FORWARD, 90 is LEFT."""
    yaw, pitch = np.radians([azimuth, elevation])
    return np.cos(pitch) * (np.cos(yaw) * FORWARD + np.sin(yaw) * LEFT) + np.sin(pitch) * UP


def compute_hull_points(animation: SkeletalAnimation) -> np.ndarray:
    """Return the world positions (T, N, 3), in metres, of the character's hull vertices."""
    return animation.transform_points(*animation.character.hull)


def plan_camera(
    spec: CameraSpec,
    animation: SkeletalAnimation,
    width: int,
    height: int,
    fps: float,
    min_distance: float,
) -> Camera:
    """Compute a camera of `width` x `height` pixels that keeps `spec.framing` in view.

    It is at least `min_distance` metres from the centre of the character's trajectory.
    """
    focal_px = spec.focal_length / SENSOR_MM * max(width, height)
    K = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
    points = compute_framed_points(animation, FRAMINGS[spec.framing])
    min_corners, max_corners = points.min(2).astype(float), points.max(2).astype(float)
    targets = smooth_gaussian((min_corners + max_corners) / 2, _SMOOTHING_SECONDS * fps)
    centre = (min_corners.min(0) + max_corners.max(0)) / 2
    if spec.motion == "still":
        targets = np.broadcast_to(centre, targets.shape)
    else:
        centre[2] = np.median(targets[:, 2])
    pivots = np.broadcast_to(centre, targets.shape).copy()
    if spec.motion == "track":
        pivots[:, :2] = targets[:, :2]
    direction = compute_direction(spec.azimuth, spec.elevation)
    shake_rotations, shake_translations = _generate_shake(spec, len(targets), fps)

    def build_camera(distance: float) -> Camera:
        positions = pivots + distance * direction + shake_translations
        positions[:, 2] = np.maximum(positions[:, 2], _MIN_CAMERA_HEIGHT)
        axes = build_basis(targets - positions, np.cross(targets - positions, UP))
        forward, right, down = np.moveaxis(axes, 2, 0)
        rotations = shake_rotations @ np.stack([right, down, forward], axis=1)
        return Camera(width, height, K, rotations, positions)

    # The outward normals of the four sides of the frustum that `spec.fill` allows.
    x_limit, y_limit = spec.fill * np.array([width, height]) / (2 * focal_px)
    sides = [[1, 0, -x_limit], [-1, 0, -x_limit], [0, 1, -y_limit], [0, -1, -y_limit]]
    side_normals = normalize_vectors(np.array(sides))

    def is_in_view(distance: float) -> bool:
        camera = build_camera(distance)
        normals = side_normals @ camera.rotations
        extents = (normals.astype(np.float32) @ points).max(2)
        margins = rotate_vectors(normals, camera.positions) - extents
        return bool(margins.min() >= HULL_TOLERANCE * animation.character.height)

    # This lower bound also applies to spec.distance, so the camera never intersects the character.
    body_points = points if spec.framing == "body" else compute_framed_points(animation)
    body_extent = float(
        ((direction.astype(np.float32) @ body_points).max(1) - pivots @ direction).max()
    )
    lower_bound = max(body_extent + _MIN_BODY_DISTANCE, min_distance)
    if spec.distance is not None:
        return build_camera(max(spec.distance, lower_bound))
    upper_bound = 2 * lower_bound
    while not is_in_view(upper_bound) and upper_bound < _MAX_DISTANCE:
        lower_bound, upper_bound = upper_bound, 2 * upper_bound
    for _ in range(_BISECTION_STEP_COUNT):
        midpoint = (lower_bound + upper_bound) / 2
        if is_in_view(midpoint):
            upper_bound = midpoint
        else:
            lower_bound = midpoint
    return build_camera(upper_bound)


def _generate_shake(
    spec: CameraSpec, frame_count: int, fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return handheld rotations (T, 3, 3) and translations (T, 3): sines with a 1/f^0.8 falloff."""
    if spec.motion != "handheld":
        return np.eye(3), np.zeros(3)
    rng = np.random.default_rng(spec.shake_seed)
    frequencies = np.geomspace(0.3, 5, 8)[:, None] * rng.uniform(0.85, 1.15, (8, 6))  # hertz
    cycles = frequencies * np.arange(frame_count)[:, None, None] / fps + rng.random((8, 6))
    noise = (np.sin(2 * np.pi * cycles) * 0.4 / frequencies**0.8).sum(1)
    rotation_vectors = np.radians(_SHAKE_DEGREES) * noise[:, :3]
    angles = np.linalg.norm(rotation_vectors, axis=1)
    return build_rotation(normalize_vectors(rotation_vectors), angles), _SHAKE_METRES * noise[:, 3:]
