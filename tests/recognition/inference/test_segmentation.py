import numpy as np
import pytest

from actlets_recognition.inference.segmentation import compute_segments


@pytest.mark.parametrize(
    ("middle_probability", "expected_labels"), [(0.4, ["a"]), (0.0, ["a", "b", "a"])]
)
def test_label_changes_only_if_the_gain_exceeds_the_penalty(middle_probability, expected_labels):
    probabilities = np.array([0.9, 0.9, middle_probability, middle_probability, 0.9, 0.9])
    segments = compute_segments(
        motion_mask=np.ones(70, bool),
        fps=10,
        window_times=np.arange(1.0, 7),
        window_probabilities=np.column_stack([probabilities, 1 - probabilities]),
        classes=["a", "b"],
        window_seconds=2,
    )
    assert [segment.label for segment in segments] == expected_labels
