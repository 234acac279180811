"""The detector of the `paper` recipe: linear SVMs on densely sampled HOF patches."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from ...bank import Bank
from ...features import hof
from ..protocols import Responses
from .settings import PaperSettings


class LinearDetector:
    """A `Detector` with (N, hof.DESCRIPTOR_LENGTH) `weights` and (N,) `biases`."""

    def __init__(self, settings: PaperSettings, weights: np.ndarray, biases: np.ndarray) -> None:
        self.settings = settings
        self.weights = weights
        self.biases = biases
        self.frame_height = settings.frame_height
        self.fps = settings.fps

    def responses(self, frames: Iterable[np.ndarray]) -> Iterator[Responses]:
        settings, patches = self.settings, None
        for span in hof.compute_spans(frames, settings.hof_settings, settings.dense_frame_stride):
            if patches is None:
                centres, side_lengths = _build_patch_grid(span.image_size, settings)
                patches = hof.Patches(centres, side_lengths, span.image_size)
                heights = side_lengths / settings.patch_size
            scores = patches.compute_descriptors(span) @ self.weights.T
            scores += self.biases
            yield Responses(span.start, span.stop, centres, heights, scores)

    def create_untrained(self, seed: int) -> Self:
        """Replace every weight vector with a Gaussian vector of the same norm."""
        noise = np.random.default_rng(seed).standard_normal(self.weights.shape, np.float32)
        scale = np.linalg.norm(self.weights, axis=1) / np.linalg.norm(noise, axis=1)
        return type(self)(self.settings, noise * scale[:, None], self.biases)

    def get_reference_frame(self, responses: Responses) -> float:
        """Return the middle of the span."""
        return (responses.start + responses.stop) / 2

    def compute_anchors(self, paths: np.ndarray) -> np.ndarray:
        """Return the mean points, on which the training patches are centred."""
        return paths.mean(axis=1)


def create_detector(bank: Bank) -> LinearDetector:
    """Validate the settings and weights of `bank`, and create its detector."""
    settings, actlet_count = bank.parse_settings(PaperSettings), len(bank.actlets)
    bank.validate_parameters(
        {"weights": (actlet_count, hof.DESCRIPTOR_LENGTH), "biases": (actlet_count,)}
    )
    return LinearDetector(settings, bank.parameters["weights"], bank.parameters["biases"])


def _build_patch_grid(
    image_size: tuple[int, int], settings: PaperSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return (P, 2) centres and (P,) side lengths for `hof.Patches`: a symmetric grid per size."""

    def compute_coordinates(side_length: float) -> np.ndarray:
        # The margin keeps half of an outer cell inside the image. An even count of at least four
        # puts a patch in every half and third of the image, and none on the centre line.
        margin = min(side_length / 3, 1 / 4)
        patch_count = (1 - 2 * margin) / (side_length * settings.dense_spatial_stride) + 1
        return np.linspace(margin, 1 - margin, max(4, 2 * round(patch_count / 2)))

    width, height = image_size
    grids = []
    for side_length in settings.dense_patch_sizes:
        x_coordinates, y_coordinates = (
            compute_coordinates(side_length * height / width),
            compute_coordinates(side_length),
        )
        grids.append(np.stack(np.meshgrid(x_coordinates, y_coordinates), axis=2).reshape(-1, 2))
    return np.concatenate(grids), np.repeat(settings.dense_patch_sizes, list(map(len, grids)))
