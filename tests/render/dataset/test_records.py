"""The stored keys of format 1. A change to these lists needs a new format version."""

import json

import pytest

from actlets_common.errors import DatasetError
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import Clip, Header, Release, ReleasedClip, parse_record
from tests.support.copied_datasets import FIXTURE_DIRECTORY, update_manifest_checksums

CLIP_KEYS = "id motion character background view frames fps motion_checksum inputs checksums"


@pytest.mark.parametrize(
    ("schema", "expected_keys"),
    [
        (Header, "format_version config actlets_version blender_version renderer"),
        (Clip, CLIP_KEYS),
        (ReleasedClip, f"{CLIP_KEYS} split key shard members"),
        (Release, "release_format name version actlets_version manifest_sha256 about dataset"),
    ],
)
def test_stored_keys_and_their_order(schema, expected_keys):
    assert list(schema.model_fields) == expected_keys.split()


@pytest.mark.parametrize(("schema", "name"), [(Clip, "dataset-1"), (ReleasedClip, "release-1")])
def test_manifest_records_round_trip_byte_for_byte(schema, name):
    lines = (FIXTURE_DIRECTORY / name / "manifest.jsonl").read_bytes().splitlines()
    assert len(lines) == 3
    assert [parse_record(schema, line, name).model_dump_json().encode() for line in lines] == lines


@pytest.mark.parametrize(
    "field_overrides", [{"frames": 0}, {"frames": 10**30}, {"fps": 0}, {"fps": -4}]
)
def test_rejects_out_of_range_frame_count_or_rate(small_dataset_directory, field_overrides):
    update_manifest_checksums(small_dataset_directory, **field_overrides)
    with pytest.raises(DatasetError, match=f"line 1: damaged: {next(iter(field_overrides))}"):
        Dataset.open(small_dataset_directory)


@pytest.mark.parametrize(
    "field_overrides", [{"shard": "../other.tar"}, {"key": "../a"}, {"members": {"mp4": [-1, 5]}}]
)
def test_rejects_record_that_points_outside_the_release(release_copy, field_overrides):
    manifest_path = release_copy / "manifest.jsonl"
    record = json.loads(manifest_path.read_bytes().splitlines()[0])
    manifest_path.write_text(json.dumps(record | field_overrides))
    with pytest.raises(DatasetError, match=f"line 1: damaged: {next(iter(field_overrides))}"):
        Dataset.open(release_copy)
