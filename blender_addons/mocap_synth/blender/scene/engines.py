"""Configures Cycles and EEVEE, and renders frames with them."""

import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from actlets_common.errors import EngineError

from .. import compat
from .camera import get_image_size

_TARGA_HEADER_BYTES = 18


def get_cycles_preferences() -> Any:
    """Return the preferences of the Cycles add-on, or raise EngineError if it is disabled."""
    addon = bpy.context.preferences.addons.get("cycles")
    if not addon:
        raise EngineError(
            f"Cycles is missing or disabled in Blender {bpy.app.version_string}. Enable its "
            "Cycles add-on, use another Blender, or choose the raster or eevee engine."
        )
    return addon.preferences


def configure_engine(scene: Any, engine: str, sample_count: int) -> None:
    """Select and configure `engine`. "raster" is not a Blender engine, and selects EEVEE."""
    scene.eevee.taa_render_samples = sample_count
    scene.eevee.gi_cubemap_resolution = "128"  # the ambient light is a smooth gradient
    if engine != "cycles":
        scene.render.engine = compat.get_eevee_identifier()
        compat.apply_anisotropic_filter_preference(scene)
        return
    has_gpu = get_cycles_preferences().has_active_device()
    scene.render.engine = "CYCLES"
    cycles_settings = scene.cycles
    cycles_settings.device = "GPU" if has_gpu else "CPU"
    cycles_settings.samples, cycles_settings.use_adaptive_sampling = sample_count, False
    # The noise is low, and denoising would take longer than rendering and cause flicker.
    cycles_settings.use_denoising = False
    cycles_settings.min_light_bounces, cycles_settings.min_transparent_bounces = 2, 32
    cycles_settings.transparent_max_bounces = 32
    # After one bounce, use unoccluded world light; otherwise the interior of hair is black.
    cycles_settings.use_fast_gi, cycles_settings.ao_bounces_render = True, 2


def disable_tone_mapping(scene: Any) -> None:
    """Make `scene` output plain sRGB, without a filmic curve or dithering."""
    scene.view_settings.view_transform = "Standard"
    scene.render.dither_intensity = 0


def render_scene_frames(scene: Any) -> Generator[np.ndarray, None, None]:
    """Yield each frame in the range of `scene` as (H, W, 4) uint8 sRGB, top row first."""
    width, height = get_image_size(scene)
    with _redirect_output(scene) as path:
        for frame_number in range(scene.frame_start, scene.frame_end + 1):
            try:
                # The operator's `scene` argument would still use the current scene's frame number.
                with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
                    scene.frame_current = frame_number
                    bpy.ops.render.render(write_still=True)
                pixels = np.fromfile(path, np.uint8, width * height * 4, offset=_TARGA_HEADER_BYTES)
            except (RuntimeError, OSError) as error:
                raise EngineError(
                    f"{scene.render.engine} cannot render: {str(error).strip()}\n"
                    "Choose another engine, or another Blender."
                ) from error
            path.unlink()
            yield pixels.reshape(height, width, 4)[::-1, :, [2, 1, 0, 3]]


@contextmanager
def _redirect_output(scene: Any) -> Iterator[Path]:
    """Yield a temporary TGA path that receives uncropped frames. Restore the settings on exit."""
    render_settings, image_settings = scene.render, scene.render.image_settings
    previous_format = image_settings.file_format
    previous_values = [
        (owner, name, getattr(owner, name))
        for owner, name in (
            (image_settings, "color_mode"),
            (image_settings, "color_depth"),
            (scene, "frame_current"),
            (render_settings, "filepath"),
            (render_settings, "use_crop_to_border"),
        )
    ]
    try:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "frame.tga")
            compat.set_file_format(image_settings, "TARGA_RAW")
            image_settings.color_mode = "RGBA"
            render_settings.filepath, render_settings.use_crop_to_border = str(path), False
            yield path
    finally:
        compat.set_file_format(image_settings, previous_format)
        for owner, name, value in previous_values:
            setattr(owner, name, value)
