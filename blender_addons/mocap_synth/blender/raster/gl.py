"""Wrappers for Blender's gpu module, limited to the calls that Blender 3.4 to 5.3 all support."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import bpy
import gpu
import numpy as np

from ..compat import enable_bilinear_filter
from ..images import create_image, downsample_pixels


class ShaderProgram:
    """The shader in shaders/`name`.glsl, whose stages follow `// vertex` and `// fragment`.

    `attributes`, `uniforms` and `varyings` map names to GLSL types. `is_screen_space` disables
    perspective-correct interpolation, which saves software OpenGL one division per pixel.
    """

    def __init__(
        self,
        name: str,
        *,
        attributes: dict[str, str],
        uniforms: dict[str, str],
        varyings: dict[str, str],
        outputs: tuple[str, ...] = ("output_colour",),
        samplers: tuple[str, ...] = (),
        defines: tuple[str, ...] = (),
        is_screen_space: bool = False,
    ):
        source = (resources.files(__package__) / "shaders" / f"{name}.glsl").read_text("utf-8")
        vertex_source, fragment_source = source.split("// vertex\n")[1].split("// fragment\n")
        create_info = gpu.types.GPUShaderCreateInfo()
        for slot, (attribute, glsl_type) in enumerate(attributes.items()):
            create_info.vertex_in(slot, glsl_type.upper(), attribute)
        interface = gpu.types.GPUStageInterfaceInfo(f"{name}_interface")
        add_varying = interface.no_perspective if is_screen_space else interface.smooth
        for varying, glsl_type in varyings.items():
            add_varying(glsl_type.upper(), varying)
        create_info.vertex_out(interface)
        for uniform, glsl_type in uniforms.items():
            create_info.push_constant(glsl_type.upper(), uniform)
        for slot, sampler in enumerate(samplers):
            create_info.sampler(slot, "FLOAT_2D", sampler)
        for slot, output in enumerate(outputs):
            create_info.fragment_out(slot, "VEC4", output)
        for define in defines:
            create_info.define(define, "1")
        create_info.vertex_source(vertex_source)
        create_info.fragment_source(fragment_source)
        self._shader = gpu.shader.create_from_info(create_info)

    def draw_triangles(self, vertex_buffers: list[Any], index_buffer: Any, **inputs: Any) -> None:
        """Draw with `inputs`: the samplers' textures and the uniforms, with row-major matrices."""
        self._shader.bind()
        for name, value in inputs.items():
            if isinstance(value, gpu.types.GPUTexture):
                self._shader.uniform_sampler(name, value)
            else:
                components = np.asarray(value).ravel("F").tolist()
                self._shader.uniform_float(
                    name, components if len(components) > 1 else components[0]
                )
        batch = gpu.types.GPUBatch(type="TRIS", buf=vertex_buffers[0], elem=index_buffer)
        for buffer in vertex_buffers[1:]:
            batch.vertbuf_add(buffer)
        batch.draw(self._shader)


def create_vertex_buffer(**attributes: np.ndarray) -> Any:
    """Upload `attributes`, each of shape (V, component_count), as float32."""
    vertex_format = gpu.types.GPUVertFormat()
    for name, values in attributes.items():
        vertex_format.attr_add(id=name, comp_type="F32", len=values.shape[1], fetch_mode="FLOAT")
    buffer = gpu.types.GPUVertBuf(vertex_format, len(values))
    for name, values in attributes.items():
        # Copying by column is several times faster than numpy's transposing copy.
        buffer.attr_fill(name, np.stack(list(values.T), axis=1, dtype=np.float32, casting="unsafe"))
    return buffer


def create_index_buffer(triangles: np.ndarray) -> Any:
    """Upload the vertex indices `triangles` (F, 3)."""
    return gpu.types.GPUIndexBuf(type="TRIS", seq=np.ascontiguousarray(triangles, np.int32))


