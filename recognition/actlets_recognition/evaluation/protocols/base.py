"""The base class of evaluation protocols, with their common records and functions."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from actlets_common.errors import DatasetError

from ...discovery import describe_skipped_files, find_skipped_files
from ...features.extraction import ClipSource

# Pairwise distance matrices make memory use quadratic in the number of clips.
MAX_CLIP_COUNT = 10_000
PAPER_COLUMNS = ("bof", "actlet", "combined")


@dataclass(frozen=True)
class Example:
    """A labelled clip. No `group` occurs in both the training set and the test set of a fold."""

    source: ClipSource
    label: str
    group: str


@dataclass(frozen=True)
class Fold:
    """A split of example indices. Accuracy is computed per `run`, then averaged over runs."""

    train_indices: np.ndarray
    test_indices: np.ndarray
    run: int = 0


class EvaluationProtocol(ABC):
    """A local copy of a dataset. The constructor finds and validates its examples."""

    name: ClassVar[str]
    title: ClassVar[str]
    split_description: ClassVar[str]
    layout_description: ClassVar[str]
    # The groups of a published protocol are fixed. Others are merged by content.
    is_published: ClassVar[bool] = True
    # A class with fewer groups is reported in a note.
    recommended_group_count: ClassVar[int] = 0
    # Number of clips in the complete dataset, by class name.
    official_clip_counts: ClassVar[Mapping[str, int]] = {}
    # Accuracy in Ullah and Laptev (2012), by class name, in the order of `PAPER_COLUMNS`.
    paper_accuracy: ClassVar[Mapping[str, tuple[float, float, float]]] = {}

    def __init__(self, directory: Path) -> None:
        if not directory.is_dir():
            cause = "is not a directory" if directory.exists() else "no such directory"
            expected_description = (
                "the directory of the extracted dataset"
                if self.is_published
                else f"a directory with the layout {self.layout_description}"
            )
            raise DatasetError(f"{directory}: {cause}. Specify {expected_description}.")
        self.directory = directory
        self.notes: list[str] = []
        self.examples = self.find_examples()
        if not self.examples:
            raise DatasetError(
                f"{directory}: contains no clips with the layout {self.layout_description}"
            )
        if len(self.examples) > MAX_CLIP_COUNT:
            raise DatasetError(
                f"{directory}: contains {len(self.examples):,} clips; "
                f"the limit is {MAX_CLIP_COUNT:,}"
            )
        if skipped_paths := find_skipped_files(directory, ignore_annotations=self.is_published):
            self.notes.append(describe_skipped_files(skipped_paths, directory))
        self.split_examples(self.examples)  # Fail before feature extraction if no split exists.

    @abstractmethod
    def find_examples(self) -> list[Example]:
        """Find the clips that the protocol uses, in a deterministic order."""

    def create_folds(self, examples: Sequence[Example]) -> list[Fold]:
        """Create leave-one-group-out folds. Mirrored clips are used for training only."""
        groups = np.array([example.group for example in examples])
        is_original = np.array([not example.source.mirrored for example in examples])
        return [
            Fold(np.flatnonzero(groups != group), np.flatnonzero((groups == group) & is_original))
            for group in np.unique(groups)
        ]

    def describe_partial_coverage(self) -> str | None:
        """Describe the available subset of the official dataset. Return None if complete."""
        actual_counts = Counter(
            example.label for example in self.examples if not example.source.mirrored
        )
        official_counts = Counter(self.official_clip_counts)
        if not official_counts - actual_counts:
            return None
        return (
            f"{(official_counts & actual_counts).total():,} of {official_counts.total():,} clips, "
            f"in {len(actual_counts)} of {len(official_counts)} classes"
        )

    def split_examples(self, examples: Sequence[Example]) -> list[Fold]:
        """Return the folds that have training and test clips. Raise DatasetError if none does."""
        self.validate_class_count(examples)
        folds = [
            fold
            for fold in self.create_folds(examples)
            if len(fold.train_indices) and len(fold.test_indices)
        ]
        if not folds:
            raise DatasetError(
                f"{self.directory}: the {len(examples):,} usable clips cannot be split into "
                f"training and test sets. The protocol is: {self.split_description}"
            )
        return folds

    def validate_class_count(self, examples: Sequence[Example]) -> None:
        """Raise DatasetError if `examples` has fewer than two classes."""
        if len(labels := {example.label for example in examples}) < 2:
            actual_description = f"only {labels.pop()!r}" if labels else "none"
            raise DatasetError(
                f"{self.directory}: expected usable clips of at least two classes, "
                f"got {actual_description}"
            )

    def record_skipped_paths(self, paths: Sequence[Path], description: str) -> None:
        """Append a note with the number of skipped `paths` and one example, if there are any."""
        if paths:
            # Reports are distributed to other people, so they omit the dataset's location.
            first_path = paths[0].relative_to(self.directory)
            self.notes.append(f"Skipped {len(paths):,} {description}, such as {first_path}")


def count_groups_per_class(examples: Iterable[Example]) -> Counter[str]:
    """Count the distinct groups of each class."""
    return Counter(label for label, _ in {(example.label, example.group) for example in examples})


def deduplicate_clips[Key: Hashable](clips: Iterable[tuple[Key, Path]]) -> dict[Key, Path]:
    """Select one path per key, preferring a video file to a frame directory.

    Two paths of the same type with one key indicate two copies of the dataset, which is an error.
    """
    path_by_key: dict[Key, Path] = {}
    for key, path in sorted(clips, key=lambda clip: clip[1].is_dir()):
        first_path = path_by_key.setdefault(key, path)
        if first_path != path and first_path.is_dir() == path.is_dir():
            raise DatasetError(
                f"{path}: is a duplicate of {first_path}. "
                "Specify a directory with one copy of the dataset."
            )
    return path_by_key
