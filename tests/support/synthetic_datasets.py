"""Small datasets without Blender, in which every joint is a textured tile on an elliptic path."""

import json

import cv2
import numpy as np

from actlets_training.recipes.paper.settings import JOINTS
from mocap_synth.annotation.tracks import Tracks
from tests.support.videos import write_video

WIDTH, HEIGHT = 128, 96
# Differs from the recipe's order, and includes a joint that the recipe does not use.
JOINT_NAMES = ("pelvis", *reversed(JOINTS))
VIEW_ANGLES = {"front": 0, "left": 90, "right": -90}


def make_texture(shape, seed=0):
    """Return a uint8 image of smoothed noise."""
    noise = np.random.default_rng(seed).uniform(0, 255, shape).astype(np.float32)
    blurred_noise = cv2.GaussianBlur(noise, (0, 0), 1.2)
    return cv2.normalize(blurred_noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def make_translating_frames(velocity, frame_count, shape=(120, 160)):
    """Return frames of a texture that translates by `velocity`, (x, y) pixels per frame."""
    texture, frames = make_texture(shape), []
    for index in range(frame_count):
        transform = np.float32([[1, 0, velocity[0] * index], [0, 1, velocity[1] * index]])
        frames.append(cv2.warpAffine(texture, transform, shape[::-1], borderMode=cv2.BORDER_WRAP))
    return frames


def make_tracks(joints_2d, view_angle=0.0, height_px=48.0, joint_names=JOINT_NAMES):
    """Return tracks with the (T, J, 2) pixel positions `joints_2d` and an identity camera."""
    frame_count = len(joints_2d)
    return Tracks(
        joint_names=np.array(joint_names),
        joints_2d=np.float32(joints_2d),
        joints_3d=np.zeros((frame_count, len(joint_names), 3), np.float32),
        visible=np.ones((frame_count, len(joint_names)), bool),
        K=np.eye(3),
        world_to_camera=np.tile(np.eye(4), (frame_count, 1, 1)),
        height_px=np.full(frame_count, height_px, np.float32),
        view_angle=np.full(frame_count, view_angle, np.float32),
    )


def draw_tiles(background, tile, positions):
    """Return frames of `background` with a square `tile` centred on the (T, J, 2) `positions`."""
    tile_side_pixels = len(tile)
    frames = [background.copy() for _ in positions]
    for frame, corners in zip(
        frames, np.asarray(positions, int) - tile_side_pixels // 2, strict=True
    ):
        for left, top in corners:
            frame[top : top + tile_side_pixels, left : left + tile_side_pixels] = tile
    return frames


def draw_clip(seed, frame_count, radius=7):
    """Return greyscale frames and the (T, J, 2) pixel positions of their tiles."""
    rng = np.random.default_rng(seed)
    centres = [(x, y) for y in (18, 48, 78) for x in (18, 48, 78, 108)][: len(JOINT_NAMES)]
    angles = np.arange(frame_count)[:, None] * 2 * np.pi / 30 + rng.uniform(0, 7, len(centres))
    positions = np.rint(centres + radius * np.stack([np.cos(angles), 0.8 * np.sin(angles)], axis=2))
    background, tile = make_texture((HEIGHT, WIDTH), seed) // 3, make_texture((17, 17), seed + 1)
    return draw_tiles(background, tile, positions), positions


def write_clip(directory, clip_id, frames, tracks, *, view, fps):
    """Write the video and the tracks of a clip, and return its manifest record."""
    write_video(directory / "clips" / f"{clip_id}.mp4", frames, fps=fps)
    tracks.save(directory / "clips" / f"{clip_id}.npz")
    record = {"id": clip_id, "motion": clip_id, "character": "tiles", "background": "wall"}
    return record | {"view": view, "frames": len(frames), "fps": fps}


def write_metadata(directory, records, config):
    """Write the manifest and the header of a dataset."""
    (directory / "manifest.jsonl").write_text("\n".join(map(json.dumps, records)) + "\n")
    header = {"format_version": 1, "actlets_version": "0.1.0", "blender_version": "none"}
    (directory / "dataset.json").write_text(json.dumps({**header, "config": config}))


def write_synthetic_dataset(
    directory, clip_count=6, frame_count=45, *, views=("front",), radius=7, fps=25, prefix="clip"
):
    """Write a dataset with the joints of the `paper` recipe, and return `directory`."""
    records = []
    for index in range(clip_count):
        view = views[index % len(views)]
        frames, positions = draw_clip(index, frame_count, radius)
        tracks = make_tracks(positions, VIEW_ANGLES[view])
        records.append(
            write_clip(directory, f"{prefix}{index}", frames, tracks, view=view, fps=fps)
        )
    config = {"motions": "/home/someone/motions", "characters": ["C:\\mine\\a.glb"], "seed": 3}
    write_metadata(directory, records, config)
    return directory
