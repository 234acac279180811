"""The average precision of the actlets on held-out clips."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import average_precision_score

from .clusters import Clusters
from .layers import OUTPUT_STRIDE
from .network import Network
from .samples import Sample
from .settings import JOINT_TYPE_INDICES, JOINT_TYPES


def evaluate_actlets(
    network: Network, clusters: Clusters, samples: Sequence[Sample]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the average precision and the chance precision, both (joint types, clusters).

    An actlet ranks the joints of its own type. Both values are NaN for a cluster without positives.
    """
    average_precision, chance_precision = np.full(
        (2, *clusters.centres.shape[:2]), np.nan, np.float32
    )
    if not samples:
        return average_precision, chance_precision
    results = [_score_joints(network, clusters, sample) for sample in samples]
    type_indices, labels, scores = map(np.concatenate, zip(*results, strict=True))
    for type_index in range(len(JOINT_TYPES)):
        has_type = type_indices == type_index
        type_labels, type_scores = labels[has_type], scores[has_type]
        for label in np.unique(type_labels):
            is_positive = type_labels == label
            average_precision[type_index, label] = average_precision_score(
                is_positive, type_scores[:, label]
            )
            chance_precision[type_index, label] = is_positive.mean()
    return average_precision, chance_precision


def _score_joints(
    network: Network, clusters: Clusters, sample: Sample
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the (n,) types, (n,) true clusters and (n, clusters) scores of the valid joints."""
    chunks = network.compute_activations(sample.load_volume())
    features = np.concatenate([chunk.head_features for chunk in chunks])
    step_indices, joint_indices = np.nonzero(sample.is_valid[::OUTPUT_STRIDE])
    positions = sample.positions[step_indices * OUTPUT_STRIDE, joint_indices]
    nearest_outputs = np.rint((positions - 0.5) / OUTPUT_STRIDE).astype(int)
    columns, rows = nearest_outputs.clip(0, np.array(features.shape[2:0:-1]) - 1).T
    type_indices = np.array(JOINT_TYPE_INDICES)[joint_indices]
    probabilities = network.predict_actlets(features[step_indices, rows, columns])
    scores = probabilities[np.arange(len(type_indices)), type_indices]
    squared_distances = clusters.compute_squared_distances(sample.trajectories[::OUTPUT_STRIDE])
    return type_indices, squared_distances[step_indices, joint_indices].argmin(axis=1), scores
