"""The interest points of one clip."""

from dataclasses import dataclass

import numpy as np

HOG_DIMENSION = 72
DESCRIPTOR_DIMENSION = 162


@dataclass(frozen=True, eq=False)
class Stips:
    """N interest points, sorted by time. Positions are zero-based pixel and frame indices."""

    y: np.ndarray  # (N,) int32
    x: np.ndarray  # (N,) int32
    t: np.ndarray  # (N,) int32
    sigma2: np.ndarray  # (N,) int32, spatial variance in pixels²: 4, 8, ... 128
    tau2: np.ndarray  # (N,) int32, temporal variance in frames²: 2 or 4
    descriptors: np.ndarray  # (N, 162) float32: 72 HOG values, then 90 HOF values
    shape: tuple[int, int, int]  # the clip's frame count, height and width

    def __len__(self) -> int:
        return len(self.t)
