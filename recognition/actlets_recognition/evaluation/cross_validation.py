"""Cross-validated predictions for each channel and for combinations of channels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from actlets_common.parallel.executor import Executor, unwrap_result

from ..classification.weighting import fit_kernel_svm, has_learned_weights
from ..features.cache import CacheEntry, FeatureCache
from ..features.channels import Channel
from ..features.extraction import CachedFeatures
from .protocols import Fold

# Result keys for the combination of all channels, and of the motion channels only.
COMBINED_KEY, MOTION_KEY = "combined", "motion"
# Minimum fraction of a fold's training clips that its codebook is learned from.
_MIN_CODEBOOK_FRACTION = 0.8


@dataclass(frozen=True)
class Predictions:
    """The test predictions of all folds, concatenated. Every array has the shape (predictions,)."""

    example_indices: np.ndarray
    runs: np.ndarray
    predicted_labels: np.ndarray
    # Score of the predicted class minus score of the true class: 0 for a correct prediction.
    margins: np.ndarray


@dataclass(frozen=True)
class _DistanceTask:
    """The pairwise distances of all clips, under a codebook learned from `train_indices` only."""

    channel: Channel
    features: CachedFeatures
    train_indices: np.ndarray
    seed: int
    output_entry: CacheEntry


@dataclass(frozen=True)
class _ChannelCombination:
    channel_names: list[str]
    weighted: bool


@dataclass(frozen=True)
class _FoldResult:
    predicted_labels: np.ndarray
    margins: np.ndarray


def select_codebook_indices(folds: Sequence[Fold]) -> list[np.ndarray]:
    """Return, for each fold, the subset of its training indices that its codebook is learned from.

    One codebook per fold would dominate the run time. Assign `folds` round-robin to the fewest
    groups whose common training indices cover 80% of each fold's. Unlike contiguous blocks,
    round-robin assignment keeps every class in every codebook.
    """
    for group_count in range(1, len(folds)):
        fold_groups = [folds[start::group_count] for start in range(group_count)]
        indices_by_group = []
        for fold_group in fold_groups:
            common_indices = reduce(np.intersect1d, (fold.train_indices for fold in fold_group))
            max_train_count = max(len(fold.train_indices) for fold in fold_group)
            if len(common_indices) < _MIN_CODEBOOK_FRACTION * max_train_count:
                break
            indices_by_group.append(common_indices)
        else:
            return [indices_by_group[index % group_count] for index in range(len(folds))]
    return [fold.train_indices for fold in folds]


def cross_validate(
    channel_features: Sequence[tuple[Channel, CachedFeatures]],
    labels: np.ndarray,
    groups: np.ndarray,
    folds: Sequence[Fold],
    cache: FeatureCache,
    executor: Executor,
    *,
    seed: int,
) -> dict[str, Predictions]:
    """Return the test predictions by channel name, and by `MOTION_KEY` and `COMBINED_KEY`.

    `labels` (class indices) and `groups` are (examples,). A combination is present only if it has
    several channels, and the motion combination only if it excludes a channel.
    """
    entries_by_fold = _cache_distances(channel_features, folds, cache, executor, seed)
    combinations = _list_combinations([channel for channel, _ in channel_features])
    predict_fold = partial(_predict_fold, combinations, labels, groups)
    fold_tasks = list(zip(folds, entries_by_fold, strict=True))
    results = _run_tasks(executor, predict_fold, fold_tasks, "Folds")
    return {
        name: Predictions(
            example_indices=np.concatenate([fold.test_indices for fold in folds]),
            runs=np.concatenate([np.full(len(fold.test_indices), fold.run) for fold in folds]),
            predicted_labels=np.concatenate([result[name].predicted_labels for result in results]),
            margins=np.concatenate([result[name].margins for result in results]),
        )
        for name in combinations
    }


def _cache_distances(
    channel_features: Sequence[tuple[Channel, CachedFeatures]],
    folds: Sequence[Fold],
    cache: FeatureCache,
    executor: Executor,
    seed: int,
) -> list[dict[str, CacheEntry]]:
    """Compute uncached distance matrices. Return all entries, indexed [fold][channel name]."""
    tasks: dict[CacheEntry, _DistanceTask] = {}
    entries_by_fold: list[dict[str, CacheEntry]] = [{} for _ in folds]
    codebook_indices = select_codebook_indices(folds)
    for channel, features in channel_features:
        feature_keys = [entry.path.stem for entry in features.entries]
        channel_key = (channel.name, dict(channel.get_learning_settings()), seed, feature_keys)
        for entries, indices in zip(entries_by_fold, codebook_indices, strict=True):
            # Without a codebook, all folds have the same cache key and use one matrix.
            train_indices = indices if channel.learns else indices[:0]
            entry = cache.get_entry("distances", channel_key, train_indices.tolist())
            entries[channel.name] = entry
            tasks[entry] = _DistanceTask(channel, features, train_indices, seed, entry)
    uncached_tasks = [task for entry, task in tasks.items() if not entry.exists()]
    _run_tasks(executor, _write_distances, uncached_tasks, "Distances")
    return entries_by_fold


def _list_combinations(channels: Sequence[Channel]) -> dict[str, _ChannelCombination]:
    """Return the channel combinations to evaluate, by result key."""
    members_by_key = {channel.name: [channel] for channel in channels}
    motion_channels = [channel for channel in channels if channel.is_motion]
    if 1 < len(motion_channels) < len(channels):
        members_by_key[MOTION_KEY] = motion_channels
    if len(channels) > 1:
        members_by_key[COMBINED_KEY] = list(channels)
    return {
        key: _ChannelCombination([member.name for member in members], has_learned_weights(members))
        for key, members in members_by_key.items()
    }


def _run_tasks[Task, Result](
    executor: Executor, function: Callable[[Task], Result], tasks: Sequence[Task], description: str
) -> list[Result]:
    # Complete all tasks before raising an error, so that the successful ones are cached.
    task_results = list(executor.map(function, tasks, description=description))
    return [unwrap_result(result) for _, result in task_results]


def _write_distances(task: _DistanceTask) -> None:
    codebook = task.channel.learn(task.features.select_clips(task.train_indices), task.seed)
    vectors = task.features.encode_clips(task.channel, codebook)
    distances = task.channel.distances(vectors, vectors).astype(np.float32)
    task.output_entry.write({"distances": distances})


def _predict_fold(
    combinations: Mapping[str, _ChannelCombination],
    labels: np.ndarray,
    groups: np.ndarray,
    task: tuple[Fold, Mapping[str, CacheEntry]],
) -> dict[str, _FoldResult]:
    """Fit each combination on a fold's training clips, and predict its test clips."""
    fold, entries = task
    train_indices, test_indices = fold.train_indices, fold.test_indices
    distances_by_channel = {
        name: entry.read()["distances"][:, train_indices] for name, entry in entries.items()
    }
    results = {}
    for key, combination in combinations.items():
        distances = [distances_by_channel[name] for name in combination.channel_names]
        svm = fit_kernel_svm(
            [matrix[train_indices] for matrix in distances],
            labels[train_indices],
            groups[train_indices],
            weighted=combination.weighted,
        )
        scores = svm.compute_scores([matrix[test_indices] for matrix in distances])
        # A true class that is absent from the training set gets the minimum score.
        is_true_class = svm.classes == labels[test_indices, None]
        true_scores = np.where(is_true_class, scores, scores.min(axis=1, keepdims=True)).max(axis=1)
        predicted_labels = svm.classes[scores.argmax(axis=1)]
        results[key] = _FoldResult(predicted_labels, scores.max(axis=1) - true_scores)
    return results
