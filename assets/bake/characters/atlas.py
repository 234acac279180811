"""Recolours each part's texture and packs the textures into an atlas."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageColor
from scipy.ndimage import distance_transform_edt

from .mesh import Mesh

ATLAS_PIXELS = 1024
_MARGIN_PIXELS = 8
# Left, top, width and height in the atlas.
_TILE_BOXES = {
    "skin": (0, 0, 512, 512),
    "upper": (512, 0, 512, 512),
    "lower": (0, 512, 512, 512),
    "hair": (512, 512, 512, 320),
    "shoes": (512, 832, 256, 192),
    "eyes": (768, 832, 128, 192),
    "brows": (896, 832, 128, 192),
}
# Thin strands would fall below the alpha threshold once the atlas is scaled down.
_ALPHA_GAIN = {"hair": 1.4, "brows": 2.2}
# Left, top, right and bottom, as fractions of the source texture.
_LOGO_BOXES = {
    "female_casualsuit01_diffuse": [(0.71, 0.15, 0.875, 0.31)],
    "female_casualsuit02_diffuse": [(0.71, 0.15, 0.875, 0.31)],
    "male_casualsuit02_diffuse": [(0.49, 0.10, 0.63, 0.24)],
    "male_casualsuit04_diffuse": [(0.49, 0.10, 0.63, 0.24)],
    "shoes05_diffuse": [(0.46, 0.52, 0.53, 0.57)],
    "shoes06_diffuse": [(0.46, 0.81, 0.55, 0.86)],
}


@dataclass(frozen=True)
class TextureSpec:
    texture_path: Path
    occlusion_path: Path | None = None
    colour: str | None = None
    contrast: float = 1.0


def to_atlas_uv(part: str, uv: np.ndarray) -> np.ndarray:
    """Map a part's (N, 2) texture coordinates into the atlas. Both have v = 0 at the bottom."""
    left, top, width, height = _get_inner_box(part)
    return (uv.clip(0, 1) * (width, height) + (left, ATLAS_PIXELS - top - height)) / ATLAS_PIXELS


def build_atlas(meshes: dict[str, Mesh], texture_specs: dict[str, TextureSpec]) -> Image.Image:
    atlas = np.empty((ATLAS_PIXELS, ATLAS_PIXELS, 4))
    for part, (left, top, width, height) in _TILE_BOXES.items():
        texture = _prepare_texture(part, texture_specs[part], meshes[part])
        tile = cv2.resize(texture, _get_inner_box(part)[2:], interpolation=cv2.INTER_AREA)
        padding = ((_MARGIN_PIXELS, _MARGIN_PIXELS), (_MARGIN_PIXELS, _MARGIN_PIXELS), (0, 0))
        atlas[top : top + height, left : left + width] = np.pad(tile, padding, mode="edge")
    return Image.fromarray(np.rint(atlas.clip(0, 1) * 255).astype(np.uint8))


def _get_inner_box(part: str) -> tuple[int, int, int, int]:
    left, top, width, height = _TILE_BOXES[part]
    return (
        left + _MARGIN_PIXELS,
        top + _MARGIN_PIXELS,
        width - 2 * _MARGIN_PIXELS,
        height - 2 * _MARGIN_PIXELS,
    )


def _prepare_texture(part: str, spec: TextureSpec, mesh: Mesh) -> np.ndarray:
    pixels = np.array(Image.open(spec.texture_path).convert("RGBA"))
    side_pixels = len(pixels)
    rgb_image = _inpaint_logos(pixels[..., :3], spec.texture_path.stem) / 255
    island_mask = _rasterize_uv_islands(mesh, side_pixels)
    if part in _ALPHA_GAIN:
        alpha = _fill_from_nearest(
            (pixels[..., 3] / 255 * _ALPHA_GAIN[part]).clip(0, 1), island_mask
        )
        opaque_mask = island_mask & (alpha > 0.7)
    else:
        alpha = np.ones((side_pixels, side_pixels))
        # An island's outermost texels are mixed with the source's background.
        opaque_mask = cv2.erode(island_mask.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    if spec.colour:
        rgb_image = _recolour(rgb_image, opaque_mask, spec.colour, spec.contrast)
    if spec.occlusion_path:
        occlusion = np.array(
            Image.open(spec.occlusion_path).convert("L").resize((side_pixels, side_pixels))
        )
        # Attenuated, because it was baked in the rest pose, and raised arms expose the armpits.
        rgb_image *= (
            0.7
            + 0.3 * (occlusion / np.percentile(occlusion[opaque_mask], 80)).clip(0, 1)[..., None]
        )
    return np.dstack([_fill_from_nearest(rgb_image, opaque_mask), alpha])


def _inpaint_logos(rgb_image: np.ndarray, texture_name: str) -> np.ndarray:
    mask = np.zeros(rgb_image.shape[:2], np.uint8)
    for box in _LOGO_BOXES.get(texture_name, []):
        left, top, right, bottom = (round(edge * len(mask)) for edge in box)
        mask[top:bottom, left:right] = 1
    return cv2.inpaint(np.ascontiguousarray(rgb_image), mask, 5, cv2.INPAINT_TELEA)


def _rasterize_uv_islands(mesh: Mesh, side_pixels: int) -> np.ndarray:
    mask = np.zeros((side_pixels, side_pixels), np.uint8)
    for corners in np.rint((mesh.uv * (1, -1) + (0, 1)) * side_pixels - 0.5).astype(np.int32):
        cv2.fillConvexPoly(mask, corners, (1,))
    return mask > 0


def _recolour(
    rgb_image: np.ndarray, opaque_mask: np.ndarray, target_colour: str, contrast: float
) -> np.ndarray:
    """Map the median brightness to `target_colour`, and the extremes to black and white."""
    brightness = rgb_image.mean(axis=2, keepdims=True)
    median_brightness = max(float(np.median(brightness[opaque_mask])), 0.05)
    darkening = (1 - brightness / median_brightness).clip(0) * contrast
    lightening = ((brightness - median_brightness) / (1.01 - median_brightness)).clip(0) * contrast
    target_rgb = np.array(ImageColor.getrgb(target_colour)) / 255
    return target_rgb * (1 - darkening) + (1 - target_rgb) * lightening


def _fill_from_nearest(image: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    """Copy the nearest valid texel into each invalid one, so that mipmaps have no fringes."""
    rows, columns = distance_transform_edt(~valid_mask, return_distances=False, return_indices=True)
    return image[rows, columns]
