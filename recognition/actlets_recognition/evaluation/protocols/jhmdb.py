"""The J-HMDB protocol, for the dataset's videos or its frame directories."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from actlets_common.errors import DatasetError
from actlets_common.io.listing import list_visible_entries

from ...discovery import find_clips, get_clip_name, walk_directories
from ...features.extraction import ClipSource
from .base import EvaluationProtocol, Example, Fold, deduplicate_clips

_SPLIT_FILE_PATTERN = re.compile(
    r"(?P<label>.+)_test_split(?P<separator>_?)(?P<number>[0-9]+)\.txt"
)
_SPLIT_LINE_PATTERN = re.compile(r"(?P<clip_name>.+?)(?:\.avi)?\s+(?P<subset>[012])")
_TRAIN_SUBSET, _TEST_SUBSET = "1", "2"
_OFFICIAL_CLIP_COUNT, _OFFICIAL_CLASS_COUNT, _OFFICIAL_SPLIT_COUNT = 928, 21, 3

# Split number -> clip ID ("<class>/<clip>") -> _TRAIN_SUBSET or _TEST_SUBSET.
type _Splits = dict[int, dict[str, str]]


class JhmdbProtocol(EvaluationProtocol):
    name = "jhmdb"
    title = "J-HMDB"
    split_description = "The mean over the official splits."
    layout_description = "<class>/<clip>.avi or <class>/<clip>/00001.png, listed in the split files"

    def find_examples(self) -> list[Example]:
        self._splits = _read_splits(self.directory)
        listed_ids = {clip_id for split in self._splits.values() for clip_id in split}
        path_by_id = deduplicate_clips(
            (f"{path.parent.name}/{get_clip_name(path)}", path)
            for path in find_clips(self.directory)
        )
        unlisted_paths = [path for clip_id, path in path_by_id.items() if clip_id not in listed_ids]
        self.record_skipped_paths(unlisted_paths, "clip(s) not listed in any split file")
        return [
            Example(ClipSource(path), label=path.parent.name, group=clip_id)
            for clip_id, path in sorted(path_by_id.items())
            if clip_id in listed_ids
        ]

    def create_folds(self, examples: Sequence[Example]) -> list[Fold]:
        folds = []
        for split_number, split in sorted(self._splits.items()):
            subsets = np.array([split.get(example.group, "") for example in examples])
            train_indices = np.flatnonzero(subsets == _TRAIN_SUBSET)
            test_indices = np.flatnonzero(subsets == _TEST_SUBSET)
            folds.append(Fold(train_indices, test_indices, run=split_number))
        return folds

    def describe_partial_coverage(self) -> str | None:
        labels = {example.label for example in self.examples}
        complete_split_count = sum(
            labels <= {clip_id.partition("/")[0] for clip_id in split}
            for split in self._splits.values()
        )
        if (
            len(self.examples) >= _OFFICIAL_CLIP_COUNT
            and len(labels) >= _OFFICIAL_CLASS_COUNT
            and complete_split_count >= _OFFICIAL_SPLIT_COUNT
        ):
            return None
        return (
            f"{len(self.examples)} of {_OFFICIAL_CLIP_COUNT} clips, "
            f"in {len(labels)} of {_OFFICIAL_CLASS_COUNT} classes, "
            f"with {complete_split_count} of {_OFFICIAL_SPLIT_COUNT} splits"
        )


def _read_splits(root: Path) -> _Splits:
    """Read the largest set of split files under `root`, which excludes the sub-J-HMDB splits."""
    candidates: dict[tuple[Path, str], _Splits] = defaultdict(lambda: defaultdict(dict))
    for directory in walk_directories(root):
        for path in list_visible_entries(directory):
            if match := _SPLIT_FILE_PATTERN.fullmatch(path.name):
                splits = candidates[directory, match["separator"]]
                splits[int(match["number"])].update(_read_split_file(path, match["label"]))
    if not candidates:
        raise DatasetError(
            f"{root}: contains no split files, such as catch_test_split1.txt. Extract splits.zip "
            "next to the clips, and specify the directory that contains both."
        )
    return dict(max(candidates.values(), key=lambda splits: sum(map(len, splits.values()))))


def _read_split_file(path: Path, label: str) -> dict[str, str]:
    """Return the subset of each clip ID. Clips in subset 0 (unused) are omitted."""
    subset_by_id = {}
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for line_number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            continue
        match = _SPLIT_LINE_PATTERN.fullmatch(line)
        if not match:
            raise DatasetError(
                f"{path}, line {line_number}: expected a clip name followed by 0, 1 or 2, "
                f"got {line[:80]!r}"
            )
        if match["subset"] in (_TRAIN_SUBSET, _TEST_SUBSET):
            subset_by_id[f"{label}/{match['clip_name']}"] = match["subset"]
    return subset_by_id
