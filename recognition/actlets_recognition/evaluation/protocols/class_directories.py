"""The `folder` protocol: a user's clips, with one directory per class."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from actlets_common.errors import DatasetError
from actlets_common.io.listing import list_visible_entries

from ...discovery import MAX_DEPTH, find_clips, get_clip_name, list_videos
from ...features.extraction import ClipSource
from .base import EvaluationProtocol, Example, Fold, count_groups_per_class

FOLD_COUNT = 5
_RUN_COUNT = 4
_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "test", "testing"}


class ClassDirectoryProtocol(EvaluationProtocol):
    name = "folder"
    title = "Clips by directory"
    split_description = "Up to five stratified, grouped folds, repeated with four seeds."
    layout_description = "<class>/<clip> or <class>/<group>/<clip>"
    is_published = False
    recommended_group_count = FOLD_COUNT

    def find_examples(self) -> list[Example]:
        root, clips_by_directory = _find_class_root(self.directory)
        class_names = [directory.name for directory, clips in clips_by_directory.items() if clips]
        unlabelled_videos = list_videos(root)
        if not class_names and unlabelled_videos:
            raise DatasetError(
                f"{root}: contains clips but no class directories. Move each clip to a directory "
                f"named after its class, as in {root / 'wave' / unlabelled_videos[0].name}, "
                "or specify the parent directory."
            )
        if len(class_names) > 1 and {name.lower() for name in class_names} <= _SPLIT_NAMES:
            raise DatasetError(
                f"{root}: the subdirectories ({', '.join(class_names)}) are splits, not classes. "
                "Specify one of them, or a directory with one subdirectory per class."
            )
        if root != self.directory:
            self.notes.append(
                f"The classes are the subdirectories of {root.relative_to(self.directory)}"
            )
        self.record_skipped_paths(unlabelled_videos, "clip(s) outside the class directories")
        self.record_skipped_paths(
            [directory for directory, clips in clips_by_directory.items() if not clips],
            "of the directories for containing no clips",
        )
        return [
            Example(ClipSource(clip), directory.name, _get_group_name(clip, directory))
            for directory, clips in clips_by_directory.items()
            for clip in clips
        ]

    def split_examples(self, examples: Sequence[Example]) -> list[Fold]:
        folds = super().split_examples(examples)
        if max(count_groups_per_class(examples).values()) < 2:
            raise DatasetError(
                f"{self.directory}: every class has only one group, so no class can be in both a "
                "training set and a test set. Add clips from other recordings."
            )
        return folds

    def create_folds(self, examples: Sequence[Example]) -> list[Fold]:
        from sklearn.model_selection import StratifiedGroupKFold  # Slow to import.

        labels = [example.label for example in examples]
        groups = [example.group for example in examples]
        fold_count = min(FOLD_COUNT, len(set(groups)), max(Counter(labels).values()))
        if fold_count < 2:
            return []
        with warnings.catch_warnings():
            # The evaluation's notes already list the classes that are too small.
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
            return [
                Fold(train_indices, test_indices, run=seed)
                for seed in range(_RUN_COUNT)
                for train_indices, test_indices in StratifiedGroupKFold(
                    fold_count, shuffle=True, random_state=seed
                ).split(labels, labels, groups)
            ]


def _find_class_root(root: Path) -> tuple[Path, dict[Path, list[Path]]]:
    """Return the parent of the class directories, and the clips of each class directory.

    Descend while only one subdirectory contains clips, as in an extracted archive.
    """
    clips_by_directory = _find_clips_by_subdirectory(root)
    for _ in range(MAX_DEPTH):
        nonempty_directories = [path for path, clips in clips_by_directory.items() if clips]
        if len(nonempty_directories) != 1:
            break
        nested_clips = _find_clips_by_subdirectory(nonempty_directories[0])
        if not any(nested_clips.values()):
            break
        root, clips_by_directory = nonempty_directories[0], nested_clips
    return root, clips_by_directory


def _find_clips_by_subdirectory(root: Path) -> dict[Path, list[Path]]:
    return {entry: find_clips(entry) for entry in list_visible_entries(root) if entry.is_dir()}


def _get_group_name(clip_path: Path, class_directory: Path) -> str:
    """Return the name of the clip's group directory, which identifies one group in all classes.

    A clip directly in `class_directory` is grouped only with the clips that have the same stem.
    """
    parts = clip_path.relative_to(class_directory).parts
    return parts[0] if len(parts) > 1 else f"{class_directory.name}/{get_clip_name(clip_path)}"
