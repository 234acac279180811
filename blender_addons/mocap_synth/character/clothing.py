"""Recolouring of a character's garments."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from .model import Surface


def recolour_garments(
    surfaces: tuple[Surface, ...], colours: list[list[float]]
) -> tuple[Surface, ...]:
    """Tint the upper and lower garments with sRGB `colours` (2, 3), keeping the texture detail."""
    output_surfaces = []
    for surface in surfaces:
        if not surface.garment.any():
            output_surfaces.append(surface)
            continue
        other_surface, garments = _split_garments(surface)
        tints = np.array([[1, 1, 1], *colours], np.float32)[garments.garment]
        output_surfaces += [other_surface, replace(garments, colours=tints * garments.colours)]
    return tuple(surface for surface in output_surfaces if len(surface.triangles))


@lru_cache(maxsize=64)
def _split_garments(surface: Surface) -> tuple[Surface, Surface]:
    """Return the non-garment triangles, and the garments in greyscale with a mean value of 1."""
    is_garment = surface.garment[surface.triangles[:, 0]] > 0
    other_surface, garments = (
        surface.select_triangles(~is_garment),
        surface.select_triangles(is_garment),
    )
    greyscale_texture = surface.texture.copy()
    greyscale_texture[..., :3] = (
        64 + (surface.texture[..., :3] >> 2).sum(-1, dtype=np.uint8)[..., None]
    )
    rows, columns = (
        ((garments.uv[:, ::-1] % 1) * (np.array(greyscale_texture.shape[:2]) - 1)).astype(int).T
    )
    grey_sums = np.bincount(garments.garment, greyscale_texture[rows, columns, 0] / 255)
    gains = np.bincount(garments.garment) / np.maximum(grey_sums, 1e-6)
    vertex_gains = np.repeat(gains[garments.garment, None], 3, axis=1).astype(np.float32)
    return other_surface, replace(garments, texture=greyscale_texture, colours=vertex_gains)
