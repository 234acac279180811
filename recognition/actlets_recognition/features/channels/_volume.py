"""A clip's motion volume, shared by the neural actlet, Fisher and appearance channels."""

import numpy as np

from actlets_training.features import motion_volume

from ..clip import Clip

# Part of the feature cache key. Increment it when the same video yields a different volume.
VOLUME_REVISION = 2


def get_motion_volume(clip: Clip) -> np.ndarray:
    """Return the (steps, rows, columns, channels) uint8 volume, computed once per clip."""
    return clip.shared(_compute_clip_volume)


def compute_motion_energy(volume: np.ndarray) -> np.ndarray:
    """Sum the squared motion boundary channels: (steps, rows, columns) float32, always > 0."""
    boundaries = volume[..., motion_volume.BOUNDARY_CHANNELS]
    return np.einsum("...i,...i->...", boundaries, boundaries, dtype=np.float32) + np.float32(1e-3)


def _compute_clip_volume(clip: Clip) -> np.ndarray:
    frames = clip.frames(height=motion_volume.FRAME_HEIGHT, fps=motion_volume.FPS)
    return motion_volume.compute_motion_volume(frames)
