"""The GPU buffers and textures of a surface."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...character.model import Surface, find_boundary_edges
from ...character.skinning import Skin
from ...math.rotations import compute_norms
from . import gl


class GpuMesh:
    """A surface whose static data is on the GPU. Draw it with back-face culling enabled."""

    def __init__(self, surface: Surface):
        self.surface = surface
        self.skin = Skin(surface)
        back_faces = surface.triangles[_find_double_sided_triangles(surface), ::-1]
        self.index_buffer = gl.create_index_buffer(np.vstack([surface.triangles, back_faces]))
        self.static_buffer = gl.create_vertex_buffer(uv=surface.uv, colour=surface.colours)
        self._texture_by_level: dict[int, Any] = {}

    def get_texture(self, pixels_per_metre: float) -> Any:
        """Return the texture, downsampled to about `pixels_per_metre` texels per metre.

        In software OpenGL, one pre-selected level is faster than mipmapping.
        """
        mipmap_level = max(0, round(np.log2(max(self._texels_per_metre / pixels_per_metre, 1))))
        if mipmap_level not in self._texture_by_level:
            pixels = self.surface.texture
            max_side_pixels = max(pixels.shape[:2]) >> mipmap_level
            self._texture_by_level[mipmap_level] = gl.create_texture(pixels, max_side_pixels)
        return self._texture_by_level[mipmap_level]

    @cached_property
    def _texels_per_metre(self) -> float:
        surface = self.surface
        texel_positions = np.pad(surface.uv * surface.texture.shape[1::-1], [(0, 0), (0, 1)])
        texture_area = _compute_area(texel_positions[surface.triangles])
        surface_area = _compute_area(surface.vertices[surface.triangles])
        return float(np.sqrt(texture_area / max(surface_area, 1e-12)))


@lru_cache(maxsize=64)
def get_gpu_mesh(surface: Surface) -> GpuMesh:
    """Return the cached `GpuMesh` of `surface`, uploading it on first use."""
    return GpuMesh(surface)


def _compute_area(corners: np.ndarray) -> float:
    """Return the total area of the triangles with `corners` (F, 3, 3)."""
    edges = np.diff(corners, axis=1)
    return compute_norms(np.cross(edges[:, 0], edges[:, 1])).sum() / 2


def _find_double_sided_triangles(surface: Surface) -> np.ndarray:
    """Return a mask (F,) of the triangles whose back face can be visible.

    With consistent winding, only those near a boundary edge, such as that of a sleeve, qualify.
    """
    if not surface.has_outward_winding:
        return np.ones(len(surface.triangles), bool)
    position_keys = np.round(surface.vertices * 1e4).astype(np.int64) @ [1, 2**20, 2**40]
    welded_triangles = np.unique(position_keys, return_inverse=True)[1][surface.triangles]
    has_boundary_edge = find_boundary_edges(welded_triangles).any(1)
    return np.isin(welded_triangles, welded_triangles[has_boundary_edge]).any(1)
