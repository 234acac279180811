from collections import Counter
from itertools import product

import numpy as np
import pytest

from actlets_common.errors import DatasetError
from actlets_recognition.evaluation.protocols import open_protocol
from tests.support.evaluation import create_empty_files, list_clip_paths, list_folds


def test_folds_are_stratified_and_grouped(tmp_path):
    for label, actor, number in product("ab", range(10), range(2)):
        create_empty_files(tmp_path, f"{label}/actor{actor}/{number}.mp4")
    create_empty_files(tmp_path, *(f"c/{number}.MOV" for number in range(10)))
    protocol = open_protocol("folder", tmp_path)
    labels = np.array([example.label for example in protocol.examples])
    actors = np.array([path.split("/")[1] for path in list_clip_paths(protocol)])
    folds = list_folds(protocol)
    assert len(folds) == 20
    assert len({tuple(fold.test_indices) for fold in folds}) > 15
    for run in range(4):
        test_indices = np.concatenate([fold.test_indices for fold in folds if fold.run == run])
        assert sorted(test_indices) == list(range(50))
    for fold in folds:
        assert Counter(labels[fold.test_indices]) == {"a": 4, "b": 4, "c": 2}
        assert set(actors[fold.test_indices]).isdisjoint(actors[fold.train_indices])


def test_wrapper_directories_unrelated_files_and_symlink_cycles_are_skipped(tmp_path):
    root = tmp_path / "download/clips"
    create_empty_files(
        root,
        *("a/1.mp4", "a/2/1.jpg", "a/2/2.jpg", "a/._1.mp4", "a/notes.txt", "a/cover.jpg"),
        *("b/1.gif", "b/2.webm", "docs/readme.txt", "intro.mp4", ".trash/1.mp4"),
    )
    (root / "a/cycle").symlink_to(root / "a")
    protocol = open_protocol("folder", tmp_path)
    paths = [path.removeprefix("download/clips/") for path in list_clip_paths(protocol)]
    assert paths == ["a/1.mp4", "a/2", "b/1.gif", "b/2.webm"]
    assert len(list_folds(protocol)) == 8
    assert all(name in " ".join(protocol.notes) for name in ("intro.mp4", "docs"))


def test_clips_with_the_same_stem_are_in_one_group(tmp_path):
    suffixes = (".avi", ".mp4", "/1.jpg", "/2.jpg")
    for label, number, suffix in product("ab", range(5), suffixes):
        create_empty_files(tmp_path, f"{label}/{number}{suffix}")
    protocol = open_protocol("folder", tmp_path)
    assert len(protocol.examples) == 20
    for fold in list_folds(protocol):
        train_stems = {path[:3] for path in list_clip_paths(protocol, fold.train_indices)}
        test_stems = {path[:3] for path in list_clip_paths(protocol, fold.test_indices)}
        assert train_stems.isdisjoint(test_stems)


def test_split_directories_are_rejected_as_classes(tmp_path):
    for split, label, number in product(("Train", "test"), "ab", range(2)):
        create_empty_files(tmp_path, f"{split}/{label}/{number}.mp4")
    with pytest.raises(DatasetError, match=r"\(Train, test\) are splits, not classes"):
        open_protocol("folder", tmp_path)
    assert len(open_protocol("folder", tmp_path / "Train").examples) == 4


def test_notes_use_paths_relative_to_the_dataset(tmp_path):
    create_empty_files(tmp_path / "clips", "a/1.m2v", "a/2.divx", "a/3/1.jpg", "b/1.mp4", "b/2.mp4")
    protocol = open_protocol("folder", tmp_path)
    assert len(protocol.examples) == 4
    assert protocol.notes == [
        "The classes are the subdirectories of clips",
        "Skipped 1 file that is neither a video nor a frame of a clip: clips/a/3/1.jpg",
    ]
