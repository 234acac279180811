"""A release's contact sheet: a grid of the middle frames of evenly spaced clips."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ..dataset.clip_files import read_frames
from ..dataset.overlay import SKELETON_JOINTS, draw_tracks
from ..dataset.reader import Dataset
from ..dataset.records import ReleasedClip

_MAX_TILE_COUNT = 24
_MAX_COLUMN_COUNT = 6
_TILE_PIXELS = 256
_CAPTION_PIXELS = 20
_GAP_PIXELS = 2
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.4


def render_contact_sheet(dataset: Dataset, clips: Sequence[ReleasedClip]) -> bytes:
    """Render the contact sheet, and return it encoded as JPEG."""
    tile_count = min(len(clips), _MAX_TILE_COUNT)
    sampled_clips = [clips[index * len(clips) // tile_count] for index in range(tile_count)]
    tiles = [_render_tile(dataset, clip) for clip in sampled_clips]
    cell_height, cell_width = np.max([tile.shape[:2] for tile in tiles], axis=0) + _GAP_PIXELS
    row_count = math.ceil(tile_count / _MAX_COLUMN_COUNT)
    column_count = math.ceil(tile_count / row_count)
    shape = (row_count * cell_height - _GAP_PIXELS, column_count * cell_width - _GAP_PIXELS, 3)
    sheet = np.full(shape, 255, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, column_count)
        top, left = row * cell_height, column * cell_width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return cv2.imencode(".jpg", sheet[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _render_tile(dataset: Dataset, clip: ReleasedClip) -> np.ndarray:
    frame_index = clip.frames // 2
    (frame,) = read_frames(dataset, clip, range(frame_index, frame_index + 1))
    zoom = _TILE_PIXELS / max(frame.shape[:2])
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    image = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=interpolation)
    tracks = dataset.tracks(clip)
    if set(SKELETON_JOINTS) <= set(tracks.joint_names.tolist()):
        draw_tracks(image, tracks, frame_index, zoom)
    caption = np.full((_CAPTION_PIXELS, image.shape[1], 3), 255, np.uint8)
    text = f"{clip.split}: {clip.key}"
    cv2.putText(caption, text, (2, 13), _FONT, _FONT_SCALE, (30, 30, 30), 1, cv2.LINE_AA)
    return np.vstack([image, caption])
