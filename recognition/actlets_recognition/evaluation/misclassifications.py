"""The misclassified clips of an evaluation, by cell of the confusion matrix."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from .cross_validation import Predictions


@dataclass(frozen=True)
class Misclassification:
    """A clip that had the same incorrect label in `error_count` of its `test_count` tests."""

    example_index: int
    # The maximum, over those tests, of the predicted class's score minus the true class's.
    margin: float
    error_count: int
    test_count: int


def group_misclassifications(
    predictions: Predictions, labels: np.ndarray
) -> dict[tuple[int, int], list[Misclassification]]:
    """Return the clips of each (true, predicted) cell, sorted by cell and by descending margin.

    `labels` is the (examples,) class indices.
    """
    example_indices = predictions.example_indices.tolist()
    test_counts = Counter(example_indices)
    margins_by_error = defaultdict(list)
    for index, predicted_label, margin in zip(
        example_indices, predictions.predicted_labels.tolist(), predictions.margins, strict=True
    ):
        if predicted_label != labels[index]:
            margins_by_error[index, predicted_label].append(float(margin))
    clips_by_cell = defaultdict(list)
    for (index, predicted_label), margins in margins_by_error.items():
        clips_by_cell[int(labels[index]), predicted_label].append(
            Misclassification(index, max(margins), len(margins), test_counts[index])
        )
    return {
        cell: sorted(clips, key=lambda clip: -clip.margin)
        for cell, clips in sorted(clips_by_cell.items())
    }
