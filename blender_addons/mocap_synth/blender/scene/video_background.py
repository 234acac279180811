"""Video backgrounds in a Blender scene: loaded frame by frame, or packed into the .blend file.

`datablocks` is the set that `stage.create_shot_scene` yields.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...scene.shot import Shot
from ..datablocks import pack_image
from .keyframes import ActionWriter

IMAGE_NODE_NAME = "Image"
TILE_NODE_NAME = "Tile"
_FIRST_UDIM_NUMBER = 1001
_UDIM_COLUMN_COUNT = 10
_MAX_TILE_COUNT = 999


def load_video_frame(datablocks: set[Any], shot: Shot, frame_index: int) -> None:
    """Load the background for `frame_index`, if the background is a video."""
    if shot.backdrop.image.frame_paths:
        image = _find_background_trees(datablocks)[0].nodes[IMAGE_NODE_NAME].image
        image.source, image.filepath = "FILE", shot.backdrop.get_frame_path(frame_index)


def pack_video_frames(datablocks: set[Any], shot: Shot) -> None:
    """Pack a video background as UDIM tiles, because Blender cannot pack a video or a sequence.

    An animated UV offset selects the tile. The new data-blocks are added to `datablocks`.
    """
    if not shot.backdrop.image.frame_paths:
        return
    frame_paths = [shot.backdrop.get_frame_path(index) for index in range(len(shot))]
    unique_paths, path_indices = np.unique(frame_paths, return_inverse=True)
    frame_stride = -(-len(unique_paths) // _MAX_TILE_COUNT)
    rows, columns = np.divmod(path_indices // frame_stride, _UDIM_COLUMN_COUNT)
    uv_offsets = np.column_stack([columns, rows, np.zeros_like(rows)])
    with tempfile.TemporaryDirectory() as directory:
        tile_paths = {}
        for tile_number, path in enumerate(unique_paths[::frame_stride], _FIRST_UDIM_NUMBER):
            tile_paths[tile_number] = Path(directory, f"video.{tile_number}{Path(path).suffix}")
            shutil.copyfile(path, tile_paths[tile_number])
        image = bpy.data.images.load(str(tile_paths[_FIRST_UDIM_NUMBER]))
        datablocks.add(image)
        image.source = "TILED"
        for tile_number in tile_paths:
            if not image.tiles.get(tile_number):
                image.tiles.new(tile_number)
        pack_image(image)
    for tree in _find_background_trees(datablocks):
        tree.nodes[IMAGE_NODE_NAME].image = image
        offset_input = tree.nodes[TILE_NODE_NAME].inputs[1]
        writer = ActionWriter(tree, "Video")
        writer.write_property(offset_input, "default_value", uv_offsets, "Video")
        datablocks.add(tree.animation_data.action)


def _find_background_trees(datablocks: set[Any]) -> list[Any]:
    """Return the node trees that sample the background: the floor's and the world's."""
    owner_types = (bpy.types.Material, bpy.types.World)
    trees = (owner.node_tree for owner in datablocks if isinstance(owner, owner_types))
    return [tree for tree in trees if TILE_NODE_NAME in tree.nodes]
