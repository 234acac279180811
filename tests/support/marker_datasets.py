"""Datasets in which a green square marks the position of the left wrist in every frame."""

import json

import numpy as np

from actlets_common.video.writer import open_video_writer
from actlets_render.dataset.layout import get_clip_path
from tests.support.synthetic_datasets import make_tracks

WIDTH, HEIGHT, FRAME_COUNT = 160, 120, 40
FIRST_OCCLUDED_FRAME = 30
SPECIAL_CHARACTER_NAME = "é \"q\" 'r' #1 100%25 ?a&b <img src=x onerror=alert(1)>"
MARKUP = "</script><script>alert(2)</script><!-- {{ 7 * 7 }} Café"
# id, description, character, background, view, fps
_CLIPS = [
    ("07_01", "walk", "anna", "city", "front", 25),
    ("07_02", "slow walk", "anna", "forest", "left", 29.97),
    ("13_01", "SmallJump", "ben", "city", "left", 120),
    (SPECIAL_CHARACTER_NAME, MARKUP, SPECIAL_CHARACTER_NAME, "forest", "front", 25),
]


def get_wrist_position(frame_index):
    """Return the marker's (x, y) position in pixels."""
    return 20 + 12 * (frame_index % 10), 20 + 24 * (frame_index // 10)


def write_marker_clip(directory, clip_id, fps):
    """Write the video and tracks of one clip."""
    positions = np.array([get_wrist_position(index) for index in range(FRAME_COUNT)])
    tracks = make_tracks(positions[:, None] + 0.5, 90, joint_names=["left_wrist"])
    tracks.joints_3d[:] = np.insert(tracks.joints_2d, 2, 1, axis=2)
    tracks.visible[FIRST_OCCLUDED_FRAME:] = False
    tracks_path = get_clip_path(directory, clip_id, ".npz")
    tracks_path.parent.mkdir(parents=True, exist_ok=True)
    tracks.save(tracks_path)
    with open_video_writer(get_clip_path(directory, clip_id, ".mp4"), fps, crf=10) as write_frame:
        for x, y in positions:
            image = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
            image[y - 6 : y + 8, x - 6 : x + 8, 1] = 255
            write_frame(image)


def write_marker_dataset(directory):
    """Write a dataset of four clips, one of which has special characters in its labels."""
    lines = []
    for clip_id, description, character, background, view, fps in _CLIPS:
        write_marker_clip(directory, clip_id, fps)
        labels = {"character": character, "background": background, "view": view}
        record = {"id": clip_id, "motion": clip_id, "description": description, **labels}
        lines.append(json.dumps({**record, "frames": FRAME_COUNT, "fps": fps}) + "\n")
    (directory / "manifest.jsonl").write_text("".join(lines))
    header = {"format_version": 1, "actlets_version": "0.1.0", "blender_version": "none"}
    (directory / "dataset.json").write_text(json.dumps({**header, "config": {"motions": MARKUP}}))
    return directory
