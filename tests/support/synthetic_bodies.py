"""Small datasets for the `best` recipe, in which every joint is a tile on a circular path."""

import numpy as np

from actlets_training.recipes.best.settings import JOINTS
from tests.support.synthetic_datasets import (
    draw_tiles,
    make_texture,
    make_tracks,
    write_clip,
    write_metadata,
)

WIDTH, HEIGHT = 192, 144


def write_body_dataset(directory, clip_count=4, frame_count=60, fps=25):
    """Write a dataset with the joints of the `best` recipe, and return `directory`."""
    centres = [(x, y) for y in (24, 72, 120) for x in (24, 72, 120, 168)]
    tile, records = make_texture((19, 19), seed=99), []
    for index in range(clip_count):
        phases = np.random.default_rng(index).uniform(0, 7, len(JOINTS))
        angles = np.arange(frame_count)[:, None] * 2 * np.pi / 40 + phases
        positions = np.rint(centres + 11 * np.stack([np.cos(angles), np.sin(angles)], axis=2))
        frames = draw_tiles(make_texture((HEIGHT, WIDTH), index), tile, positions)
        tracks = make_tracks(positions, height_px=100, joint_names=JOINTS)
        records.append(write_clip(directory, f"clip{index}", frames, tracks, view="front", fps=fps))
    write_metadata(directory, records, config={})
    return directory


def make_translating_tile_frames(direction, frame_count=17):
    """Return frames in which a tile crosses the image centre at 2 pixels per frame."""
    offsets = np.outer(2 * np.arange(frame_count) - (frame_count - 1), direction)
    background, tile = make_texture((120, 160)) // 2, make_texture((24, 24), seed=1)
    return draw_tiles(background, tile, np.add((80, 60), offsets)[:, None])
