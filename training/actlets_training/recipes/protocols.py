"""The interface through which recognition runs a bank of any recipe."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np


@dataclass(frozen=True, eq=False)
class Responses:
    """The scores of N actlets at P positions, for the span from frame `start` to frame `stop`."""

    start: int
    stop: int
    centres: np.ndarray  # (P, 2) x and y, as fractions of the frame's width and height
    heights: np.ndarray  # (P,) estimated body heights, as fractions of the frame's height
    scores: np.ndarray  # (P, N) positive where the actlet is detected


class Detector(Protocol):
    """A bank that runs on greyscale frames of `frame_height` rows at `fps` frames per second."""

    frame_height: int
    fps: float

    def responses(self, frames: Iterable[np.ndarray]) -> Iterator[Responses]:
        """Score (frame_height, W) uint8 frames in evenly spaced spans, at the same positions."""
        ...

    def create_untrained(self, seed: int) -> Self:
        """Return a copy with random weights, as an experimental control."""
        ...

    def get_reference_frame(self, responses: Responses) -> float:
        """Return the frame index, possibly fractional, at which `responses` locates the joints."""
        ...

    def compute_anchors(self, paths: np.ndarray) -> np.ndarray:
        """Return the (N, 2) point of (N, L + 1, 2) joint paths that `Responses.centres` locates.

        The result has the unit of `paths`.
        """
        ...


@dataclass(frozen=True, eq=False)
class FeatureMaps:
    """Dense features for T consecutive output steps on a grid of (rows, columns) positions."""

    volume: np.ndarray  # the steps of the motion volume that the output steps cover
    features: np.ndarray  # (T, ceil(rows / 2), ceil(columns / 2), feature_count)
    joint_probabilities: np.ndarray  # (T, rows, columns, joint types)


@runtime_checkable
class FeatureMapDetector(Detector, Protocol):
    """A detector that also exposes dense features of the motion volume."""

    # The spacing of the outputs, in steps and in cells of the motion volume.
    output_stride: int
    feature_count: int

    def compute_feature_maps(self, volume_steps: Iterable[np.ndarray]) -> Iterator[FeatureMaps]:
        """Yield the features of a motion volume's (rows, columns, 32) steps, in chunks."""
        ...
