"""One-vs-rest SVMs on the multi-channel kernel of Ullah and Laptev (2012)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# The paper gives no value for C. A constant cannot leak information from test clips.
SVM_C = 100.0


@dataclass(frozen=True)
class KernelSvm:
    """A fitted SVM in dual form, with the kernel exp(-sum over channels of scale * distance)."""

    classes: np.ndarray  # (classes,)
    scales: np.ndarray  # (channels,)
    coefficients: np.ndarray  # (training clips, classes)
    intercepts: np.ndarray  # (classes,)

    def compute_scores(self, distances: Sequence[np.ndarray]) -> np.ndarray:
        """Return (clips, classes) scores from one (clips, training clips) matrix per channel."""
        return compute_kernel(distances, self.scales) @ self.coefficients + self.intercepts


def fit_unweighted_svm(distances: Sequence[np.ndarray], labels: np.ndarray) -> KernelSvm:
    """Fit with equal channel weights, dividing each channel's distances by their mean.

    `distances` has one (clips, clips) matrix per channel. `labels` is (clips,).
    """
    from sklearn.svm import SVC  # Slow to import, and not needed for prediction.

    scales = compute_channel_scales(distances, np.ones(len(distances)))
    classes = np.unique(labels)
    coefficients = np.zeros((len(labels), len(classes)))
    intercepts = np.zeros(len(classes))
    if len(classes) > 1:
        kernel = compute_kernel(distances, scales)
        for class_index, label in enumerate(classes):
            svm = SVC(C=SVM_C, kernel="precomputed").fit(kernel, labels == label)
            coefficients[svm.support_, class_index] = svm.dual_coef_[0]
            intercepts[class_index] = svm.intercept_[0]
    return KernelSvm(classes, scales, coefficients, intercepts)


def compute_channel_scales(distances: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Divide (channels,) `weights` by the mean off-diagonal entry of each (clips, clips) matrix.

    A channel whose distances are all zero gets the scale 0.
    """
    clip_count = len(distances[0])
    pair_count = max(clip_count**2 - clip_count, 1)
    mean_distances = np.array([matrix.sum(dtype=float) for matrix in distances]) / pair_count
    return np.divide(
        weights, mean_distances, out=np.zeros(len(mean_distances)), where=mean_distances > 0
    )


def compute_kernel(distances: Sequence[np.ndarray], scales: np.ndarray) -> np.ndarray:
    """Return the (M, N) kernel from one (M, N) matrix per channel and (channels,) `scales`."""
    exponent = np.zeros(distances[0].shape)
    for matrix, scale in zip(distances, scales, strict=True):
        exponent -= scale * matrix
    return np.exp(exponent, out=exponent)
