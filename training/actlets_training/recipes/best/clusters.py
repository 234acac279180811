"""K-means clusters of the trajectories of every joint type."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from .samples import Sample
from .settings import JOINT_TYPE_INDICES, JOINT_TYPES, TRAJECTORY_LENGTH

_MAX_KMEANS_SAMPLE_COUNT = 20_000
# The softmax temperature of the labels, as a fraction of the clusters' variance.
_LABEL_TEMPERATURE = 0.5


@dataclass(frozen=True, eq=False)
class Clusters:
    """Cluster centres in the space of `_embed_trajectories`."""

    centres: np.ndarray  # (joint types, clusters, 2L)
    variances: np.ndarray  # (joint types,) the mean squared distance to the nearest centre

    def compute_squared_distances(self, trajectories: np.ndarray) -> np.ndarray:
        """Return the (..., J, clusters) squared distances of (..., J, L, 2) trajectories."""
        centres = self.centres[list(JOINT_TYPE_INDICES)]
        offsets = _embed_trajectories(trajectories)[..., None, :] - centres
        return np.einsum("...i,...i->...", offsets, offsets)

    def decode_centre(self, type_index: int, cluster_index: int) -> np.ndarray:
        """Return the approximate (L, 2) trajectory of a cluster centre, in character heights."""
        centre = self.centres[type_index, cluster_index]
        return (centre * np.linalg.norm(centre)).reshape(-1, 2)

    def compute_soft_labels(self, trajectories: np.ndarray) -> np.ndarray:
        """Return the (..., J, clusters) cluster probabilities of (..., J, L, 2) trajectories."""
        temperatures = _LABEL_TEMPERATURE * self.variances[JOINT_TYPE_INDICES, None]
        return softmax(self.compute_squared_distances(trajectories) / -temperatures, axis=-1)


def fit_clusters(samples: Sequence[Sample], cluster_count: int, seed: int) -> Clusters:
    """Fit `cluster_count` clusters per joint type to the valid trajectories of `samples`."""
    rng = np.random.default_rng(seed)
    centres, variances = [], []
    for type_index in range(len(JOINT_TYPES)):
        has_type = np.equal(JOINT_TYPE_INDICES, type_index)
        trajectories = np.concatenate(
            [sample.trajectories[sample.is_valid & has_type] for sample in samples]
        )
        if not len(trajectories):
            trajectories = np.zeros((1, TRAJECTORY_LENGTH, 2), np.float32)
        subsample_count = max(cluster_count, min(len(trajectories), _MAX_KMEANS_SAMPLE_COUNT))
        subsample = trajectories[rng.integers(len(trajectories), size=subsample_count)]
        subsample[::2, :, 0] *= -1  # Training mirrors half of its windows.
        kmeans = KMeans(cluster_count, n_init=1, max_iter=50, random_state=seed)
        # A nearly static joint leaves clusters empty.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            kmeans.fit(_embed_trajectories(subsample))
        centres.append(kmeans.cluster_centers_)
        variances.append(max(kmeans.inertia_ / subsample_count, 1e-6))
    return Clusters(np.array(centres, np.float32), np.array(variances, np.float32))


def _embed_trajectories(trajectories: np.ndarray) -> np.ndarray:
    """Flatten and scale to the square root of the norm, so that small motions get clusters."""
    vectors = trajectories.reshape(*trajectories.shape[:-2], 2 * TRAJECTORY_LENGTH)
    return vectors / np.sqrt(np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(0.01))
