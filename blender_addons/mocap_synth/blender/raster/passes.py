"""Renders the ground-truth passes. They depend only on geometry, so all engines use this code."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from ...character.model import Character, Surface
from ...scene.ground import GroundPasses
from ...scene.shot import Shot
from . import gl
from .layers import Layer
from .mesh import GpuMesh
from .view import compute_views

_GEOMETRY_SLOT = 0  # depth, flow x, flow y, part index
_NORMAL_SLOT = 1


def render_passes(shot: Shot) -> Iterator[dict[str, np.ndarray]]:
    """Yield the arrays of `shot.spec.passes` for each frame, by name.

    `mask` (bool), `parts` (uint8) and `depth` (metres) are (H, W). `normal` is (H, W, 3), in camera
    space. `flow` is (H, W, 2), in pixels to the next frame, and is zero in the last frame.
    """
    image_size = (shot.spec.width, shot.spec.height)
    layer, half_image_size = Layer(image_size, "RGBA32F", "RGBA32F"), np.array(image_size) / 2
    labelled_meshes = [_get_labelled_mesh(surface, shot.character) for surface in shot.surfaces]
    if shot.occluders:
        labelled_meshes.append(_get_labelled_mesh(shot.occluders, None))
    frame_indices = np.arange(len(shot) + 1)
    skinned_frames = (
        [mesh.skin.compute_positions_and_normals(pose) for mesh, _ in labelled_meshes]
        for pose in shot.animation.iterate_poses(frame_indices)
    )
    camera = shot.camera.interpolate_frames(frame_indices)
    frame_pairs = zip(pairwise(skinned_frames), pairwise(compute_views(camera)), strict=True)
    for frame_index, ((vertices, next_vertices), (view, next_view)) in enumerate(frame_pairs):
        with layer.bind(np.hstack([positions for positions, _ in vertices]), view.world_to_clip):
            for (mesh, part_buffer), (positions, normals), (next_positions, _) in zip(
                labelled_meshes, vertices, next_vertices, strict=True
            ):
                dynamic_buffer = gl.create_vertex_buffer(
                    position=positions.T, normal=normals.T, next_position=next_positions.T
                )
                _compile_program().draw_triangles(
                    [dynamic_buffer, mesh.static_buffer, part_buffer],
                    mesh.index_buffer,
                    albedo_texture=mesh.get_texture(2 * shot.pixels_per_metre),
                    world_to_camera=view.world_to_camera,
                    world_to_clip=view.world_to_clip,
                    next_world_to_clip=next_view.world_to_clip,
                    half_image_size=half_image_size,
                )
            passes = _composite_passes(layer, GroundPasses(camera, frame_index), shot.spec.passes)
        yield passes


@lru_cache(maxsize=32)
def _get_labelled_mesh(surface: Surface, character: Character | None) -> tuple[GpuMesh, Any]:
    """Return a mesh and the vertex buffer of its part indices, which are 0 without `character`.

    Vertices on part boundaries are duplicated, so that each triangle has a single part index.
    """
    if character:
        vertex_parts = character.bone_parts[surface.find_dominant_bones()]
    else:
        vertex_parts = np.zeros(len(surface.vertices))
    triangle_parts = np.median(vertex_parts[surface.triangles], axis=1).astype(int)
    corner_keys = surface.triangles * 256 + triangle_parts[:, None]
    vertex_keys, triangles = np.unique(corner_keys, return_inverse=True)
    split_surface = surface.select_vertices(vertex_keys // 256, triangles.reshape(-1, 3))
    return GpuMesh(split_surface), gl.create_vertex_buffer(part_index=vertex_keys[:, None] % 256)


def _composite_passes(
    layer: Layer, ground_passes: GroundPasses, pass_names: list[str]
) -> dict[str, np.ndarray]:
    """Return `ground_passes`, overwritten at the pixels that the bound `layer` covers."""
    geometry = layer.read_region(_GEOMETRY_SLOT)
    flat_indices = np.flatnonzero(geometry[..., 0] > 0)
    pixel_indices = np.divmod(flat_indices, geometry.shape[1])

    def select_foreground(pixels: np.ndarray) -> np.ndarray:
        return pixels.reshape(-1, 4).take(flat_indices, axis=0)

    samples = select_foreground(geometry)
    parts = np.rint(samples[:, 3])
    foreground = {
        "mask": parts > 0,
        "parts": parts,
        "depth": samples[:, 0],
        "flow": samples[:, 1:3],
    }
    if "normal" in pass_names:
        foreground["normal"] = select_foreground(layer.read_region(_NORMAL_SLOT))[:, :3]
    passes = {name: ground_passes.compute_pass(name) for name in pass_names}
    for name, values in passes.items():
        values[layer.region][pixel_indices] = foreground[name]
    return passes


@cache
def _compile_program() -> gl.ShaderProgram:
    return gl.ShaderProgram(
        "passes",
        attributes={
            "position": "vec3",
            "normal": "vec3",
            "next_position": "vec3",
            "uv": "vec2",
            "part_index": "float",
        },
        uniforms={
            "world_to_camera": "mat4",
            "world_to_clip": "mat4",
            "next_world_to_clip": "mat4",
            "half_image_size": "vec2",
        },
        varyings={
            "view_normal": "vec3",
            "view_position": "vec3",
            "clip_xyw": "vec3",
            "next_clip_xyw": "vec3",
            "uv_part_height": "vec4",
        },
        outputs=("output_geometry", "output_normal"),
        samplers=("albedo_texture",),
    )
