"""The background image, and its projection into the scene.

The image is projected from the camera's mean position: onto the floor below the horizon, and to
infinity above it. A rotating camera sees no distortion, and a translating one sees floor parallax.
"""

from dataclasses import dataclass

import numpy as np

from ..math.rotations import UP, build_basis, build_rotation, invert_rotations, normalize_vectors
from ..spec import BackgroundSpec
from .camera import Camera

_MAX_PHOTO_SCALE = 1.6  # relative to the camera's view; beyond its edges, a photo is mirrored
_FLOOR_FADE_RANGE = (1.5, 7.0)  # metres beyond the character


@dataclass(frozen=True, eq=False)
class BackgroundImage:
    """The pixels of a background, bottom row first."""

    pixels: np.ndarray  # (H, W, 4) uint8 sRGB; for a video, its first frame
    radiance: np.ndarray  # (h, w, 3) linear and downsampled, for the lighting
    is_panorama: bool
    frame_paths: tuple[str, ...] = ()  # for a video, one file per frame


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A background image with its projection, and an optional floor texture."""

    image: BackgroundImage
    centre: np.ndarray  # (3,) the centre of projection
    # (3, 3) from world directions to panorama directions, or to a photo's homogeneous (u, v, 1).
    projector: np.ndarray
    floor: np.ndarray | None  # (H, W, 4) a tileable texture
    floor_size: float  # metres per tile
    floor_fade: tuple[float, float]  # metres from `centre`, between which `floor` fades out

    @property
    def texels_per_radian(self) -> float:
        """The angular resolution of the image, comparable with a focal length in pixels."""
        width = self.image.pixels.shape[1]
        if self.image.is_panorama:
            return width / (2 * np.pi)
        return width * float(np.linalg.norm(self.projector[0] - self.projector[2] / 2))

    def get_frame_path(self, frame: int) -> str:
        """Return the video frame's file. Playback reverses at each end, so that there is no cut."""
        last_frame = len(self.image.frame_paths) - 1
        return self.image.frame_paths[last_frame - abs(frame % max(2 * last_frame, 1) - last_frame)]


def plan_backdrop(
    spec: BackgroundSpec,
    image: BackgroundImage,
    floor: np.ndarray | None,
    camera: Camera,
    body_points: np.ndarray,
) -> Backdrop:
    """Project `image` from `camera`. `floor` (H, W, 4) fades out beyond `body_points` (T, N, 3)."""
    centre = camera.positions.mean(0)
    if image.is_panorama:
        projector = build_rotation(UP, -np.radians(spec.heading))
    else:
        projector = _fit_photo_projector(camera, image.pixels.shape[1] / image.pixels.shape[0])
    max_distance = float(np.linalg.norm((body_points - centre)[..., :2], axis=-1).max())
    floor_fade = (max_distance + _FLOOR_FADE_RANGE[0], max_distance + _FLOOR_FADE_RANGE[1])
    return Backdrop(image, centre, projector, floor, spec.floor_size, floor_fade)


def _fit_photo_projector(camera: Camera, aspect_ratio: float) -> np.ndarray:
    """Centre the photo on the mean view direction, at the minimum size that covers every frame."""
    forward = normalize_vectors(camera.rotations[:, 2].mean(0))
    forward, right, down = build_basis(forward, np.cross(forward, UP)).T
    half_view = np.array([camera.width, camera.height]) / (2 * camera.K[0, 0])
    corners = np.array([[x * half_view[0], y * half_view[1], 1] for x in (-1, 1) for y in (-1, 1)])
    rays = corners @ camera.rotations @ invert_rotations(np.array([right, down, forward]))
    half_extent = np.abs(rays[..., :2] / np.maximum(rays[..., 2:], 0.1)).max((0, 1))
    half_width, half_height = np.minimum(half_extent, _MAX_PHOTO_SCALE * half_view)
    half_width = max(half_width, half_height * aspect_ratio)
    scale = 1 / (2 * half_width)
    u_row, v_row = right * scale + forward / 2, -down * scale * aspect_ratio + forward / 2
    return np.array([u_row, v_row, forward])


def to_linear(srgb: np.ndarray) -> np.ndarray:
    """Convert `srgb` values of any shape, in [0, 1], to linear values."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """Clamp `linear` values of any shape to [0, 1], and convert them to sRGB."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
