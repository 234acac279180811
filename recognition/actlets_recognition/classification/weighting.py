"""Least-squares SVMs on a kernel whose channel weights are learned from the training clips."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import linalg

from ..features.channels import Channel
from .kernel import KernelSvm, compute_channel_scales, compute_kernel, fit_unweighted_svm

# Sum of the channel weights. A small sum gives a wide kernel, which suits few clips with
# high-dimensional vectors.
TOTAL_WEIGHT = 0.3
RIDGE_PENALTY = 0.003
# Candidate weights before normalisation. A finer grid overfits small training sets.
_WEIGHT_LEVELS = (1, 2, 4)
_MAX_SEARCH_CLIP_COUNT = 600


def has_learned_weights(channels: Sequence[Channel]) -> bool:
    """Return True if `channels` use learned weights, and False for the paper's equal weights."""
    return any(channel.weighted for channel in channels)


def fit_kernel_svm(
    distances: Sequence[np.ndarray], labels: np.ndarray, groups: np.ndarray, *, weighted: bool
) -> KernelSvm:
    """Call `fit_weighted_svm` if `weighted` is true, otherwise `fit_unweighted_svm`."""
    if weighted:
        return fit_weighted_svm(distances, labels, groups)
    return fit_unweighted_svm(distances, labels)


def fit_weighted_svm(
    distances: Sequence[np.ndarray], labels: np.ndarray, groups: np.ndarray
) -> KernelSvm:
    """Fit a class-balanced least-squares SVM with learned channel weights.

    `distances` has one (clips, clips) matrix per channel. `labels` and `groups` are (clips,).
    """
    classes, targets, ridge_penalties = _build_regression_problem(labels)
    weights = TOTAL_WEIGHT * learn_channel_weights(distances, labels, groups)
    scales = compute_channel_scales(distances, weights)
    kernel = compute_kernel(distances, scales)
    kernel[np.diag_indices_from(kernel)] += ridge_penalties
    coefficients = linalg.solve(kernel, targets, assume_a="sym", overwrite_a=True)
    return KernelSvm(classes, scales, coefficients, np.zeros(len(classes)))


def learn_channel_weights(
    distances: Sequence[np.ndarray], labels: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Select (channels,) weights that sum to 1 by leave-one-group-out grid search.

    The arguments are those of `fit_weighted_svm`. Leave-one-clip-out would favour channels that
    encode the scene, because clips from one source video have the same background.
    """
    # Equal weights are the first candidate, so argmax selects them in a tie.
    grid = product(_WEIGHT_LEVELS, repeat=len(distances))
    normalized_grid = (tuple(np.divide(levels, sum(levels))) for levels in grid)
    candidates = np.array(list(dict.fromkeys(normalized_grid)))
    if len(candidates) == 1:
        return candidates[0]
    sample_indices = np.random.default_rng(0).permutation(len(labels))[:_MAX_SEARCH_CLIP_COUNT]
    sample_distances = [matrix[np.ix_(sample_indices, sample_indices)] for matrix in distances]
    _, targets, ridge_penalties = _build_regression_problem(labels[sample_indices])
    correlations = []
    for weights in candidates:
        scales = compute_channel_scales(sample_distances, TOTAL_WEIGHT * weights)
        regularized_kernel = compute_kernel(sample_distances, scales) + np.diag(ridge_penalties)
        scores = compute_leave_group_out_scores(regularized_kernel, targets, groups[sample_indices])
        correlations.append(np.vdot(scores, targets) / (np.linalg.norm(scores) + 1e-3))
    return candidates[np.argmax(np.round(correlations, 4))]


def compute_leave_group_out_scores(
    regularized_kernel: np.ndarray, targets: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return each clip's scores under a fit that excludes its group, as (clips, classes).

    `regularized_kernel` is (clips, clips), `targets` (clips, classes) and `groups` (clips,). One
    matrix inverse replaces a refit per group (An et al., 2007).
    """
    inverse_kernel = np.linalg.inv(regularized_kernel)
    return targets - np.linalg.solve(
        inverse_kernel * (groups[:, None] == groups), inverse_kernel @ targets
    )


def _build_regression_problem(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the classes, centred one-hot targets, and penalties proportional to class size."""
    classes, class_indices, class_counts = np.unique(
        labels, return_inverse=True, return_counts=True
    )
    class_size_per_clip = class_counts[class_indices]
    targets = np.eye(len(classes))[class_indices] - 1 / len(classes)
    return classes, targets, RIDGE_PENALTY * class_size_per_clip / class_size_per_clip.mean()
