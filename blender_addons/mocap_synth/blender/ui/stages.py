"""The Build Stage step, which creates a stage scene, and the conversion of that scene to a shot."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

import actlets_assets
from actlets_common.errors import ActletsError

from ...errors import CharacterError
from ...scene.shot import Shot
from ...spec import VIEW_AZIMUTHS, BackgroundSpec, CameraSpec, CharacterSpec, ClipSpec, MotionSpec
from ..clip import build_shot
from ..datablocks import pack_images, track_new_datablocks
from ..importers.backgrounds import load_background_image
from ..importers.rig import find_rig_meshes
from ..scene.action import to_animation
from ..scene.camera import compute_scale, get_image_size, read_intrinsics, to_camera
from ..scene.keyframes import FIRST_FRAME
from ..scene.stage import add_stage
from .characters import bind_armature, is_in_scene
from .settings import copy_user_settings, get_frame_rate, resolve_path

# Custom property of a stage scene: the data-blocks that Build Stage generated.
_DATABLOCKS_PROPERTY = "mocap_synth_parts"


def build_stage(scene: Any) -> Any:
    """Build and return a stage scene that links the character of `scene`.

    If `scene` is already that character's stage, it is rebuilt in place.
    """
    settings = scene.mocap_synth
    armature = settings.figure
    binding = bind_armature(armature)
    shot_to_scene = binding.compute_scene_transform()
    _validate_similarity(shot_to_scene, armature.name)
    action = armature.animation_data and armature.animation_data.action
    if not action:
        raise CharacterError(f"{armature.name}: has no action; retarget a motion first")
    last_frame_number = max(FIRST_FRAME, round(action.frame_range[1]))
    background = settings.background
    if background == "file":
        background = str(resolve_path(settings.background_file, "a background file"))
        load_background_image.cache_clear()  # the file may have been modified
    spec = _build_clip_spec(scene, background, settings.heading, settings.resolution)
    with track_new_datablocks():
        stage = scene if settings.stage_figure == armature else _create_stage_scene(scene)
        for obj in (armature, *find_rig_meshes(armature)):
            if not is_in_scene(obj, stage):
                stage.collection.objects.link(obj)
        poses = [
            binding.evaluate_pose(depsgraph, shot_to_scene)
            for depsgraph in _evaluate_frames(stage, FIRST_FRAME, last_frame_number)
        ]
        shot = build_shot(spec, to_animation(binding.character, np.array(poses)))
        _replace_generated_datablocks(stage, shot, shot_to_scene)
    stage_settings = stage.mocap_synth
    stage_settings.stage_figure, stage_settings.stage_background = armature, background
    stage_settings.stage_heading = settings.heading
    return stage


def read_shot(stage: Any) -> Shot:
    """Build a shot from the evaluated armature and camera, over the frame range of `stage`."""
    settings = stage.mocap_synth
    if not (is_in_scene(settings.stage_figure, stage) and settings.stage_floor and stage.camera):
        raise ActletsError(
            f"{stage.name}: its character, floor or camera is missing; build the stage again"
        )
    binding = bind_armature(settings.stage_figure)
    shot_to_scene = np.array(settings.stage_floor.matrix_world)
    _validate_similarity(shot_to_scene, settings.stage_floor.name)
    poses, intrinsics, camera_matrices = [], [], []
    for depsgraph in _evaluate_frames(stage, stage.frame_start, stage.frame_end):
        camera_object = stage.camera.evaluated_get(depsgraph)
        poses.append(binding.evaluate_pose(depsgraph, shot_to_scene))
        intrinsics.append(read_intrinsics(stage, camera_object))
        camera_matrices.append(np.array(camera_object.matrix_world))
    image_size = get_image_size(stage)
    return build_shot(
        _build_clip_spec(stage, settings.stage_background, settings.stage_heading, image_size),
        to_animation(binding.character, np.array(poses)),
        to_camera(stage, np.array(intrinsics), np.array(camera_matrices), shot_to_scene),
    )


def _build_clip_spec(
    scene: Any, background: str, heading_degrees: float, image_size: Any
) -> ClipSpec:
    """Build a spec whose motion and character paths are empty: the armature supplies both."""
    settings, (width, height) = scene.mocap_synth, image_size
    if width % 2 or height % 2:
        raise ActletsError(f"resolution {width}x{height}: H.264 requires an even width and height")
    has_motion_blur = settings.stage_figure and scene.render.use_motion_blur
    return ClipSpec(
        motion=MotionSpec(""),
        character=CharacterSpec(""),
        background=BackgroundSpec(
            heading=heading_degrees, **actlets_assets.get_background_settings(background)
        ),
        camera=CameraSpec(
            azimuth=VIEW_AZIMUTHS[settings.view],
            elevation=settings.elevation,
            focal_length=settings.focal_length,
            motion=settings.camera_motion,
            framing=settings.framing,
        ),
        fps=get_frame_rate(scene),
        width=width,
        height=height,
        shutter=scene.render.motion_blur_shutter if has_motion_blur else 0.0,
        engine=settings.engine,
        samples=settings.samples,
    )


def _validate_similarity(matrix: np.ndarray, object_name: str) -> None:
    rotation = matrix[:3, :3] / compute_scale(matrix)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
        raise ActletsError(f"{object_name}: its scale must be positive and uniform")


def _create_stage_scene(source_scene: Any) -> Any:
    source_settings = source_scene.mocap_synth
    stage = bpy.data.scenes.new(f"{source_settings.figure.name} stage")
    copy_user_settings(source_settings, stage.mocap_synth)
    stage.mocap_synth.stage_home = source_settings.stage_home or source_scene
    return stage


def _evaluate_frames(scene: Any, first_frame_number: int, last_frame_number: int) -> Iterator[Any]:
    """Yield the dependency graph at each frame of the inclusive range, then restore the frame."""
    previous_frame_number = scene.frame_current
    try:
        for frame_number in range(first_frame_number, last_frame_number + 1):
            scene.frame_set(frame_number)
            yield scene.view_layers[0].depsgraph
    finally:
        scene.frame_set(previous_frame_number)


def _replace_generated_datablocks(stage: Any, shot: Shot, shot_to_scene: np.ndarray) -> None:
    """Regenerate the stage. Data-blocks that the user added or reused elsewhere are preserved."""
    old_datablocks = set(filter(None, stage.get(_DATABLOCKS_PROPERTY, {}).values()))
    with track_new_datablocks() as new_datablocks:
        stage.mocap_synth.stage_floor = add_stage(stage, shot, shot_to_scene)
    pack_images(new_datablocks)
    stage[_DATABLOCKS_PROPERTY] = {
        str(index): datablock for index, datablock in enumerate(new_datablocks)
    }
    for obj in old_datablocks.intersection(stage.collection.objects):
        stage.collection.objects.unlink(obj)
    while orphan_datablocks := {datablock for datablock in old_datablocks if not datablock.users}:
        old_datablocks -= orphan_datablocks
        bpy.data.batch_remove(orphan_datablocks)
