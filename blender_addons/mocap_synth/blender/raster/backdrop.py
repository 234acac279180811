"""Draws the backdrop in horizontal bands, so that each band samples only its visible textures."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from ...scene.backdrop import BackgroundImage
from ...scene.background_cache import BackgroundCache
from ...scene.shot import Shot
from ..importers.backgrounds import load_texture
from . import gl
from .layers import composite_texture
from .view import View

# The default mipmap level blurs a floor at grazing angles.
_FLOOR_MIPMAP_BIAS = -1
# A bias of 1 would cancel the cache's 2x resolution; 0.7 compensates for its resampling.
_CACHE_MIPMAP_BIAS = 0.7
# A grid of homogeneous image coordinates (41, 5, 3), for locating the bands.
_SAMPLE_ROWS = np.linspace(0, 1, 41)
_SAMPLE_POINTS = np.stack(
    np.broadcast_arrays(np.linspace(0, 1, 5), _SAMPLE_ROWS[:, None], 1), axis=-1
)


class BackdropRenderer:
    """Draws the background image and the floor of one shot."""

    def __init__(self, shot: Shot, texture_cache: gl.TextureCache):
        self._backdrop = backdrop = shot.backdrop
        self._cache: BackgroundCache | None = None
        # An image with a much higher angular resolution than the camera would alias.
        oversampling = backdrop.texels_per_radian / shot.camera.K[0, 0]
        self._max_side_pixels = max(backdrop.image.pixels.shape[:2]) // max(1, round(oversampling))
        self._common_inputs = {
            "centre": backdrop.centre,
            "gain": shot.lighting.backdrop_gain ** (1 / 2.2),
        }
        self._background_inputs = {
            "background_texture": _get_background_texture(backdrop.image, self._max_side_pixels),
            "projector": gl.pad_to_mat4(backdrop.projector),
        }
        self._floor_texture = (
            None if backdrop.floor is None else texture_cache.get_texture(backdrop.floor)
        )

    def load_video_frame(self, frame_index: int) -> None:
        """Upload the background for `frame_index`, if the background is a video."""
        if self._backdrop.image.frame_paths:
            pixels = load_texture(self._backdrop.get_frame_path(frame_index))
            texture = gl.create_texture(pixels, self._max_side_pixels)
            self._background_inputs["background_texture"] = texture

    def update_cache(self, background_cache: BackgroundCache | None, view: View) -> None:
        """Select the cache for `draw_view`, and render it if it is new. No target may be bound."""
        if background_cache and background_cache is not self._cache:
            uv_to_ray = background_cache.uv_to_ray
            self._cache_target = gl.RenderTarget(background_cache.size, "RGBA8")
            self._ray_to_cache_uv = gl.pad_to_mat4(np.linalg.inv(uv_to_ray))
            mipmap_bias = _FLOOR_MIPMAP_BIAS + _CACHE_MIPMAP_BIAS
            with self._cache_target.bind(clear_colour=False):
                self._draw_bands(view.position, gl.pad_to_mat4(uv_to_ray), mipmap_bias)
        self._cache = background_cache

    def draw_view(self, view: View) -> None:
        """Fill the bound render target with the backdrop as seen from `view`."""
        if self._cache:
            homography = self._ray_to_cache_uv @ view.uv_to_ray
            composite_texture(self._cache_target.textures[0], homography)
        else:
            self._draw_bands(view.position, view.uv_to_ray, _FLOOR_MIPMAP_BIAS)

    def _draw_bands(
        self, camera_position: np.ndarray, uv_to_ray: np.ndarray, mipmap_bias: float
    ) -> None:
        backdrop = self._backdrop
        blend_top, blend_bottom = (
            self._find_blend_rows(camera_position, uv_to_ray) if self._floor_texture else (1, 1)
        )
        floor_inputs = {
            "floor_texture": self._floor_texture,
            "floor_parameters": (backdrop.floor_size, *backdrop.floor_fade, mipmap_bias),
        }
        for top, bottom, inputs in (
            (0, blend_top, self._background_inputs),
            (blend_top, blend_bottom, self._background_inputs | floor_inputs),
            (blend_bottom, 1, floor_inputs),
        ):
            if top < bottom:
                sampler_names = tuple(name for name in inputs if name.endswith("_texture"))
                _compile_program(backdrop.image.is_panorama, sampler_names).draw_triangles(
                    *gl.get_unit_quad(),
                    row_range=(top, bottom),
                    camera_position=camera_position,
                    uv_to_ray=uv_to_ray,
                    **self._common_inputs | inputs,
                )

    def _find_blend_rows(
        self, camera_position: np.ndarray, uv_to_ray: np.ndarray
    ) -> tuple[float, float]:
        """Return the row range, 0 to 1 from the top, that blends the floor and the background."""
        rays = _SAMPLE_POINTS @ uv_to_ray[:3, :3].T
        points = camera_position + rays * (camera_position[2] / np.maximum(-rays[..., 2:], 1e-5))
        distances = np.linalg.norm((points - self._backdrop.centre)[..., :2], axis=-1)
        fade_start, fade_end = self._backdrop.floor_fade
        row_count = len(_SAMPLE_ROWS)
        first_row = int(np.flatnonzero(distances.min(1) < fade_end).min(initial=row_count)) - 1
        last_row = int(np.flatnonzero(distances.max(1) > fade_start).max(initial=-1)) + 1
        return _SAMPLE_ROWS[max(first_row, 0)], _SAMPLE_ROWS[min(last_row, row_count - 1)]


@lru_cache(maxsize=8)
def _get_background_texture(image: BackgroundImage, max_side_pixels: int) -> Any:
    return gl.create_texture(image.pixels, max_side_pixels)


@cache
def _compile_program(is_panorama: bool, sampler_names: tuple[str, ...]) -> gl.ShaderProgram:
    sampler_defines = tuple(f"HAS_{name.upper()}" for name in sampler_names)
    return gl.ShaderProgram(
        "backdrop",
        attributes={"corner": "vec2"},
        uniforms={
            "uv_to_ray": "mat4",
            "projector": "mat4",
            "camera_position": "vec3",
            "centre": "vec3",
            "gain": "vec3",
            "floor_parameters": "vec4",
            "row_range": "vec2",
        },
        varyings={"ray": "vec3"},
        samplers=sampler_names,
        defines=("IS_PANORAMA", *sampler_defines) if is_panorama else sampler_defines,
        is_screen_space=True,
    )
