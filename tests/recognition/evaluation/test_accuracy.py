import numpy as np
import pytest
from scipy.stats import binomtest

from actlets_recognition.evaluation.accuracy import measure_accuracy
from actlets_recognition.evaluation.cross_validation import Predictions


def measure_label_accuracy(true_labels, predicted_labels, runs=None, groups=None):
    """Measure accuracy over the classes a, b and c, by default with one run and no grouping."""
    indices = np.arange(len(true_labels))
    predictions = Predictions(
        example_indices=indices,
        runs=np.zeros_like(indices) if runs is None else np.array(runs),
        predicted_labels=np.array(predicted_labels),
        margins=np.zeros(len(indices)),
    )
    groups = indices if groups is None else groups
    return measure_accuracy(predictions, "abc", np.array(true_labels), groups, seed=0)


def test_classes_have_equal_weight_regardless_of_size():
    accuracy = measure_label_accuracy([0] * 8 + [1] * 2, [0] * 8 + [1, 2])
    assert accuracy.per_class == {"a": 100, "b": 50}
    assert accuracy.mean_class_accuracy == 75
    assert accuracy.confusion == [[8, 0, 0], [0, 1, 1], [0, 0, 0]]


def test_runs_have_equal_weight_regardless_of_size():
    accuracy = measure_label_accuracy([0] * 4, [0, 1, 1, 1], runs=[1, 2, 2, 2])
    assert accuracy.mean_class_accuracy == pytest.approx(50)


def test_interval_matches_wilson_and_widens_with_groups():
    true_labels, predicted_labels = [0] * 400, [0] * 300 + [1] * 100
    expected_interval = 100 * np.array(binomtest(300, 400).proportion_ci(method="wilson"))
    ungrouped_accuracy = measure_label_accuracy(true_labels, predicted_labels)
    assert ungrouped_accuracy.per_class_interval["a"] == pytest.approx(expected_interval, abs=0.01)
    assert ungrouped_accuracy.interval == pytest.approx(expected_interval, abs=0.7)
    grouped_accuracy = measure_label_accuracy(
        true_labels, predicted_labels, groups=np.arange(400) // 4
    )
    assert np.ptp(grouped_accuracy.interval) == pytest.approx(
        2 * np.ptp(expected_interval), rel=0.15
    )


def test_class_interval_accepts_a_fractional_success_count():
    accuracy = measure_label_accuracy([0] * 3, [0, 1, 1], runs=[1, 2, 2])  # 50% of 3 clips
    assert accuracy.per_class_interval["a"] == pytest.approx((12.5, 87.5), abs=0.1)


def test_mean_interval_is_wide_when_the_bootstrap_is_degenerate():
    assert measure_label_accuracy([0, 0, 1, 1], [0, 0, 0, 0]).interval == pytest.approx(
        (15, 85), abs=0.1
    )
