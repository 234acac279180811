import json

import numpy as np
import pytest

from actlets_common.errors import DatasetError
from actlets_render.dataset import reader
from actlets_render.dataset.clip_files import read_frames
from actlets_render.dataset.reader import Dataset, SealError, read_manifest
from actlets_render.release.build import release_dataset
from tests.support.copied_datasets import copy_dataset, flip_bit, write_long_dataset


def test_video_in_shard_decodes_like_the_original(dataset_directory, release_directory):
    dataset, release = Dataset.open(dataset_directory), Dataset.open(release_directory)
    assert release.file(release.clips[3], ".mp4") is None
    np.testing.assert_equal(
        list(release.video(release.clips[3]).frames()),
        list(dataset.video(dataset.clips[3]).frames()),
    )


def test_detects_every_bit_flip_in_a_manifest_record(tmp_path):
    manifest_path = copy_dataset(tmp_path, ["a"]) / "manifest.jsonl"
    original_line = manifest_path.read_bytes()
    corrupted_lines = [flip_bit(original_line, index) for index in range(8 * len(original_line))]
    manifest_path.write_bytes(b"\n".join([original_line, *corrupted_lines]))
    valid_clip, *results = read_manifest(tmp_path, check_seals=True)
    assert valid_clip.id == "a"
    assert len(results) >= len(corrupted_lines)
    assert all(isinstance(result, DatasetError) for result in results)


def test_seal_allows_reformatting_and_appended_fields_but_not_edits(small_dataset_directory):
    manifest_path = small_dataset_directory / "manifest.jsonl"
    record = json.loads(manifest_path.read_bytes().splitlines()[0])
    lines = [json.dumps(record | {"label": "custom"}), json.dumps(record | {"view": "above"})]
    manifest_path.write_bytes("\r\n".join(lines).encode())
    extended_clip, seal_error = read_manifest(small_dataset_directory, check_seals=True)
    assert extended_clip.label == "custom"
    assert isinstance(seal_error, SealError)
    assert seal_error.clip.view == "above"


@pytest.mark.parametrize(
    ("limit_name", "expected_message"),
    [
        ("MAX_RECORD_BYTES", r"release\.json: .* over the limit of 1,000"),
        ("MAX_MANIFEST_BYTES", r"manifest\.jsonl: .* over the limit of 1,000"),
        ("MAX_TRACKS_BYTES", r"\.npz: cannot read the tracks: .* the limit is"),
    ],
)
def test_rejects_file_over_size_limit(release_directory, monkeypatch, limit_name, expected_message):
    monkeypatch.setattr(reader, limit_name, 1000)
    with pytest.raises(DatasetError, match=expected_message):
        release = Dataset.open(release_directory)
        release.tracks(release.clips[0])


def test_rejects_newer_release_format(release_copy):
    (release_copy / "release.json").write_text('{"release_format": 2}')
    with pytest.raises(DatasetError, match=r"release format 2 is newer.*Upgrade"):
        Dataset.open(release_copy)


@pytest.mark.parametrize("is_release", [False, True])
def test_video_of_a_one_frame_clip_has_its_frame(tmp_path, is_release):
    directory = write_long_dataset(tmp_path / "dataset", frame_count=1)
    if is_release:
        directory = release_dataset(directory, tmp_path / "release").folder
    dataset = Dataset.open(directory)
    (frame,) = dataset.video(dataset.clips[0]).frames(colour=True)
    np.testing.assert_array_equal(frame, read_frames(dataset, dataset.clips[0], range(1))[0])
