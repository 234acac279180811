"""Fitting a model to one directory of clips per class, with a cross-validated accuracy estimate."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from actlets_common.errors import ActletsError
from actlets_common.logging import get_logger
from actlets_common.parallel.executor import Executor
from actlets_common.parallel.factory import open_executor
from actlets_common.text import escape_surrogates

from .classification.classifier import Classifier, FittedChannel
from .classification.model import MODEL_FORMAT, Model
from .classification.training_clips import select_training_clips
from .evaluation.accuracy import Accuracy, measure_accuracy
from .evaluation.cross_validation import COMBINED_KEY, MOTION_KEY, cross_validate
from .evaluation.protocols import Example, Fold
from .evaluation.protocols.base import count_groups_per_class
from .evaluation.protocols.class_directories import FOLD_COUNT, ClassDirectoryProtocol
from .evaluation.runner import load_examples
from .features.cache import FeatureCache, open_feature_cache
from .features.channels import Channel
from .features.extraction import CachedFeatures
from .features.selection import resolve_bank, resolve_channels
from .features.status import StatusChannel

logger = get_logger(__name__)


@dataclass(frozen=True, eq=False)
class FitResult:
    """A fitted model and its cross-validated accuracy."""

    model: Model
    # Covers the classes with at least two groups. None if there are fewer than two such classes.
    accuracy: Accuracy | None
    # Accuracy of the motion channels. None unless they are combined with an appearance channel.
    motion_accuracy: Accuracy | None
    # The error of each clip that was skipped as unreadable.
    failures: Mapping[Path, ActletsError]


class _FittingProtocol(ClassDirectoryProtocol):
    """The `folder` protocol with one run, accepting datasets too small to cross-validate."""

    def split_examples(self, examples: Sequence[Example]) -> list[Fold]:
        """Return the first run's folds, without test clips whose class has no training clip."""
        self.validate_class_count(examples)
        if sum(group_count > 1 for group_count in count_groups_per_class(examples).values()) < 2:
            return []
        labels = np.array([example.label for example in examples])
        folds = []
        for fold in self.create_folds(examples):
            is_trained_class = np.isin(labels[fold.test_indices], labels[fold.train_indices])
            if fold.run == 0 and is_trained_class.any():
                folds.append(copy.replace(fold, test_indices=fold.test_indices[is_trained_class]))
        return folds


def fit(
    folder: str | Path,
    out: str | Path | None = None,
    *,
    bank: str | Path | None = None,
    recipe: str | None = None,
    channels: Sequence[str] | None = None,
    appearance_model: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    seed: int = 0,
) -> FitResult:
    """Fit a model to the clips in `folder`, and save it to `out` unless that is None.

    The layout is `folder`/<class>/<clip> or `folder`/<class>/<group>/<clip>. Copies and clips of
    one recording are also grouped by content. The keyword arguments correspond to the options of
    `actlets fit`; `seed` seeds the codebooks and the bootstrap.
    """
    protocol = _FittingProtocol(Path(folder))
    if out is not None:
        MODEL_FORMAT.validate_output_path(Path(out))
    resolved_bank = resolve_bank(bank, recipe)
    resolved_channels = resolve_channels(
        channels, bank=resolved_bank, appearance_model=appearance_model
    )
    with (
        open_executor(workers, scheduler, input_paths=[protocol.directory]) as executor,
        open_feature_cache(executor, persistent=cache) as feature_cache,
    ):
        examples, extraction, _ = load_examples(
            protocol, [*resolved_channels, StatusChannel()], feature_cache, executor
        )
        training_indices = select_training_clips(
            extraction,
            [example.source for example in examples],
            [example.label for example in examples],
        )
        examples = [examples[index] for index in training_indices]
        folds = protocol.split_examples(examples)
        labels = np.array([escape_surrogates(example.label) for example in examples])
        groups = np.array([example.group for example in examples])
        sources = [example.source for example in examples]
        channel_features = [
            (channel, extraction.get_features(channel, sources)) for channel in resolved_channels
        ]
        accuracy, motion_accuracy = _estimate_accuracy(
            channel_features, labels, groups, folds, feature_cache, executor, seed
        )
        fitted_channels = [
            FittedChannel.fit(channel, features, seed) for channel, features in channel_features
        ]
    model = Model(
        classifier=Classifier.fit(fitted_channels, labels, groups),
        bank=resolved_bank,
        clip_counts=Counter(labels.tolist()),
        accuracy=accuracy.mean_class_accuracy if accuracy else None,
        appearance_model=appearance_model and Path(appearance_model).name,
    )
    small_classes = sorted(
        name for name, clip_count in model.clip_counts.items() if clip_count < FOLD_COUNT
    )
    if small_classes:
        logger.info(
            "note: These classes have fewer than five clips, and need more: %s",
            ", ".join(small_classes),
        )
    if out is not None:
        model.save(out)
    return FitResult(model, accuracy, motion_accuracy, extraction.failures)


def _estimate_accuracy(
    channel_features: Sequence[tuple[Channel, CachedFeatures]],
    labels: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[Fold],
    cache: FeatureCache,
    executor: Executor,
    seed: int,
) -> tuple[Accuracy | None, Accuracy | None]:
    """Return the values of `FitResult.accuracy` and `FitResult.motion_accuracy`."""
    if not folds:
        return None, None
    classes, class_indices = np.unique(labels, return_inverse=True)
    predictions_by_key = cross_validate(
        channel_features, class_indices, groups, folds, cache, executor, seed=seed
    )

    def measure_combination(combination_key: str, channels: Sequence[Channel]) -> Accuracy:
        predictions = predictions_by_key[combination_key if len(channels) > 1 else channels[0].name]
        return measure_accuracy(predictions, classes.tolist(), class_indices, groups, seed)

    all_channels = [channel for channel, _ in channel_features]
    motion_channels = [channel for channel in all_channels if channel.is_motion]
    accuracy = measure_combination(COMBINED_KEY, all_channels)
    if 0 < len(motion_channels) < len(all_channels):
        return accuracy, measure_combination(MOTION_KEY, motion_channels)
    return accuracy, None
