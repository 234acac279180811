"""Lifetime and saving of Blender's data-blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from actlets_common.errors import ActletsError
from actlets_common.io.atomic import write_atomically


@contextmanager
def track_new_datablocks() -> Iterator[set[Any]]:
    """Yield a set that, on exit, receives the data-blocks created within the context.

    If the context raises an exception, those data-blocks are removed.
    """
    existing_datablocks = set(bpy.data.user_map())
    new_datablocks: set[Any] = set()
    try:
        yield new_datablocks
    except BaseException:
        bpy.data.batch_remove(set(bpy.data.user_map()) - existing_datablocks)
        raise
    new_datablocks |= set(bpy.data.user_map()) - existing_datablocks


@contextmanager
def create_temporary_scene() -> Iterator[Any]:
    """Yield an empty scene, which operators use as the current scene, and remove it on exit."""
    scene = bpy.data.scenes.new("temporary")
    try:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            yield scene
    finally:
        bpy.data.scenes.remove(scene)


def pack_images(datablocks: set[Any]) -> None:
    """Pack the images in `datablocks`. Blender does not save unpacked pixels set from Python."""
    for datablock in datablocks:
        if isinstance(datablock, bpy.types.Image):
            pack_image(datablock)


def pack_image(image: Any) -> None:
    """Pack `image`, and remove the local directory from the paths that a .blend file stores."""
    if not image.packed_files:
        image.pack()
    if image.filepath_raw:
        image.filepath_raw = f"//{Path(image.filepath_raw).name}"
    for packed_file in image.packed_files:
        packed_file.filepath = f"//{Path(packed_file.filepath).name}"


def save_scene(scene: Any, path: Path) -> None:
    """Write `scene` and its dependencies to the .blend file `path`."""
    scene.view_layers[0].update()
    try:
        with write_atomically(path) as temporary_path:
            bpy.data.libraries.write(str(temporary_path), {scene}, compress=True)
    except OSError as error:
        raise ActletsError(f"{path}: cannot be written: {error}") from error
