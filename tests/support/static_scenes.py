"""Frames of a scene in which nothing moves, with the disturbances of a real camera."""

import cv2
import numpy as np

DISTURBANCES = ("none", "noise", "exposure", "shake", "pan", "clock")


def make_static_frames(disturbance, frame_count=30, seed=0):
    """Create (120, 160) uint8 frames of random rectangles, with one of `DISTURBANCES`."""
    rng = np.random.default_rng(seed)
    scene = np.full((240, 320), 110, np.float32)
    for x, y, width, height, level in rng.integers(1, (320, 240, 50, 50, 220), (150, 5)):
        scene[y : y + height, x : x + width] = level
    scene = cv2.GaussianBlur(scene, (0, 0), 0.8)
    frames = []
    for index in range(frame_count):
        angle, *translation = rng.normal(0, (0.7, 2, 2)) * (disturbance == "shake")
        transform = cv2.getRotationMatrix2D((160, 120), angle, 1)
        transform[:, 2] += np.add(translation, (-80 + index * (disturbance == "pan"), -60))
        frame = cv2.warpAffine(scene, transform, (160, 120))
        if disturbance == "noise":
            frame += rng.normal(0, 12, frame.shape)
        elif disturbance == "exposure":
            frame *= 1 + 0.25 * np.sin(index / 3)
        frames.append(np.clip(frame, 0, 255).astype(np.uint8))
        if disturbance == "clock":
            cv2.putText(frames[-1], f"12:0{index // 25}", (5, 20), cv2.FONT_HERSHEY_PLAIN, 1, 255)
    return frames
