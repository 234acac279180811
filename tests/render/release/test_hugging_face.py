"""A release, loaded from local files by Hugging Face's `datasets`."""

import io

import h5py
import numpy as np
import pytest

from actlets_render.dataset.reader import Dataset
from actlets_render.release.build import release_dataset
from tests.support.copied_datasets import copy_dataset, write_manifest
from tests.support.dependencies import require_module

datasets = require_module("datasets")

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def load_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def load_rows_by_id(directory, **options):
        splits = datasets.load_dataset(str(directory), cache_dir=str(tmp_path / "cache"), **options)
        return {row["json"]["id"]: row for rows in splits.values() for row in rows}

    return load_rows_by_id


@pytest.mark.parametrize("streaming", [False, True])
def test_rows_have_the_files_of_every_clip(release_directory, load_rows, streaming):
    release = Dataset.open(release_directory)
    rows = load_rows(release_directory, streaming=streaming)
    assert len(rows) == 20
    for clip in release.clips:
        row = rows[clip.id]
        assert row["mp4"]["bytes"] == release.read(clip, ".mp4")
        assert row["h5"] == release.read(clip, ".h5")
        for key, array in release.tracks(clip).to_arrays().items():
            np.testing.assert_array_equal(row["npz"][key], array)
        with h5py.File(io.BytesIO(row["h5"])) as pass_file:
            assert pass_file["mask"].shape == (4, 30, 40)


def test_records_with_different_keys_and_types_are_preserved(tmp_path, load_rows):
    # The library infers types from five samples, unless the card declares them.
    source_dataset = Dataset.open(
        copy_dataset(tmp_path / "dataset", [f"clip{index}" for index in range(12)])
    )
    fields = [
        {"inputs": {"fps": 60.5}, "clothing": [[0.5, 0.25, 1.0]] * 2, "remark": "text"},
        {"inputs": {"joint_map": {"head": "Skull"}}, "occluders": [{"gap": 0.5}], "remark": 3},
        *[{"inputs": {}, "clothing": None, "occluders": []}] * 10,
    ]
    clips = [
        clip.model_copy(update=row) for clip, row in zip(source_dataset.clips, fields, strict=True)
    ]
    write_manifest(source_dataset.directory, clips)
    release_dataset(source_dataset.directory, tmp_path / "release")
    rows = load_rows(tmp_path / "release")
    for clip, expected_fields in zip(clips, fields, strict=True):
        assert {key: rows[clip.id]["json"][key] for key in expected_fields} == expected_fields
