"""The actlet channel for neural detectors: second moments of deep features on the moving body."""

from collections.abc import Iterable, Mapping
from typing import override

import numpy as np
from scipy.ndimage import uniform_filter

from actlets_common.errors import ActletsError
from actlets_training.bank import Bank
from actlets_training.features.motion_volume import mirror_volume
from actlets_training.recipes import open_detector
from actlets_training.recipes.protocols import FeatureMapDetector

from ..clip import Clip
from ..distances import compute_euclidean_distances
from ._volume import VOLUME_REVISION, compute_motion_energy, get_motion_volume
from .base import Arrays, Channel

# The side, in cells, of the box filter that smooths the motion energy.
_SMOOTHING_CELL_COUNT = 5
# Actions are nearly invariant to mirroring. A weight below 1 keeps left and right distinguishable.
_MIRROR_WEIGHT = 1 / 3


class NeuralActletChannel(Channel):
    """Second-order pooling of a network's features. `random_seed` selects an untrained control."""

    name = "actlet"
    weighted = True

    def __init__(self, bank: Bank, *, random_seed: int | None = None) -> None:
        detector = open_detector(bank)
        if not isinstance(detector, FeatureMapDetector):
            raise ActletsError(f"{bank.source}: recipe={bank.recipe!r} provides no feature maps")
        self._detector = detector if random_seed is None else detector.create_untrained(random_seed)
        self._settings = {
            "revision": 1,
            "volume": VOLUME_REVISION,
            "bank": bank.compute_digest(),
            "random_seed": random_seed,
        }

    @override
    def settings(self) -> Mapping[str, object]:
        return self._settings

    @override
    def extract(self, clip: Clip) -> Arrays:
        return {"vector": compute_moment_vector(self._detector, get_motion_volume(clip))}

    @override
    def distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compute_euclidean_distances(a, b) ** 2


def compute_moment_vector(detector: FeatureMapDetector, volume: np.ndarray) -> np.ndarray:
    """Encode a (steps, rows, columns, channels) motion volume as a float32 unit vector.

    The result has shape (F (F + 1) / 2,), where F is `detector.feature_count`.
    """
    moments = _compute_second_moments(detector, volume)
    moments += _MIRROR_WEIGHT * _compute_second_moments(detector, map(mirror_volume, volume))
    # The matrix square root reduces the dominance of a few strong features.
    eigenvalues, eigenvectors = np.linalg.eigh(moments)
    square_root = (eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))) @ eigenvectors.T
    vector = square_root[np.triu_indices(len(square_root))]
    return (vector / max(np.linalg.norm(vector), 1e-12)).astype(np.float32)


def _compute_second_moments(
    detector: FeatureMapDetector, volume_steps: Iterable[np.ndarray]
) -> np.ndarray:
    """Sum the features' outer products, weighted by joint probability and motion energy."""
    stride = detector.output_stride
    moments = np.zeros((detector.feature_count, detector.feature_count))
    for maps in detector.compute_feature_maps(volume_steps):
        energy = compute_motion_energy(maps.volume)
        energy = np.add.reduceat(energy, np.arange(0, len(energy), stride))
        energy = uniform_filter(energy, (1, _SMOOTHING_CELL_COUNT, _SMOOTHING_CELL_COUNT))
        energy = energy[:, ::stride, ::stride]
        weights = maps.joint_probabilities.sum(axis=-1) * np.sqrt(np.maximum(energy, 1e-3))
        # A step's total weight grows sublinearly with its motion.
        weights /= np.sqrt(weights.sum(axis=(1, 2), keepdims=True)) + 1e-12
        # The features have half the resolution of the joint probabilities.
        for axis in (1, 2):
            weights = np.add.reduceat(weights, np.arange(0, weights.shape[axis], 2), axis=axis)
        weighted_features = (maps.features * np.sqrt(weights)[..., None]).reshape(weights.size, -1)
        moments += weighted_features.T @ weighted_features
    return moments
