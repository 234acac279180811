"""Synthetic recordings: a textured scene, and an object that follows a random trajectory."""

import cv2
import numpy as np

_HEIGHT, _WIDTH = 96, 128


def make_recording(scene_seed, motion_seed, frame_count=30, *, pan_offset=0):
    """Create (96, 128) frames. `pan_offset` moves the camera, by up to 64 pixels."""
    rng = np.random.default_rng(scene_seed)
    blocks = rng.choice(rng.integers(0, 256, 3), (6, 12)) + rng.normal(0, 6, (6, 12))
    scene = cv2.resize(blocks.clip(0, 255).astype(np.uint8), (_WIDTH + 64, _HEIGHT))
    rng = np.random.default_rng(motion_seed)
    phases = np.arange(frame_count)[:, None] * rng.uniform(0.1, 0.4, 2) + rng.uniform(0, 7, 2)
    frames = []
    for x, y in np.round([64, 48] + [40, 28] * np.sin(phases)).astype(int):
        frame = scene[:, pan_offset : pan_offset + _WIDTH].copy()
        frame[y - 8 : y + 8, x - 6 : x], frame[y - 8 : y + 8, x : x + 4] = 255, 0
        frames.append(frame)
    return frames
