"""The raster engine, which draws a shot directly with Blender's gpu module."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ...scene.background_cache import BackgroundCache, plan_background_caches
from ...scene.shot import Shot
from . import gl
from .backdrop import BackdropRenderer
from .layers import Layer
from .mesh import GpuMesh, get_gpu_mesh
from .view import View, compute_views

_MIN_SHADOW_LAYER_HEIGHT = 120  # pixels; upsampling this small layer softens the shadow
_MOTION_BLUR_SAMPLE_COUNT = 7


def rasterize_shot(shot: Shot, texture_cache: gl.TextureCache) -> Iterator[np.ndarray]:
    """Yield each frame of `shot` as (H, W, 4) uint8 sRGB, top row first."""
    renderer = _ShotRenderer(shot, texture_cache)
    sample_count = _MOTION_BLUR_SAMPLE_COUNT if shot.spec.shutter else 1
    # The exposure is centred on the frame time, which the tracks describe.
    time_offsets = ((np.arange(sample_count) + 0.5) / sample_count - 0.5) * shot.spec.shutter
    sample_times = (np.arange(len(shot))[:, None] + time_offsets).ravel()
    camera = shot.camera.interpolate_frames(sample_times)
    is_video = bool(shot.backdrop.image.frame_paths)
    background_caches = [None] * len(sample_times) if is_video else plan_background_caches(camera)
    poses = shot.animation.iterate_poses(sample_times)
    samples = zip(poses, compute_views(camera), background_caches, strict=True)
    for frame_index in range(len(shot)):
        renderer.backdrop.load_video_frame(frame_index)
        yield _average_images([renderer.render_sample(*next(samples)) for _ in range(sample_count)])


def _average_images(images: list[np.ndarray]) -> np.ndarray:
    """Return the rounded mean of the uint8 `images`."""
    if len(images) == 1:
        return images[0]
    sums = np.sum(images, axis=0, dtype=np.uint16)
    return ((sums + len(images) // 2) // len(images)).astype(np.uint8)


class _ShotRenderer:
    """Composites a shadow layer and a 2x supersampled foreground layer over the backdrop."""

    def __init__(self, shot: Shot, texture_cache: gl.TextureCache):
        width, height = shot.spec.width, shot.spec.height
        self._lighting = lighting = shot.lighting
        shadow_opacity = 1 - (lighting.sky / lighting.floor_irradiance).mean() ** 0.9
        self._shadow_colour = np.array([0, 0, 0, shadow_opacity])
        shadow_height = max(_MIN_SHADOW_LAYER_HEIGHT, height // 3)
        shadow_width = max(1, shadow_height * width // height)
        self._shadow_layer = Layer((shadow_width, shadow_height), "RGBA8")
        self._foreground_layer = Layer((2 * width, 2 * height), "RGBA8")
        self._output_target = gl.RenderTarget((width, height), "RGBA8")
        occluder_meshes = [GpuMesh(shot.occluders)] if shot.occluders else []
        self._meshes = [*map(get_gpu_mesh, shot.surfaces), *occluder_meshes]
        self._textures = [mesh.get_texture(2 * shot.pixels_per_metre) for mesh in self._meshes]
        self._shadow_casters = [get_gpu_mesh(shot.character.shadow_proxy), *occluder_meshes]
        self.backdrop = BackdropRenderer(shot, texture_cache)

    def render_sample(
        self, pose: np.ndarray, view: View, background_cache: BackgroundCache | None
    ) -> np.ndarray:
        """Render the dual quaternions `pose` (8, B) from `view`, as (H, W, 4) uint8 sRGB."""
        self.backdrop.update_cache(background_cache, view)
        self._draw_shadow(pose, view)
        self._draw_foreground(pose, view)
        with self._output_target.bind(clear_colour=False):
            self.backdrop.draw_view(view)
            self._shadow_layer.composite_region(self._shadow_colour)
            self._foreground_layer.composite_region()
            return self._output_target.read_pixels()

    def _draw_shadow(self, pose: np.ndarray, view: View) -> None:
        sun_direction = self._lighting.sun_direction
        mesh_positions = [mesh.skin.compute_positions(pose) for mesh in self._shadow_casters]
        points = np.hstack(mesh_positions)
        floor_points = points - np.outer(sun_direction / sun_direction[2], np.maximum(points[2], 0))
        floor_points[2] = 0
        with self._shadow_layer.bind(floor_points, view.world_to_clip):
            for mesh, positions in zip(self._shadow_casters, mesh_positions, strict=True):
                _compile_shadow_program().draw_triangles(
                    [gl.create_vertex_buffer(position=positions.T)],
                    mesh.index_buffer,
                    world_to_clip=view.world_to_clip,
                    sun_direction=sun_direction,
                )

    def _draw_foreground(self, pose: np.ndarray, view: View) -> None:
        lighting = self._lighting
        skinned_vertices = [mesh.skin.compute_positions_and_normals(pose) for mesh in self._meshes]
        points = np.hstack([positions for positions, _ in skinned_vertices])
        with self._foreground_layer.bind(points, view.world_to_clip):
            for mesh, texture, (positions, normals) in zip(
                self._meshes, self._textures, skinned_vertices, strict=True
            ):
                dynamic_buffer = gl.create_vertex_buffer(position=positions.T, normal=normals.T)
                _compile_surface_program().draw_triangles(
                    [dynamic_buffer, mesh.static_buffer],
                    mesh.index_buffer,
                    albedo_texture=texture,
                    world_to_clip=view.world_to_clip,
                    sun_direction=lighting.sun_direction,
                    sun_colour=lighting.sun,
                    sky_colour=lighting.sky,
                    ground_colour=lighting.ground,
                )


@cache
def _compile_surface_program() -> gl.ShaderProgram:
    return gl.ShaderProgram(
        "surface",
        attributes={"position": "vec3", "normal": "vec3", "uv": "vec2", "colour": "vec3"},
        uniforms={
            "world_to_clip": "mat4",
            "sun_direction": "vec3",
            "sun_colour": "vec3",
            "sky_colour": "vec3",
            "ground_colour": "vec3",
        },
        varyings={"texture_uv": "vec2", "colour_and_height": "vec4"},
        samplers=("albedo_texture",),
    )


@cache
def _compile_shadow_program() -> gl.ShaderProgram:
    return gl.ShaderProgram(
        "shadow",
        attributes={"position": "vec3"},
        uniforms={"world_to_clip": "mat4", "sun_direction": "vec3"},
        varyings={"opacity": "float"},
    )
