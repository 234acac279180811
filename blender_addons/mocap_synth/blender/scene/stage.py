"""Assembles, renders and saves the complete Blender scene of a shot."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...scene.shot import Shot
from .. import compat
from ..datablocks import pack_images, save_scene, track_new_datablocks
from .action import write_action
from .camera import add_camera
from .character import add_character, add_surface
from .engines import configure_engine, disable_tone_mapping, render_scene_frames
from .environment import add_environment
from .keyframes import FIRST_FRAME
from .video_background import load_video_frame, pack_video_frames


def render_shot_scene(shot: Shot) -> Iterator[np.ndarray]:
    """Yield each frame from Cycles or EEVEE as (H, W, 4) uint8 sRGB, top row first."""
    with (
        create_shot_scene(shot) as (scene, datablocks),
        closing(render_scene_frames(scene)) as frames,
    ):
        for frame_index in range(len(shot)):
            load_video_frame(datablocks, shot, frame_index)
            yield next(frames)


def save_shot_scene(shot: Shot, path: Path) -> None:
    """Write the scene of `shot` to `path` as a self-contained .blend file."""
    with create_shot_scene(shot) as (scene, datablocks):
        pack_video_frames(datablocks, shot)
        pack_images(datablocks)
        save_scene(scene, path)


@contextmanager
def create_shot_scene(shot: Shot) -> Iterator[tuple[Any, set[Any]]]:
    """Yield a new scene for `shot` and the set of its data-blocks, which are removed on exit."""
    motion_name = Path(shot.spec.motion.path).stem
    character_name = Path(shot.spec.character.path).stem
    with track_new_datablocks() as datablocks:
        scene = bpy.data.scenes.new(motion_name)
        armature = add_character(scene.collection, character_name, shot.character, shot.surfaces)
        write_action(armature, shot.animation, np.eye(4), motion_name)
        add_stage(scene, shot, np.eye(4))
    try:
        yield scene, datablocks
    finally:
        bpy.data.batch_remove(datablocks)


def add_stage(scene: Any, shot: Shot, shot_to_scene: np.ndarray) -> Any:
    """Configure `scene` for `shot`, and add the camera, the environment and the occluders.

    `shot_to_scene` (4, 4) maps the shot's world space to the scene's. Returns the floor object,
    whose world matrix is `shot_to_scene`.
    """
    _configure_output(scene, shot)
    configure_engine(scene, shot.spec.engine, shot.spec.samples)
    scene.camera = add_camera(scene.collection, shot.camera, shot_to_scene)
    floor = add_environment(scene, shot, shot_to_scene)
    if shot.occluders:
        add_surface(scene.collection, "Occluders", shot.occluders).parent = floor
    return floor


def _configure_output(scene: Any, shot: Shot) -> None:
    spec, settings, current_settings = shot.spec, scene.render, bpy.context.scene.render
    settings.resolution_x, settings.resolution_y = spec.width, spec.height
    settings.resolution_percentage = 100
    settings.fps = max(1, round(spec.fps))
    settings.fps_base = settings.fps / spec.fps
    scene.frame_start, scene.frame_end = FIRST_FRAME, FIRST_FRAME + len(shot) - 1
    settings.threads_mode = current_settings.threads_mode
    settings.threads = current_settings.threads
    settings.use_persistent_data = True
    compat.set_motion_blur(scene, spec.shutter)
    disable_tone_mapping(scene)
