"""Trivial channels, for testing the code that uses channels."""

import cv2
import numpy as np

from actlets_recognition.features.channels import Channel


class FirstFrameChannel(Channel):
    """The first frame plus its mirror image, which makes the vector invariant to mirroring."""

    name = "actlet"

    def __init__(self, height=8):
        self.height = height
        self.extract_count = 0

    def settings(self):
        return {"height": self.height}

    def extract(self, clip):
        self.extract_count += 1
        first_frame, *_ = clip.frames(height=self.height, fps=25)
        thumbnail = cv2.resize(first_frame, (8, 8)).astype(np.float32)
        return {"vector": (thumbnail + thumbnail[:, ::-1]).ravel()}


class WhitenedFirstFrameChannel(FirstFrameChannel):
    """Adds a codebook that depends on every training clip."""

    name = "bof"
    learns = True

    def learn(self, features, seed):
        return {"std": np.std([arrays["vector"] for arrays in features], axis=0) + 1}

    def encode(self, features, codebook):
        return features["vector"] / codebook["std"]


def write_noise_clip(directory, seed, brightness=0):
    """Write two identical 8x8 frames of noise in [brightness, brightness + 16)."""
    directory.mkdir(parents=True, exist_ok=True)
    image = np.random.default_rng(seed).integers(0, 16, (8, 8), np.uint8) + np.uint8(brightness)
    for name in ("1.png", "2.png"):
        cv2.imwrite(str(directory / name), image)
    return directory