@cache
def get_unit_quad() -> tuple[list[Any], Any]:
    """Return the vertex buffers and index buffer of a quad whose `corner` spans 0 to 1."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    triangles = np.array([[0, 1, 2], [0, 2, 3]])
    return [create_vertex_buffer(corner=corners)], create_index_buffer(triangles)


def create_texture(pixels: np.ndarray, max_side_pixels: int) -> Any:
    """Upload uint8 `pixels` (H, W, 4) as a bilinear texture with H, W <= `max_side_pixels`."""
    pixels = downsample_pixels(pixels, max(max_side_pixels, 1)) / np.float32(255)
    flat_pixels = np.ascontiguousarray(pixels, np.float32).ravel()
    buffer = gpu.types.Buffer("FLOAT", len(flat_pixels), flat_pixels)
    return _allocate_texture(pixels.shape[1::-1], format="RGBA8", data=buffer)


def _allocate_texture(size_pixels: tuple[int, ...], **options: Any) -> Any:
    texture = gpu.types.GPUTexture(size_pixels, **options)
    enable_bilinear_filter(texture)
    return texture


class _TextureEntry(NamedTuple):
    array_reference: weakref.ref
    image: Any
    texture: Any


class TextureCache:
    """Mipmapped, repeating textures, which Blender creates only for image data-blocks.

    An entry is evicted after its array has been garbage-collected.
    """

    def __init__(self) -> None:
        self._entries: dict[int, _TextureEntry] = {}

    def get_texture(self, pixels: np.ndarray) -> Any:
        """Return the texture of uint8 `pixels` (H, W, 4), uploading it on first use."""
        self._remove_entries(
            [key for key, entry in self._entries.items() if entry.array_reference() is None]
        )
        if id(pixels) not in self._entries:
            image = create_image(".mocap_synth", pixels, "Non-Color")
            texture = gpu.texture.from_image(image)
            self._entries[id(pixels)] = _TextureEntry(weakref.ref(pixels), image, texture)
        return self._entries[id(pixels)].texture

    def close(self) -> None:
        """Remove every entry and its image data-block."""
        self._remove_entries(list(self._entries))

    def _remove_entries(self, keys: list[int]) -> None:
        for key in keys:
            bpy.data.images.remove(self._entries.pop(key).image)


class RenderTarget:
    """A framebuffer of `size_pixels` (width, height) with one colour texture per format.

    Row 0 is the top of the image.
    """

    def __init__(
        self, size_pixels: tuple[int, int], *texture_formats: str, has_depth: bool = False
    ):
        self.size_pixels = size_pixels
        self.textures = [_allocate_texture(size_pixels, format=name) for name in texture_formats]
        self._depth_texture = (
            gpu.types.GPUTexture(size_pixels, format="DEPTH_COMPONENT32F") if has_depth else None
        )
        self._framebuffer = gpu.types.GPUFrameBuffer(
            depth_slot=self._depth_texture, color_slots=self.textures
        )

    @contextmanager
    def bind(self, *, clear_colour: bool = True) -> Iterator[None]:
        """Bind the framebuffer within the context, after resetting the GPU state and the depth."""
        has_depth = self._depth_texture is not None
        with self._framebuffer.bind():
            gpu.state.viewport_set(0, 0, *self.size_pixels)
            gpu.state.blend_set("NONE")
            # The image is flipped vertically, which reverses the winding order.
            gpu.state.face_culling_set("FRONT" if has_depth else "NONE")
            gpu.state.depth_test_set("LESS_EQUAL" if has_depth else "NONE")
            gpu.state.depth_mask_set(has_depth)
            self._framebuffer.clear(
                color=(0, 0, 0, 0) if clear_colour else None, depth=1.0 if has_depth else None
            )
            yield

    def read_pixels(
        self, dtype: type = np.uint8, slot: int = 0, box: tuple[int, ...] = ()
    ) -> np.ndarray:
        """Read (H, W, 4) pixels from the colour texture `slot`. The target must be bound.

        `box` is (left, top, width, height) in pixels, and defaults to the entire texture.
        """
        left, top, width, height = box or (0, 0, *self.size_pixels)
        data_format = "UBYTE" if dtype is np.uint8 else "FLOAT"
        pixels: np.ndarray = np.empty(width * height * 4, dtype)
        if len(pixels):
            buffer = gpu.types.Buffer(data_format, len(pixels), pixels)
            self._framebuffer.read_color(
                left, top, width, height, 4, slot, data_format, data=buffer
            )
        return pixels.reshape(height, width, 4)


def pad_to_mat4(matrices: np.ndarray) -> np.ndarray:
    """Zero-pad `matrices` (..., 3, 3) to (..., 4, 4), whose layout is the same on every backend."""
    return np.pad(matrices, [(0, 0)] * (matrices.ndim - 2) + [(0, 1), (0, 1)])
