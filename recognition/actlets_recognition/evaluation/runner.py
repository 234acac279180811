"""Evaluation of channels under a protocol: feature extraction, cross-validation and accuracy."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.logging import get_logger
from actlets_common.parallel.executor import Executor

from ..features.cache import FeatureCache, open_feature_cache
from ..features.channels import Channel
from ..features.extraction import ExtractionResult, extract_features
from ..grouping.groups import Grouping, group_clips
from ..grouping.signature import SignatureChannel
from .accuracy import Accuracy, measure_accuracy
from .cross_validation import COMBINED_KEY, Predictions, cross_validate
from .protocols import EvaluationProtocol, Example, Fold
from .protocols.base import count_groups_per_class

logger = get_logger(__name__)

# A dataset counts as complete with up to this fraction of unreadable clips, because the published
# YouTube Actions archive contains one.
_MAX_FAILURE_FRACTION = 0.01


@dataclass(frozen=True)
class Evaluation:
    """The result of an evaluation.

    `predictions` and `accuracy` are keyed by channel name. With several channels they also have
    "combined", and with several motion channels and an appearance channel, "motion".
    """

    protocol: EvaluationProtocol
    channels: Sequence[Channel]
    examples: Sequence[Example]
    classes: Sequence[str]
    folds: Sequence[Fold]
    predictions: Mapping[str, Predictions]
    accuracy: Mapping[str, Accuracy]
    failures: Mapping[Path, ActletsError]
    warnings: Sequence[str]
    notes: Sequence[str]
    # The example indices of each group that was formed by content.
    merged_groups: Sequence[Sequence[int]]

    @property
    def clip_count(self) -> int:
        """The number of usable clips, excluding mirrored copies."""
        return sum(not example.source.mirrored for example in self.examples)

    @property
    def main_key(self) -> str:
        """The key of the result that uses every channel."""
        return COMBINED_KEY if len(self.channels) > 1 else self.channels[0].name

    @property
    def partial_coverage(self) -> str | None:
        """A description of the evaluated subset of a published dataset, or None if complete."""
        total_count = self.clip_count + len(self.failures)
        if coverage := self.protocol.describe_partial_coverage():
            return f"{coverage}; {self.clip_count:,} are usable" if self.failures else coverage
        if self.protocol.is_published and len(self.failures) > _MAX_FAILURE_FRACTION * total_count:
            return f"{self.clip_count:,} usable clips of {total_count:,}"
        return None


def evaluate_protocol(
    protocol: EvaluationProtocol,
    channels: Sequence[Channel],
    executor: Executor,
    *,
    cache: bool = True,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate each channel and their combination on the readable clips of `protocol`."""
    with open_feature_cache(executor, persistent=cache) as feature_cache:
        examples, extraction, grouping = load_examples(protocol, channels, feature_cache, executor)
        folds = protocol.split_examples(examples)
        notes = _describe_small_classes(protocol, examples, folds)
        notes += _describe_leaked_duplicates(examples, extraction, folds)
        for note in notes:
            logger.info("note: %s", note)
        class_names, labels = np.unique(
            [example.label for example in examples], return_inverse=True
        )
        groups = np.array([example.group for example in examples])
        sources = [example.source for example in examples]
        channel_features = [
            (channel, extraction.get_features(channel, sources)) for channel in channels
        ]
        predictions_by_key = cross_validate(
            channel_features, labels, groups, folds, feature_cache, executor, seed=seed
        )
    classes = class_names.tolist()
    return Evaluation(
        protocol=protocol,
        channels=channels,
        examples=examples,
        classes=classes,
        folds=folds,
        predictions=predictions_by_key,
        accuracy={
            key: measure_accuracy(predictions, classes, labels, groups, seed)
            for key, predictions in predictions_by_key.items()
        },
        failures=extraction.failures,
        warnings=extraction.warnings,
        notes=[*protocol.notes, *(grouping.notes if grouping else ()), *notes],
        merged_groups=grouping.merged_groups if grouping else [],
    )


def load_examples(
    protocol: EvaluationProtocol,
    channels: Sequence[Channel],
    cache: FeatureCache,
    executor: Executor,
) -> tuple[list[Example], ExtractionResult, Grouping | None]:
    """Extract features. Return the readable examples, the extraction, and any content grouping.

    The examples have their final groups.
    """
    for note in protocol.notes:
        logger.info("note: %s", note)
    sources = [example.source for example in protocol.examples]
    if not protocol.is_published:
        channels = [*channels, SignatureChannel()]
    extraction = extract_features(sources, channels, cache, executor)
    examples = [example for example in protocol.examples if example.source in extraction.clips]
    if protocol.is_published:
        return examples, extraction, None
    protocol.validate_class_count(examples)
    grouping = group_clips(
        extraction,
        [example.source for example in examples],
        [example.label for example in examples],
        [example.group for example in examples],
    )
    grouped_examples = [
        copy.replace(example, group=examples[index].group)
        for example, index in zip(examples, grouping.first_clip_indices, strict=True)
    ]
    return grouped_examples, extraction, grouping


def _describe_small_classes(
    protocol: EvaluationProtocol, examples: Sequence[Example], folds: Sequence[Fold]
) -> list[str]:
    """Return notes on the classes that are absent from some training or test sets."""
    labels = np.array([example.label for example in examples])
    untrained_classes = {
        label
        for fold in folds
        for label in set(labels[fold.test_indices]) - set(labels[fold.train_indices])
    }
    tested_classes = {label for fold in folds for label in labels[fold.test_indices]}
    small_classes = {
        label
        for label, group_count in count_groups_per_class(examples).items()
        if group_count < protocol.recommended_group_count
    }
    classes_by_message = {
        "Classes with too few groups to be in every test set": small_classes - untrained_classes,
        "Classes that score 0 in a fold whose training set lacks them": untrained_classes,
        "Classes with no test clips, excluded from the mean": set(labels) - tested_classes,
    }
    return [
        f"{message}: {', '.join(sorted(classes))}"
        for message, classes in classes_by_message.items()
        if classes
    ]


def _describe_leaked_duplicates(
    examples: Sequence[Example], extraction: ExtractionResult, folds: Sequence[Fold]
) -> list[str]:
    """Return a note if a test clip is also a training clip. Published folds are not modified."""
    digests = [extraction.clips[example.source].content_digest for example in examples]
    content_ids = np.unique(digests, return_inverse=True)[1]
    leaked_indices: set[int] = set()
    for fold in folds:
        is_leaked = np.isin(content_ids[fold.test_indices], content_ids[fold.train_indices])
        leaked_indices.update(fold.test_indices[is_leaked])
    if not leaked_indices:
        return []
    first_path = Path(*examples[min(leaked_indices)].source.path.parts[-2:])
    return [
        f"{len(leaked_indices):,} test clips have an exact copy in their training set, which "
        f"inflates the accuracy. The first is {first_path}"
    ]
