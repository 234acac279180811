"""Imports a rigged character from a glTF, VRM, FBX or .blend file."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...character.model import Character
from ...errors import CharacterError
from ..datablocks import track_new_datablocks
from .rig import find_rig_meshes, read_rig

SUPPORTED_SUFFIXES = (".glb", ".gltf", ".vrm", ".fbx", ".blend")
MAX_FILE_BYTES = 2**30
# Maps a pattern in the importer's error to the glTF Transform subcommand for that compression.
_DECOMPRESSION_COMMANDS = {"meshopt|draco": "copy", "basisu": "ktxdecompress"}


def import_character(path: Path, joint_map: Mapping[str, str]) -> Character:
    """Import the armature of `path` that has the most vertices. `bpy.data` is left unchanged."""
    _validate_file(path)
    with _create_import_scene() as scene:
        try:
            _import_file(path, scene)
        except (RuntimeError, OSError) as error:
            cause = _extract_cause(str(error))
            hint = _format_decompression_hint(path, cause)
            raise CharacterError(f"{path}: Blender cannot import it: {cause}{hint}") from error
        armatures = [obj for obj in scene.objects if obj.type == "ARMATURE"]
        if not armatures:
            raise CharacterError(f"{path}: contains no armature; a character must be rigged")
        character, _ = read_rig(max(armatures, key=_count_vertices), joint_map, str(path))
        return character


def _validate_file(path: Path) -> None:
    if path.suffix.lower() not in SUPPORTED_SUFFIXES:
        raise CharacterError(
            f"{path}: unsupported suffix {path.suffix!r}; "
            f"a character is a {', '.join(SUPPORTED_SUFFIXES)} file"
        )
    if not path.is_file():
        raise CharacterError(f"{path}: not a file")
    if (byte_count := path.stat().st_size) > MAX_FILE_BYTES:
        raise CharacterError(f"{path}: its size of {byte_count} bytes exceeds the limit of 1 GB")


def _extract_cause(message: str) -> str:
    """Return the last error line of an operator's `message`, which may include a traceback."""
    error_lines = [
        line
        for line in message.splitlines()
        if re.search("Error|:", line) and not line.startswith("Location")
    ]
    return error_lines[-1] if error_lines else message


def _format_decompression_hint(path: Path, cause: str) -> str:
    """Return a hint with the decompression command, or "" if `cause` names no compression."""
    for pattern, subcommand in _DECOMPRESSION_COMMANDS.items():
        if re.search(pattern, cause, re.IGNORECASE):
            output_path = path.with_name(f"{path.stem}_uncompressed.glb")
            command = ["npx", "@gltf-transform/cli", subcommand, str(path), str(output_path)]
            return f"\nThis Blender cannot decompress the file. Run: {shlex.join(command)}"
    return ""


def _count_vertices(armature: Any) -> int:
    return sum(len(mesh_object.data.vertices) for mesh_object in find_rig_meshes(armature))


@contextmanager
def _create_import_scene() -> Iterator[Any]:
    """Yield an empty current scene. On exit, remove every data-block created within the context."""
    window, previous_scene = bpy.context.window, bpy.context.scene
    with track_new_datablocks() as datablocks:
        scene = bpy.data.scenes.new("import")
        try:
            if window:
                window.scene = scene
            with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
                yield scene
        finally:
            if window:
                window.scene = previous_scene
    bpy.data.batch_remove(datablocks)


def _import_file(path: Path, scene: Any) -> None:
    suffix = path.suffix.lower()
    if suffix == ".blend":
        _append_objects(path, scene)
    elif suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), use_anim=False)
    else:
        # Blender 3.4's importer uses np.bool, which numpy 1.24 removed.
        vars(np).setdefault("bool", bool)
        bpy.ops.import_scene.gltf(filepath=str(path))


def _append_objects(path: Path, scene: Any) -> None:
    """Link the objects of the .blend file `path` to `scene`, except meshes it does not render."""
    with bpy.data.libraries.load(str(path)) as (source, destination):
        destination.objects, destination.scenes = source.objects, source.scenes
    root_collections = [
        loaded_scene.view_layers[0].layer_collection for loaded_scene in destination.scenes
    ]
    rendered_objects = {
        obj
        for root_collection in root_collections
        for obj in _iterate_rendered_objects(root_collection)
    }
    for obj in filter(None, destination.objects):
        if obj.type != "MESH" or obj in rendered_objects or not root_collections:
            obj.hide_viewport = False  # the dependency graph skips hidden objects
            scene.collection.objects.link(obj)


def _iterate_rendered_objects(layer_collection: Any) -> Iterator[Any]:
    """Yield the objects under `layer_collection`, skipping excluded and hidden collections."""
    if not (layer_collection.exclude or layer_collection.collection.hide_render):
        yield from layer_collection.collection.objects
        for child in layer_collection.children:
            yield from _iterate_rendered_objects(child)
