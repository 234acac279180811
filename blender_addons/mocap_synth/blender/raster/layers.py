"""Off-screen layers, which are drawn at their own resolution and composited over the frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import gpu
import numpy as np

from ..clipping import NEAR_CLIP_METRES
from . import gl

_FULL_RECTANGLE = np.array([0.0, 0.0, 1.0, 1.0])  # left, top, right, bottom, from 0 to 1
_REALLOCATION_MARGIN_PIXELS = 64


class Layer:
    """An image of `size_pixels` (width, height) that stores only its content's bounding box."""

    def __init__(self, size_pixels: tuple[int, int], *texture_formats: str):
        self._size_pixels, self._texture_formats = np.array(size_pixels), texture_formats
        self._target = gl.RenderTarget((1, 1), *texture_formats, has_depth=True)
        # (x, y) in pixels of the layer.
        self._box_min = self._box_max = self._target_origin = np.zeros(2, int)

    @contextmanager
    def bind(self, points: np.ndarray, world_to_clip: np.ndarray) -> Iterator[None]:
        """Clear and bind the layer, for geometry within the convex hull of `points` (3, N)."""
        # The transparent padding keeps bilinear filtering correct at the edges.
        uv_corners = _project_bounds(points, world_to_clip).reshape(2, 2)
        corners = uv_corners * self._size_pixels + [[-2], [3]]
        self._box_min, self._box_max = np.clip(corners, 0, self._size_pixels).astype(int)
        box_size = self._box_max - self._box_min
        if (box_size > self._target.size_pixels).any():
            target_size = np.maximum(
                box_size + _REALLOCATION_MARGIN_PIXELS, self._target.size_pixels
            )
            width, height = np.minimum(target_size, self._size_pixels).tolist()
            self._target = gl.RenderTarget((width, height), *self._texture_formats, has_depth=True)
        self._target_origin = np.minimum(
            self._box_min, self._size_pixels - self._target.size_pixels
        )
        with self._target.bind():
            gpu.state.viewport_set(*(-self._target_origin).tolist(), *self._size_pixels.tolist())
            yield

    @property
    def region(self) -> tuple[slice, slice]:
        """The rows and columns of the bounding box."""
        return np.s_[self._box_min[1] : self._box_max[1], self._box_min[0] : self._box_max[0]]

    def read_region(self, slot: int) -> np.ndarray:
        """Read `region` of the texture `slot` as (H, W, 4) float32. The layer must be bound."""
        offset, box_size = self._box_min - self._target_origin, self._box_max - self._box_min
        return self._target.read_pixels(np.float32, slot, (*offset.tolist(), *box_size.tolist()))

    def composite_region(self, tint: np.ndarray | None = None) -> None:
        """Blend `region`, multiplied by the RGBA `tint` (4,), over the bound render target."""
        homography = np.diag([*self._size_pixels / self._target.size_pixels, 1, 1])
        homography[:2, 2] = -self._target_origin / self._target.size_pixels
        rectangle = (np.array([self._box_min, self._box_max]) / self._size_pixels).ravel()
        gpu.state.blend_set("ALPHA_PREMULT")
        composite_texture(self._target.textures[0], homography, rectangle, tint)


def composite_texture(
    texture: Any,
    homography: np.ndarray,
    rectangle: np.ndarray = _FULL_RECTANGLE,
    tint: np.ndarray | None = None,
) -> None:
    """Draw `texture`, multiplied by the RGBA `tint` (4,), into `rectangle` of the bound target.

    `homography`, padded to (4, 4), maps the target's UV coordinates to the texture's.
    """
    inputs = {"source_texture": texture, "homography": homography, "rectangle": rectangle}
    if tint is not None:
        inputs["tint"] = tint
    _compile_program(tint is not None).draw_triangles(*gl.get_unit_quad(), **inputs)


def _project_bounds(points: np.ndarray, world_to_clip: np.ndarray) -> np.ndarray:
    """Return the rectangle (4,), in UV coordinates, that bounds the projected `points` (3, N)."""
    matrix = world_to_clip.astype(np.float32)
    clip_points = matrix[:, :3] @ points + matrix[:, 3:]
    if clip_points[3].min() < NEAR_CLIP_METRES:
        return _FULL_RECTANGLE
    ndc_points = clip_points[:2] / clip_points[3]
    return np.concatenate([ndc_points.min(1), ndc_points.max(1)]) / 2 + 0.5


@cache
def _compile_program(has_tint: bool) -> gl.ShaderProgram:
    return gl.ShaderProgram(
        "composite",
        attributes={"corner": "vec2"},
        uniforms={"homography": "mat4", "rectangle": "vec4", "tint": "vec4"},
        varyings={"source_uvw": "vec3"},
        samplers=("source_texture",),
        defines=("HAS_TINT",) if has_tint else (),
        is_screen_space=True,
    )
