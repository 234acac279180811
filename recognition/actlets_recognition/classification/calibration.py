"""Probability calibration: a softmax over SVM scores, with a cross-validated inverse temperature.

The inverse temperature is named `sharpness`, as in the model file.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from .weighting import fit_kernel_svm

_FOLD_COUNT = 10
# A log-normal prior keeps the sharpness finite when a few validation clips are all classified
# correctly, and determines it when there is no validation clip.
_PRIOR_MEDIAN, _PRIOR_SIGMA = 8.0, 0.7
_SHARPNESS_GRID = np.geomspace(0.1, 100, 140)


def compute_probabilities(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """Convert (..., classes) SVM scores to probabilities of the same shape."""
    return softmax(sharpness * scores, axis=-1)


def fit_sharpness(
    distances: Sequence[np.ndarray], labels: np.ndarray, groups: np.ndarray, *, weighted: bool
) -> float:
    """Return the maximum a posteriori sharpness under grouped cross-validation.

    `distances` has one (clips, clips) matrix per channel. `labels` and `groups` are (clips,).
    """
    negative_log_likelihood = 0.5 * (np.log(_SHARPNESS_GRID / _PRIOR_MEDIAN) / _PRIOR_SIGMA) ** 2
    fold_indices = _assign_folds(labels, groups)
    for fold_index in np.unique(fold_indices):
        train_indices = np.flatnonzero(fold_indices != fold_index)
        train_labels = labels[train_indices]
        test_indices = np.flatnonzero((fold_indices == fold_index) & np.isin(labels, train_labels))
        if not len(test_indices):
            continue
        train_distances = [matrix[np.ix_(train_indices, train_indices)] for matrix in distances]
        test_distances = [matrix[np.ix_(test_indices, train_indices)] for matrix in distances]
        svm = fit_kernel_svm(
            train_distances, train_labels, groups[train_indices], weighted=weighted
        )
        scores = svm.compute_scores(test_distances)
        is_true_class = svm.classes == labels[test_indices, None]
        for grid_index, sharpness in enumerate(_SHARPNESS_GRID):
            likelihoods = compute_probabilities(scores, sharpness)[is_true_class]
            negative_log_likelihood[grid_index] -= np.log(likelihoods + 1e-12).sum()
    return float(_SHARPNESS_GRID[negative_log_likelihood.argmin()])


def _assign_folds(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each clip's fold index. Round-robin over groups sorted by label stratifies them."""
    _, first_clip_indices, group_indices = np.unique(groups, return_index=True, return_inverse=True)
    group_ranks = np.argsort(np.argsort(labels[first_clip_indices], kind="stable"))
    return group_ranks[group_indices] % _FOLD_COUNT
