"""Conversions between image files, Blender images and arrays. Arrays have the bottom row first."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..scene.backdrop import to_srgb

MAX_PIXEL_COUNT = 16384 * 8192
MAX_TEXTURE_SIDE_PIXELS = 2048


def load_pixels(path: Path, max_side_pixels: int) -> tuple[np.ndarray, bool]:
    """Load the image file `path`. The result and the errors are those of `read_pixels`."""
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError as error:
        raise ValueError("cannot be opened as an image") from error
    try:
        return read_pixels(image, max_side_pixels)
    finally:
        bpy.data.images.remove(image)


def read_pixels(image: Any, max_side_pixels: int) -> tuple[np.ndarray, bool]:
    """Return the (H, W, 4) float32 pixels of `image`, and whether they are linear rather than sRGB.

    H and W are at most `max_side_pixels`. Raises ValueError if `image` is unreadable or too large.
    """
    width, height = image.size
    if not width:
        raise ValueError("cannot be read as an image")
    if width * height > MAX_PIXEL_COUNT:
        raise ValueError(f"{width}x{height} exceeds the limit of 16384x8192 pixels")
    buffer = np.empty(width * height * image.channels, np.float32)
    image.pixels.foreach_get(buffer)
    pixels = buffer.reshape(height, width, image.channels)
    if image.channels != 4:
        alpha = np.ones_like(pixels[..., 0])
        pixels = np.dstack([np.broadcast_to(pixels, (height, width, 3)), alpha])
    return downsample_pixels(pixels, max_side_pixels), bool(image.is_float)


def downsample_pixels(pixels: np.ndarray, max_side_pixels: int) -> np.ndarray:
    """Box-filter `pixels` (H, W, C) by the least integer factor for H, W <= `max_side_pixels`."""
    factor = -(-max(pixels.shape[:2]) // max_side_pixels)
    if factor == 1:
        return pixels
    for _ in range(2):
        sums = pixels[::factor].astype(np.float32, order="C")
        row_counts = np.ones((len(sums), 1, 1), np.float32)
        for offset in range(1, factor):
            rows = pixels[offset::factor]
            sums[: len(rows)] += rows
            row_counts[: len(rows)] += 1
        pixels = (sums / row_counts).swapaxes(0, 1)
    return np.ascontiguousarray(pixels)


def to_srgb_uint8(pixels: np.ndarray, is_linear: bool) -> np.ndarray:
    """Quantize float `pixels` (H, W, 4), in the range 0 to 1, to uint8 sRGB."""
    if is_linear:
        pixels = np.dstack([to_srgb(pixels[..., :3]), np.clip(pixels[..., 3], 0, 1)])
    return (pixels * np.float32(255) + np.float32(0.5)).astype(np.uint8)


def create_image(name: str, pixels: np.ndarray, colour_space: str) -> Any:
    """Create a Blender image from uint8 `pixels` (H, W, 4). The caller must remove it."""
    image = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0], alpha=True)
    image.colorspace_settings.name = colour_space
    image.alpha_mode = "CHANNEL_PACKED"
    image.pixels.foreach_set(pixels.ravel() * np.float32(1 / 255))
    return image
