"""Loads backgrounds (panoramas, photos and video frames) and floor textures."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from ...errors import BackgroundError
from ...scene.backdrop import BackgroundImage, to_linear
from ...scene.lighting import LUMA
from ..images import MAX_TEXTURE_SIDE_PIXELS, downsample_pixels, load_pixels, to_srgb_uint8
from .exif import apply_orientation, read_orientation

_MAX_PANORAMA_SIDE_PIXELS = 4096
# Blender converts a 16-bit photo to linear values, which can exceed 1 by a rounding error.
_MAX_PHOTO_VALUE = 1.001
# Tone mapping, in linear luminance.
_MIDDLE_GREY = 0.2
_LOCAL_ATTENUATION_THRESHOLD = 0.9
_HIGHLIGHT_ROLLOFF_THRESHOLD = 0.3


@lru_cache(maxsize=8)
def load_background_image(
    path: str, exposure: float | None, is_photo: bool = False
) -> BackgroundImage:
    """Load an image file, or a directory of video frames.

    A 2:1 image file is a panorama, unless `is_photo`. `exposure` is the gain of a
    high-dynamic-range image; None estimates it.
    """
    is_video = Path(path).is_dir()
    frame_paths = tuple(map(str, sorted(Path(path).glob("[!.]*")))) if is_video else ()
    pixels, is_linear = _load_image_file(
        frame_paths[0] if frame_paths else path, _MAX_PANORAMA_SIDE_PIXELS
    )
    pixels = apply_orientation(pixels, 1 if is_video else read_orientation(Path(path)))
    is_panorama = not (is_video or is_photo) and abs(pixels.shape[1] / pixels.shape[0] - 2) < 0.01
    if not is_panorama:
        pixels = downsample_pixels(pixels, MAX_TEXTURE_SIDE_PIXELS)
    pixels = np.nan_to_num(pixels).clip(0, 1e5)
    radiance = downsample_pixels(pixels[..., :3], 64)
    if not is_linear:
        radiance = to_linear(radiance)
    elif pixels.max() > _MAX_PHOTO_VALUE or exposure:
        pixels[..., :3] = _apply_tone_map(pixels[..., :3], exposure or _estimate_exposure(radiance))
    return BackgroundImage(to_srgb_uint8(pixels, is_linear), radiance, is_panorama, frame_paths)


@lru_cache(maxsize=8)
def load_texture(path: str) -> np.ndarray:
    """Load the image file `path` as (H, W, 4) uint8 sRGB, bottom row first."""
    return to_srgb_uint8(*_load_image_file(path, MAX_TEXTURE_SIDE_PIXELS))


def _load_image_file(path: str, max_side_pixels: int) -> tuple[np.ndarray, bool]:
    try:
        return load_pixels(Path(path), max_side_pixels)
    except ValueError as error:
        raise BackgroundError(f"{path}: {error}") from error


def _apply_tone_map(radiance: np.ndarray, exposure: float) -> np.ndarray:
    """Compress linear `radiance` (H, W, 3) into the range 0 to 1."""
    colours = radiance * np.float32(exposure)
    colours *= _compute_local_gains(downsample_pixels(colours, 24), colours.shape[:2])
    excess = np.maximum(colours - _HIGHLIGHT_ROLLOFF_THRESHOLD, 0)
    return colours - excess * excess / (excess + 1 - _HIGHLIGHT_ROLLOFF_THRESHOLD)


def _compute_local_gains(coarse_colours: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Compute gains (*shape, 1) that attenuate large bright regions, as auto-exposure would."""
    gains = 1 / np.maximum(coarse_colours @ LUMA / _LOCAL_ATTENUATION_THRESHOLD, 1) ** 0.8
    for axis, pixel_count in enumerate(shape):
        cell_count = gains.shape[axis]
        offsets = (
            (np.arange(pixel_count)[:, None] + 0.5) * cell_count / pixel_count
            - np.arange(cell_count)
            - 0.5
        )
        if axis == 1:  # a panorama wraps horizontally
            offsets = (offsets + cell_count / 2) % cell_count - cell_count / 2
        weights = np.exp(-(offsets**2))
        weights /= weights.sum(1, keepdims=True)
        gains = np.moveaxis(np.tensordot(weights, gains, (1, axis)), 0, axis)
    return gains[..., None].astype(np.float32)


def _estimate_exposure(radiance: np.ndarray) -> float:
    """Return the gain that maps the horizon rows, which are in view, to middle grey."""
    horizon_rows = radiance[len(radiance) // 4 : len(radiance) * 2 // 3 + 1]
    return _MIDDLE_GREY / float(np.exp(np.log(horizon_rows @ LUMA + 1e-6).mean()))
