"""Frame augmentation that imitates real footage: blur, noise and moving distractors."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

# The probability of blur, of noise and of distractors, which are sampled independently.
_EFFECT_PROBABILITY = 0.4
_MAX_DISTRACTOR_COUNT = 4
# In pixels, and pixels per frame, at the motion volume's frame size and rate.
_DISTRACTOR_SIZE_RANGE = (5, 60)
_MAX_DISTRACTOR_SPEED = 6.0


@dataclass(frozen=True)
class Augmentation:
    """The augmentation parameters of one clip. A value of 0 disables its effect."""

    seed: int
    blur_sigma: float  # in pixels
    noise_sigma: float  # in grey levels
    distractor_count: int

    @classmethod
    def sample_for_clip(cls, seed: int, clip_id: str) -> Self:
        """Sample parameters that depend only on `seed` and `clip_id`."""
        rng = np.random.default_rng([seed, zlib.crc32(clip_id.encode())])
        has_blur, has_noise, has_distractors = (rng.random(3) < _EFFECT_PROBABILITY).tolist()
        return cls(
            seed=int(rng.integers(2**32)),
            blur_sigma=has_blur * rng.uniform(0.4, 1.2),
            noise_sigma=has_noise * rng.uniform(0.7, 3.5),
            distractor_count=has_distractors * int(rng.integers(1, _MAX_DISTRACTOR_COUNT + 1)),
        )

    def augment_frames(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield augmented copies of (H, W) uint8 frames."""
        rng = np.random.default_rng(self.seed)
        distractors = [_Distractor(rng) for _ in range(self.distractor_count)]
        for frame_index, frame in enumerate(frames):
            image: np.ndarray = frame.astype(np.float32)
            for distractor in distractors:
                distractor.draw_sprite(image, frame_index)
            if self.blur_sigma:
                image = cv2.GaussianBlur(image, (0, 0), self.blur_sigma)
            if self.noise_sigma:
                image += self.noise_sigma * rng.standard_normal(image.shape, np.float32)
            yield (image + 0.5).clip(0, 255).astype(np.uint8)


class _Distractor:
    """A textured sprite that oscillates and may also translate, wrapping at the image borders."""

    def __init__(self, rng: np.random.Generator) -> None:
        sprite_size = np.exp(
            rng.uniform(*np.log(_DISTRACTOR_SIZE_RANGE)) + rng.uniform(-0.4, 0.4, 2)
        )
        width, height = sprite_size.astype(int).tolist()

        def sample_smooth_noise(grid_side_length: int) -> np.ndarray:
            grid = rng.standard_normal((grid_side_length, grid_side_length), np.float32)
            return cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC)

        x_coordinates, y_coordinates = (
            np.linspace(-1, 1, width),
            np.linspace(-1, 1, height)[:, None],
        )
        edge_distance = (
            1 - np.hypot(x_coordinates, y_coordinates) - 0.25 * np.abs(sample_smooth_noise(4))
        )
        alpha = (edge_distance * sprite_size.min() / 2).clip(0, 1)
        brightness, contrast = rng.uniform(20, 220), rng.uniform(5, 40)
        intensity = brightness + contrast * sample_smooth_noise(int(rng.integers(2, 12)))
        self._sprite = np.dstack([intensity * alpha, alpha]).astype(np.float32)
        self._initial_position = rng.random(2)  # as fractions of the image size
        velocity = rng.uniform(-_MAX_DISTRACTOR_SPEED, _MAX_DISTRACTOR_SPEED, 2) * (1, 0.4)
        self._velocity = velocity * (rng.random() < 0.6)
        # x and y in pixels, and the rotation in units of 3 degrees.
        self._amplitudes = rng.uniform(-8, 8, 3)
        self._radians_per_frame = rng.uniform(0.1, 0.7)

    def draw_sprite(self, image: np.ndarray, frame_index: int) -> None:
        """Composite the sprite onto the (H, W) float32 `image` in place."""
        image_size, sprite_size = np.array(image.shape[::-1]), np.array(self._sprite.shape[1::-1])
        *translation, rotation = self._amplitudes * np.sin(self._radians_per_frame * frame_index)
        position = self._initial_position * image_size + self._velocity * frame_index
        position = (position + sprite_size) % (image_size + sprite_size) - sprite_size
        transform: np.ndarray = cv2.getRotationMatrix2D((sprite_size / 2).tolist(), 3 * rotation, 1)
        transform[:, 2] += position + translation
        intensity, alpha = cv2.split(cv2.warpAffine(self._sprite, transform, image_size.tolist()))
        image += intensity - image * alpha
