"""The accuracy of `actlets fit` with ten clips each of five actions, for docs/own-videos.md.

    python benchmarks/few_clips.py DATA [--draws N] [--bank BANK] [--channels A,B] [--workers N]

DATA contains the directories `weizmann`, `action_youtube_naudio` and `everyday`.
Each condition has a row for the motion channels, and one with `appearance` if --channels lists it.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from actlets_common.parallel.factory import open_executor
from actlets_recognition.classification.classifier import Classifier, FittedChannel
from actlets_recognition.evaluation.protocols import Example, open_protocol
from actlets_recognition.features.cache import open_feature_cache
from actlets_recognition.features.channels import Channel
from actlets_recognition.features.extraction import ExtractionResult, extract_features
from actlets_recognition.features.selection import resolve_channels

CLASS_COUNT = 5
SCORE_BIN_EDGES = np.array([0, 0.5, 0.7, 0.9, 1.01])


@dataclass(frozen=True)
class Condition:
    protocol_name: str
    directory_name: str
    clips_per_class: int  # in the training set
    has_disjoint_groups: bool  # whether a class's training and test clips have no group in common


CONDITIONS = {
    "Everyday, other source videos": Condition("folder", "everyday", 10, True),
    "Everyday, any other clips": Condition("folder", "everyday", 10, False),
    "YouTube subset, other groups": Condition("youtube", "action_youtube_naudio", 10, True),
    "Weizmann, other actors (7 clips per class)": Condition("weizmann", "weizmann", 7, True),
}


@dataclass(frozen=True)
class TrialResult:
    """Arrays of shape (N,), with one element per test clip."""

    expected_labels: np.ndarray
    is_correct: np.ndarray
    top_scores: np.ndarray

    def compute_accuracy(self) -> float:
        """Return the mean per-class accuracy, in percent."""
        class_masks = [self.expected_labels == label for label in np.unique(self.expected_labels)]
        return 100 * float(np.mean([self.is_correct[mask].mean() for mask in class_masks]))


def concatenate_results(results: Sequence[TrialResult]) -> TrialResult:
    return TrialResult(
        np.concatenate([result.expected_labels for result in results]),
        np.concatenate([result.is_correct for result in results]),
        np.concatenate([result.top_scores for result in results]),
    )


def split_by_group(
    examples: Sequence[Example], train_count: int, group_ranks: dict[str, float]
) -> tuple[list[Example], list[Example]]:
    """Return the first `train_count` examples in group order, and those of all later groups."""
    sorted_examples = sorted(examples, key=lambda example: group_ranks[example.group])
    train_examples = sorted_examples[:train_count]
    train_groups = {example.group for example in train_examples}
    test_examples = [example for example in sorted_examples if example.group not in train_groups]
    return train_examples, test_examples


def sample_split(
    examples: Sequence[Example], clips_per_class: int, rng: np.random.Generator
) -> tuple[list[Example], list[Example]]:
    """Split `CLASS_COUNT` random classes that have a test clip under a random group order."""
    group_ranks = {group: rng.random() for group in sorted({example.group for example in examples})}
    class_splits = []
    for label in rng.permutation(sorted({example.label for example in examples})):
        class_examples = [example for example in examples if example.label == label]
        train_examples, test_examples = split_by_group(class_examples, clips_per_class, group_ranks)
        if test_examples:
            class_splits.append((train_examples, test_examples))
    train_sets, test_sets = zip(*class_splits[:CLASS_COUNT], strict=True)
    return list(chain.from_iterable(train_sets)), list(chain.from_iterable(test_sets))


def run_trial(
    train_examples: list[Example],
    test_examples: list[Example],
    channels: list[Channel],
    extraction: ExtractionResult,
) -> dict[str, TrialResult]:
    """Return the result of each prefix of `channels` that includes all the motion channels."""
    fitted_channels, test_vectors = [], []
    for channel in channels:
        train_features, test_features = (
            extraction.get_features(channel, [example.source for example in examples])
            for examples in (train_examples, test_examples)
        )
        fitted_channels.append(FittedChannel.fit(channel, train_features, seed=0))
        test_vectors.append(test_features.encode_clips(channel, fitted_channels[-1].codebook))
    labels, groups = np.array([(example.label, example.group) for example in train_examples]).T
    expected_labels = np.array([example.label for example in test_examples])
    min_channel_count = sum(channel.is_motion for channel in channels) or 1
    results = {}
    for channel_count in range(min_channel_count, len(channels) + 1):
        classifier = Classifier.fit(fitted_channels[:channel_count], labels, groups)
        probabilities = classifier.predict_probabilities(
            list(zip(*test_vectors[:channel_count], strict=True))
        )
        is_correct = classifier.svm.classes[probabilities.argmax(axis=1)] == expected_labels
        channel_names = " + ".join(channel.name for channel in channels[:channel_count])
        results[channel_names] = TrialResult(expected_labels, is_correct, probabilities.max(axis=1))
    return results


def print_accuracy_table(results: dict[tuple[str, str], list[TrialResult]]) -> None:
    print("| Test clips | Channels | Accuracy | Draws at 90% or more | Mean score | Correct |")
    print("|---" * 6 + "|")
    for (title, channel_names), trials in results.items():
        accuracies = np.array([trial.compute_accuracy() for trial in trials])
        standard_error = accuracies.std() / len(accuracies) ** 0.5
        pooled_result = concatenate_results(trials)
        print(
            f"| {title} | {channel_names} | {accuracies.mean():.1f} ± {standard_error:.1f} "
            f"| {(accuracies >= 90 - 1e-9).sum()} of {len(accuracies)} "
            f"| {100 * pooled_result.top_scores.mean():.0f} "
            f"| {100 * pooled_result.is_correct.mean():.0f} |"
        )


def print_calibration_table(results: dict[tuple[str, str], list[TrialResult]]) -> None:
    trials_by_channel_names = defaultdict(list)
    for (_, channel_names), trials in results.items():
        trials_by_channel_names[channel_names].extend(trials)
    print("| Channels | Top score | Predictions | Mean score | Correct |")
    print("|---" * 5 + "|")
    for channel_names, trials in trials_by_channel_names.items():
        pooled_result = concatenate_results(trials)
        bin_indices = np.digitize(pooled_result.top_scores, SCORE_BIN_EDGES) - 1
        for bin_index in np.unique(bin_indices):
            is_in_bin = bin_indices == bin_index
            min_score, max_score = SCORE_BIN_EDGES[bin_index : bin_index + 2]
            print(
                f"| {channel_names} | {min_score:.1f} to {max_score:.1f} | {is_in_bin.sum()} "
                f"| {100 * pooled_result.top_scores[is_in_bin].mean():.0f} "
                f"| {100 * pooled_result.is_correct[is_in_bin].mean():.0f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--bank", type=Path)
    parser.add_argument("--channels", default="actlet,fisher,appearance")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    channels = resolve_channels(arguments.channels.split(","), bank=arguments.bank)
    channels.sort(key=lambda channel: not channel.is_motion)
    results = defaultdict(list)
    with (
        open_executor(arguments.workers) as executor,
        open_feature_cache(executor, persistent=True) as cache,
    ):
        for title, condition in CONDITIONS.items():
            directory = arguments.data / condition.directory_name
            examples = open_protocol(condition.protocol_name, directory).examples
            sources = [example.source for example in examples]
            extraction = extract_features(sources, channels, cache, executor)
            examples = [
                example if condition.has_disjoint_groups else replace(example, group=str(index))
                for index, example in enumerate(examples)
                if example.source in extraction.clips
            ]
            for seed in range(arguments.draws):
                rng = np.random.default_rng(seed)
                split = sample_split(examples, condition.clips_per_class, rng)
                for channel_names, result in run_trial(*split, channels, extraction).items():
                    results[title, channel_names].append(result)
    print_accuracy_table(results)
    print()
    print_calibration_table(results)


if __name__ == "__main__":
    main()
