"""The Retarget step, which applies a motion to an armature in the user's scene."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

import actlets_assets

from ...character.model import Character
from ...character.skinning import SkeletalAnimation
from ...errors import CharacterError
from ...motion.normalization import load_motion
from ...retargeting.retarget import retarget_motion
from ...spec import CharacterSpec, MotionSpec
from ..datablocks import pack_images, track_new_datablocks
from ..importers.characters import load_character
from ..importers.rig import read_rig
from ..scene.action import read_skinning_matrices, write_action
from ..scene.character import add_character
from ..scene.keyframes import FIRST_FRAME
from .settings import copy_user_settings, get_frame_rate, resolve_path

# Custom property of an armature that the add-on created: a bundled character's name, or a path.
_SOURCE_PROPERTY = "mocap_synth_character"
_POSE_TOLERANCE_METRES = 0.005


@dataclass(frozen=True)
class CharacterBinding:
    """An armature object and the character that it represents."""

    armature: Any
    character: Character
    armature_to_character: np.ndarray  # (4, 4), from the armature's object space

    def compute_scene_transform(self) -> np.ndarray:
        """Return the transform (4, 4) from the character's space to the scene's world space."""
        return np.array(self.armature.matrix_world) @ np.linalg.inv(self.armature_to_character)

    def evaluate_pose(self, depsgraph: Any, shot_to_scene: np.ndarray) -> np.ndarray:
        """Return skinning matrices (B, 4, 4) from the character's space to the shot's."""
        matrices = read_skinning_matrices(self.armature.evaluated_get(depsgraph), self.character)
        return np.linalg.inv(shot_to_scene) @ matrices @ np.linalg.inv(self.armature_to_character)


def bind_armature(armature: Any) -> CharacterBinding:
    """Load the character that `armature` was created from, or else read one from its rig."""
    bpy.context.view_layer.update()
    if _SOURCE_PROPERTY in armature:
        return CharacterBinding(
            armature, _load_source_character(armature[_SOURCE_PROPERTY]), np.eye(4)
        )
    character, world_to_character = read_rig(armature, {})
    armature_to_character = world_to_character @ np.array(armature.matrix_world)
    return CharacterBinding(armature, character, armature_to_character)


def is_in_scene(obj: Any, scene: Any) -> bool:
    """Return whether `obj`, which may be None, is linked to `scene`."""
    return bool(obj) and scene in obj.users_scene


def import_motion(scene: Any) -> tuple[Any, SkeletalAnimation, list[str]]:
    """Retarget the motion in the settings of `scene`, and keyframe it on the selected character.

    Returns the scene that contains the character, the animation, and any warnings.
    """
    settings = scene.mocap_synth
    motion_path = resolve_path(settings.motion, "a BVH file")
    spec = MotionSpec(str(motion_path), tempo=settings.tempo, mirror=settings.mirror)
    motion = load_motion(spec, get_frame_rate(scene))
    armature = _find_existing_armature(scene)
    binding = armature and bind_armature(armature)
    character = (
        binding.character if binding else _load_source_character(_get_selected_source(settings))
    )
    animation = retarget_motion(motion, character)
    if not binding:
        scene = settings.stage_home or scene  # a stage contains exactly one character
        armature = _add_character_collection(scene, _get_selected_source(settings), character)
        binding = CharacterBinding(armature, character, np.eye(4))
        copy_user_settings(settings, scene.mocap_synth)
    animation_data = armature.animation_data
    if animation_data and animation_data.use_tweak_mode:
        raise CharacterError(f"{armature.name}: exit NLA tweak mode first")
    if animation_data and animation_data.action:
        animation_data.action.use_fake_user = True  # Blender does not save an unused action
    write_action(armature, animation, binding.armature_to_character, motion_path.stem)
    scene.mocap_synth.figure = armature
    warnings = [*character.import_notes, *_check_evaluated_pose(scene, binding, animation)]
    return scene, animation, warnings


def _load_source_character(source: str) -> Character:
    return load_character(CharacterSpec(actlets_assets.resolve_character_path(source)))


def _get_selected_source(settings: Any) -> str:
    """Return the name of the selected bundled character, or the path of the selected file."""
    if settings.source == "bundled":
        return settings.character
    return str(resolve_path(settings.character_file, "a character file"))


def _find_existing_armature(scene: Any) -> Any:
    """Return the user's armature, the previous armature if it has the selected source, or None."""
    settings = scene.mocap_synth
    if settings.source != "scene":
        armature = settings.figure
        if not is_in_scene(armature, scene):
            return None
        return (
            armature if armature.get(_SOURCE_PROPERTY) == _get_selected_source(settings) else None
        )
    armature = settings.armature
    if not is_in_scene(armature, scene):
        raise CharacterError("Choose an armature of this scene first")
    if armature.library:
        raise CharacterError(f"{armature.name}: is linked; create a library override of it")
    return armature


def _add_character_collection(scene: Any, source: str, character: Character) -> Any:
    """Add `character` to `scene` in a new collection, and return its armature."""
    name = Path(source).stem
    with track_new_datablocks() as datablocks:
        collection = bpy.data.collections.new(name)
        scene.collection.children.link(collection)
        armature = add_character(collection, name, character, character.full_surfaces)
    pack_images(datablocks)
    armature[_SOURCE_PROPERTY] = source
    return armature


def _check_evaluated_pose(
    scene: Any, binding: CharacterBinding, animation: SkeletalAnimation
) -> list[str]:
    """Return one warning if the armature's evaluated pose differs from `animation`, else none."""
    view_layer = bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]
    view_layer.update()
    frame_index = int(np.clip(scene.frame_current - FIRST_FRAME, 0, len(animation) - 1))
    matrices = binding.evaluate_pose(view_layer.depsgraph, binding.compute_scene_transform())
    points = binding.character.heads + 0.05  # the offset also exposes rotation errors
    expected_points = animation.transform_points(np.arange(len(points)), points)[frame_index]
    actual_points = np.einsum("bij,bj->bi", matrices[:, :3, :3], points) + matrices[:, :3, 3]
    bone_indices = np.flatnonzero(
        np.linalg.norm(actual_points - expected_points, axis=1) > _POSE_TOLERANCE_METRES
    )
    if not len(bone_indices):
        return []
    bone_names = ", ".join(binding.character.bone_names[index] for index in bone_indices[:4])
    return [
        f"{len(bone_indices)} bones of {binding.armature.name} do not follow the action "
        f"({bone_names}). Mute their constraints and drivers, "
        "or disconnect them from their parents."
    ]
