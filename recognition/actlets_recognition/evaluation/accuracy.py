"""Per-class and mean accuracy in per cent, with 95% confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .cross_validation import Predictions

_BOOTSTRAP_SAMPLE_COUNT = 2000
_Z_SCORE = 1.96


@dataclass(frozen=True)
class Accuracy:
    """Accuracy over the classes that have test clips. `confusion` is [true][predicted] counts."""

    mean_class_accuracy: float
    interval: tuple[float, float]
    per_class: dict[str, float]
    per_class_interval: dict[str, tuple[float, float]]
    confusion: list[list[int]]


def measure_accuracy(
    predictions: Predictions,
    classes: Sequence[str],
    labels: np.ndarray,
    groups: np.ndarray,
    seed: int,
) -> Accuracy:
    """Measure the accuracy of `predictions`.

    `labels` (indices into `classes`) and `groups` are (examples,). `seed` seeds the bootstrap.
    """
    rng = np.random.default_rng(seed)
    true_labels = labels[predictions.example_indices]
    class_accuracies, class_intervals, bootstrap_samples = {}, {}, []
    for label in np.unique(true_labels):
        class_mask = true_labels == label
        example_indices = predictions.example_indices[class_mask]
        is_correct = predictions.predicted_labels[class_mask] == label
        # Runs have equal weight, regardless of their number of test clips in this class.
        _, run_indices, run_clip_counts = np.unique(
            predictions.runs[class_mask], return_inverse=True, return_counts=True
        )
        weights = 1 / run_clip_counts[run_indices]
        correct_fraction = float(np.average(is_correct, weights=weights))
        class_accuracies[classes[label]] = round(100 * correct_fraction, 9)
        class_intervals[classes[label]] = _compute_wilson_interval(
            correct_fraction, len(np.unique(example_indices))
        )
        bootstrap_samples.append(
            _bootstrap_accuracy(is_correct, weights, groups[example_indices], rng)
        )
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (true_labels, predictions.predicted_labels), 1)
    mean_accuracy = float(np.mean(list(class_accuracies.values())))

    # The bootstrap interval collapses if groups are few or identical, so Wilson's is its minimum.
    bootstrap_low, bootstrap_high = np.percentile(
        100 * np.mean(bootstrap_samples, axis=0), [2.5, 97.5]
    )
    wilson_low, wilson_high = _compute_wilson_interval(
        mean_accuracy / 100, len(np.unique(predictions.example_indices))
    )
    interval = (min(float(bootstrap_low), wilson_low), max(float(bootstrap_high), wilson_high))
    return Accuracy(mean_accuracy, interval, class_accuracies, class_intervals, confusion.tolist())


def _bootstrap_accuracy(
    is_correct: np.ndarray, weights: np.ndarray, groups: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Resample groups instead of clips, because errors within a group are correlated."""
    group_names, group_indices = np.unique(groups, return_inverse=True)
    correct_weights = np.bincount(group_indices, weights * is_correct)
    total_weights = np.bincount(group_indices, weights)
    samples = rng.integers(len(group_names), size=(_BOOTSTRAP_SAMPLE_COUNT, len(group_names)))
    return correct_weights[samples].sum(axis=1) / total_weights[samples].sum(axis=1)


def _compute_wilson_interval(proportion: float, sample_count: int) -> tuple[float, float]:
    """Return the Wilson score interval in per cent.

    scipy.stats.binomtest requires an integer number of successes. Here `proportion` is a mean over
    runs or classes, so `proportion * sample_count` is usually fractional.
    """
    centre = proportion + _Z_SCORE**2 / (2 * sample_count)
    variance = proportion * (1 - proportion) / sample_count
    half_width = _Z_SCORE * (variance + (_Z_SCORE / (2 * sample_count)) ** 2) ** 0.5
    scale = 100 / (1 + _Z_SCORE**2 / sample_count)
    return max(0.0, scale * (centre - half_width)), min(100.0, scale * (centre + half_width))
