"""K-means clusters of trajectories, and the selection of the most distinct clusters."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin

from .settings import PaperSettings

_MIN_CLUSTER_COUNT = 3
# Determines the cluster count of a small dataset.
_TRAJECTORIES_PER_CLUSTER = 100
# K-means needs more iterations on more data, so the centres are fitted to a subsample.
_MAX_KMEANS_SAMPLE_COUNT = 100_000


@dataclass(frozen=True, eq=False)
class Clusters:
    """The k non-empty clusters of n trajectories."""

    centres: np.ndarray  # (k, 2L) in character heights
    labels: np.ndarray  # (n,)
    distinct_indices: np.ndarray  # the selected clusters, in order of decreasing distinctness

    def predict_labels(self, trajectories: np.ndarray) -> np.ndarray:
        """Return the (m,) indices of the centres nearest to (m, 2L) trajectories."""
        if not len(trajectories):
            return np.empty(0, int)
        return pairwise_distances_argmin(trajectories, self.centres)


def compute_cluster_count(trajectory_count: int, settings: PaperSettings) -> int:
    """Return the paper's k, less for a small dataset, or 0 if two clusters would be too small."""
    if trajectory_count < max(_MIN_CLUSTER_COUNT, 2 * settings.min_cluster_size):
        return 0
    cluster_count = max(_MIN_CLUSTER_COUNT, trajectory_count // _TRAJECTORIES_PER_CLUSTER)
    return min(settings.cluster_count, cluster_count)


def compute_min_cluster_size(trajectory_count: int, settings: PaperSettings) -> int:
    """Scale the paper's minimum cluster size to `trajectory_count`, the maximum over the joints.

    Distinct clusters contain rare motions, so the paper's minimum would discard nearly all clusters
    of a small dataset. The result is at least `trajectory_length` unless the dataset is too small.
    """
    fraction = min(1, trajectory_count / (settings.cluster_count * _TRAJECTORIES_PER_CLUSTER))
    lower_bound = min(settings.trajectory_length, trajectory_count // (2 * _MIN_CLUSTER_COUNT))
    return max(1, lower_bound, int(fraction * settings.min_cluster_size))


def fit_clusters(
    trajectories: np.ndarray, cluster_count: int, settings: PaperSettings, seed: int
) -> Clusters:
    """Cluster (n, 2L) trajectories, and select the same fraction of the clusters as the paper."""
    kmeans = KMeans(cluster_count, n_init=1, random_state=seed)
    # A nearly static joint leaves clusters empty. They are removed below.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        kmeans.fit(_subsample_trajectories(trajectories, seed))
    nonempty_indices, labels = np.unique(kmeans.predict(trajectories), return_inverse=True)
    centres = kmeans.cluster_centers_[nonempty_indices]
    distinct_count = round(cluster_count * settings.distinct_cluster_count / settings.cluster_count)
    return Clusters(centres, labels, select_distinct_clusters(centres, max(2, distinct_count)))


def select_distinct_clusters(centres: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return `cluster_count` indices: the (k, 2L) `centres` with the largest distance sums."""
    return np.argsort(-cdist(centres, centres).sum(axis=1), kind="stable")[:cluster_count]


def _subsample_trajectories(trajectories: np.ndarray, seed: int) -> np.ndarray:
    if len(trajectories) <= _MAX_KMEANS_SAMPLE_COUNT:
        return trajectories
    return np.random.default_rng(seed).choice(trajectories, _MAX_KMEANS_SAMPLE_COUNT, replace=False)
