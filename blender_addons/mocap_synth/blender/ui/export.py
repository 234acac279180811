"""The Export Clip step, which writes a stage scene as an MP4 file and its tracks."""

import shutil
import tempfile
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import bpy
import gpu
import numpy as np

from actlets_common.errors import ActletsError, EngineError
from actlets_common.io.atomic import write_atomically

from ...annotation.annotate import compute_tracks
from ...scene.shot import Shot
from .. import compat
from ..datablocks import create_temporary_scene
from ..images import create_image
from ..raster.engine import rasterize_shot
from ..raster.gl import TextureCache
from ..scene.engines import configure_engine, disable_tone_mapping, render_scene_frames
from .settings import resolve_path
from .stages import read_shot

_OUTPUT_SUFFIXES = (".mp4", ".npz")


def get_output_paths(stage: Any) -> list[Path]:
    """Return the paths of the video and of the tracks, from the `output` setting of `stage`."""
    output_setting = stage.mocap_synth.output
    path = resolve_path(output_setting, "an output file")
    if path.is_dir() or output_setting.endswith(("/", "\\")):
        raise ActletsError(f"{path}: is a directory; append a file name for the clip")
    stem = path.stem if path.suffix.lower() in _OUTPUT_SUFFIXES else path.name
    return [path.with_name(stem + suffix) for suffix in _OUTPUT_SUFFIXES]


def export_clip(stage: Any, overwrite: bool) -> Generator[str, None, None]:
    """Export `stage`, yielding a progress message per frame. Closing it early writes no file."""
    if not bpy.app.build_options.codec_ffmpeg:
        raise EngineError("This Blender was built without FFmpeg. Use one from blender.org.")
    video_path, tracks_path = output_paths = get_output_paths(stage)
    _validate_output_paths(output_paths, overwrite)
    shot = read_shot(stage)
    with (
        write_atomically(video_path) as temporary_video_path,
        write_atomically(tracks_path) as temporary_tracks_path,
        tempfile.TemporaryDirectory() as frame_directory,
        closing(_render_stage(stage, shot)) as frames,
    ):
        compute_tracks(shot).save(temporary_tracks_path)
        for frame_number, pixels in enumerate(frames, 1):
            _save_png(pixels, Path(frame_directory, f"{frame_number:06}.png"))
            yield f"frame {frame_number} of {len(shot)}"
        shutil.move(_encode_video(Path(frame_directory), stage, shot), temporary_video_path)
        _validate_output_paths(output_paths, overwrite)  # a file may have been created meanwhile


def _validate_output_paths(paths: list[Path], overwrite: bool) -> None:
    for path in paths:
        if path.exists() and not overwrite:
            raise ActletsError(f"{path}: already exists. Choose another name.")


def _render_stage(stage: Any, shot: Shot) -> Generator[np.ndarray, None, None]:
    if shot.spec.engine != "raster":
        configure_engine(stage, shot.spec.engine, shot.spec.samples)
        yield from render_scene_frames(stage)
        return
    if bpy.app.background:
        compat.create_gpu_context()
    with closing(TextureCache()) as texture_cache:
        for pixels in rasterize_shot(shot, texture_cache):
            gpu.state.blend_set("NONE")  # Blender's UI expects this state
            yield pixels


def _save_png(pixels: np.ndarray, path: Path) -> None:
    image = create_image("frame", pixels[::-1], "sRGB")
    try:
        image.filepath_raw, image.file_format = str(path), "PNG"
        image.save()
    finally:
        bpy.data.images.remove(image)


def _encode_video(frame_directory: Path, stage: Any, shot: Shot) -> Path:
    """Encode the images in `frame_directory` as H.264, and return the path of the video.

    Blender exposes its FFmpeg only as a render output, so the images go through the sequencer.
    """
    first_path, *remaining_paths = sorted(frame_directory.iterdir())
    video_path = frame_directory / "clip.mp4"
    with create_temporary_scene() as scene:
        settings = scene.render
        settings.resolution_x, settings.resolution_y = shot.spec.width, shot.spec.height
        settings.fps, settings.fps_base = stage.render.fps, stage.render.fps_base
        scene.frame_start, scene.frame_end = 1, len(shot)
        disable_tone_mapping(scene)
        strips = compat.ensure_sequencer_strips(scene)
        strip = strips.new_image("clip", str(first_path), channel=1, frame_start=1)
        for path in remaining_paths:
            strip.elements.append(path.name)
        compat.set_file_format(settings.image_settings, "FFMPEG")
        settings.ffmpeg.format, settings.ffmpeg.codec = "MPEG4", "H264"
        settings.ffmpeg.constant_rate_factor = "PERC_LOSSLESS"
        settings.filepath = str(video_path)
        bpy.ops.render.render(animation=True, scene=scene.name)
    return video_path
