"""The accuracies of Ullah and Laptev (2012), for an evaluation on the same dataset."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from ..classification.weighting import has_learned_weights
from .cross_validation import COMBINED_KEY
from .protocols import PAPER_COLUMNS
from .runner import Evaluation

# Public copies often lack a few clips. These are the minimum fractions of the official counts.
_MIN_TOTAL_FRACTION, _MIN_CLASS_FRACTION = 0.95, 0.75


@dataclass(frozen=True)
class PaperResult:
    """One column of the paper's table, in per cent."""

    per_class: dict[str, float]
    # Whether the evaluation's result with the same key uses the paper's features and kernel.
    is_same_method: bool

    @property
    def mean_class_accuracy(self) -> float:
        return round(fmean(self.per_class.values()), 2)


def select_paper_results(evaluation: Evaluation) -> dict[str, PaperResult]:
    """Return the paper's results by result key, or none if too many clips are missing."""
    protocol = evaluation.protocol
    if not protocol.paper_accuracy or not _is_nearly_complete(evaluation):
        return {}
    same_method_keys = {channel.name for channel in evaluation.channels if not channel.weighted}
    if same_method_keys == {"actlet", "bof"} and not has_learned_weights(evaluation.channels):
        same_method_keys.add(COMBINED_KEY)
    return {
        key: PaperResult(
            {label: row[column] for label, row in protocol.paper_accuracy.items()},
            key in same_method_keys,
        )
        for column, key in enumerate(PAPER_COLUMNS)
    }


def _is_nearly_complete(evaluation: Evaluation) -> bool:
    official_counts = Counter(evaluation.protocol.official_clip_counts)
    usable_counts = official_counts & Counter(
        example.label for example in evaluation.examples if not example.source.mirrored
    )
    return usable_counts.total() >= _MIN_TOTAL_FRACTION * official_counts.total() and all(
        usable_counts[label] >= _MIN_CLASS_FRACTION * official_count
        for label, official_count in official_counts.items()
    )
