"""The shards, read with the webdataset library."""

from collections import defaultdict

import pytest
import webdataset

from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import SPLITS
from actlets_render.release import shard_writer
from actlets_render.release.build import release_dataset
from tests.support.copied_datasets import copy_dataset

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def read_samples(directory, split="*"):
    shard_paths = sorted(map(str, directory.glob(f"shards/{split}-*.tar")))
    return list(webdataset.WebDataset(shard_paths, shardshuffle=False).decode())


def test_shards_contain_every_clip_with_disjoint_subjects(dataset_directory, release_directory):
    splits_by_subject, sample_counts = defaultdict(set), {}
    for split in SPLITS:
        samples = read_samples(release_directory, split)
        sample_counts[split] = len(samples)
        for sample in samples:
            clip_id = sample["json"]["id"]
            assert (sample["__key__"], sample["json"]["split"]) == (clip_id, split)
            for extension in ("mp4", "h5"):
                source_path = dataset_directory / "clips" / f"{clip_id}.{extension}"
                assert sample[extension] == source_path.read_bytes()
            assert sample["npz"]["joints_2d"].shape == (4, 20, 2)
            splits_by_subject[clip_id[:2]].add(split)
    assert sample_counts == {"train": 16, "validation": 2, "test": 2}
    assert [len(splits) for splits in splits_by_subject.values()] == [1] * 10


def test_special_clip_ids_round_trip_across_multiple_shards(tmp_path, monkeypatch):
    clip_ids = [
        "take.1",
        "take_1",
        "take 1",
        "__x__",
        "é <b>|*",
        "走る",
        "-rf",
        "n" * 200,
        "a.b.json",
    ]
    monkeypatch.setattr(shard_writer, "TARGET_SHARD_BYTES", 20_000)
    source_dataset = Dataset.open(copy_dataset(tmp_path / "dataset", clip_ids))
    expected_videos = {clip.id: source_dataset.read(clip, ".mp4") for clip in source_dataset.clips}
    directory = tmp_path / "release"
    release_dataset(source_dataset.directory, directory)
    assert {
        sample["json"]["id"]: sample["mp4"] for sample in read_samples(directory)
    } == expected_videos
    release = Dataset.open(directory)
    assert {clip.id: release.read(clip, ".mp4") for clip in release.clips} == expected_videos
    card = (directory / "README.md").read_text(encoding="utf-8")
    assert "shards/train-{000000..000003}.tar" in card
