"""A second run repairs only corrupt files, and preserves the user's edits."""

import json
import shutil
from contextlib import contextmanager

import pytest

from actlets_common.errors import DatasetError
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline import manifest_store
from actlets_render.release.verify import verify_dataset
from tests.support.fault_injection import compute_tree_checksums
from tests.support.rendering import read_manifest


def corrupt_file(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@contextmanager
def edit_manifest(directory):
    records = read_manifest(directory)
    yield records
    text = "".join(json.dumps(record) + "\n" for record in records)
    (directory / "manifest.jsonl").write_text(text)


def pop_backups(directory):
    """Delete the backups of the manifest and the header, and return their concatenated text."""
    paths = [*directory.glob(".manifest-*.jsonl"), *directory.glob(".dataset-*.json")]
    text = "".join(path.read_text(errors="replace") for path in paths)
    for path in paths:
        path.unlink()
    return text


def test_clips_with_corrupt_files_or_records_are_rendered_again(render_job, dataset_directory):
    corrupt_file(dataset_directory / "clips" / "synthetic_kick_1.mp4")
    with edit_manifest(dataset_directory) as records:
        records[1]["id"] = "synthetic_run_0"
    manifest_path = dataset_directory / "manifest.jsonl"
    manifest_path.write_bytes(manifest_path.read_bytes()[:-40] + b"\xff")
    report = render_job.render_dataset(dataset_directory)
    assert (report.rendered, report.kept) == (3, 1)
    assert "synthetic_run_0" in pop_backups(dataset_directory)
    assert compute_tree_checksums(dataset_directory) == render_job.expected_checksums


def test_unsealed_records_are_completed_and_sorted_without_rendering(render_job, dataset_directory):
    with edit_manifest(dataset_directory) as records:
        for record in records:  # These fields are optional in the format.
            del record["description"], record["subject"], record["seal"]
        records[0]["frames"] += 1
        records.reverse()
    assert render_job.render_dataset(dataset_directory).rendered == 0
    assert [clip.model_dump() for clip in Dataset.open(dataset_directory).clips] == [
        clip.model_dump(exclude={"seal"})
        for clip in Dataset.open(render_job.reference_directory).clips
    ]


def test_fields_after_the_seal_persist_and_remain_editable(render_job, dataset_directory):
    header_path = dataset_directory / "dataset.json"
    header_path.write_text(json.dumps(json.loads(header_path.read_text()) | {"owner": "me"}))
    for label in ("first", "second"):
        with edit_manifest(dataset_directory) as records:
            records[0]["label"] = label
        assert verify_dataset(dataset_directory).is_valid
        corrupt_file(dataset_directory / "clips" / "synthetic_kick_1.mp4")
        assert render_job.render_dataset(dataset_directory, "mentions=kick").rendered == 1
        assert Dataset.open(dataset_directory).clips[0].label == label
    assert json.loads(header_path.read_text())["owner"] == "me"
    assert not pop_backups(dataset_directory)


def test_edited_record_without_a_seal_is_preserved(render_job, dataset_directory):
    with edit_manifest(dataset_directory) as records:
        del records[0]["seal"]
        records[0].update(description="edited", view="oblique")
    manifest_path = dataset_directory / "manifest.jsonl"
    manifest_path.write_text(manifest_path.read_text(), encoding="utf-8-sig", newline="\r\n")
    expected_clips = Dataset.open(dataset_directory).clips
    assert render_job.render_dataset(dataset_directory).rendered == 0
    assert Dataset.open(dataset_directory).clips == expected_clips


def test_edited_sealed_field_persists_until_rendering_and_is_then_backed_up(
    render_job, dataset_directory
):
    with edit_manifest(dataset_directory) as records:
        records[0]["description"] = "edited"
    assert render_job.render_dataset(dataset_directory, "mentions=walk").rendered == 0
    assert Dataset.open(dataset_directory).clips[0].description == "edited"
    assert "remove the seal" in verify_dataset(dataset_directory).problems[0].message
    assert render_job.render_dataset(dataset_directory).rendered == 1
    assert "edited" in pop_backups(dataset_directory)
    assert compute_tree_checksums(dataset_directory) == render_job.expected_checksums


@pytest.mark.parametrize("delete_header", [False, True])
def test_deleted_clips_directory_is_recreated(render_job, dataset_directory, delete_header):
    shutil.rmtree(dataset_directory / "clips")
    if delete_header:
        (dataset_directory / "dataset.json").unlink()
    assert render_job.render_dataset(dataset_directory, "mentions=kick").rendered == 1
    assert verify_dataset(dataset_directory).is_valid


def test_corrupt_header_is_recreated_only_if_the_settings_reproduce_a_clip(
    render_job, dataset_directory
):
    (dataset_directory / "dataset.json").write_text('{"format_')
    corrupted_checksums = compute_tree_checksums(dataset_directory)
    with pytest.raises(DatasetError, match="do not reproduce"):
        render_job.render_dataset(dataset_directory, "resolution=[32, 32]")
    assert compute_tree_checksums(dataset_directory) == corrupted_checksums
    assert render_job.render_dataset(dataset_directory).rendered == 0
    assert pop_backups(dataset_directory) == '{"format_'
    assert compute_tree_checksums(dataset_directory) == render_job.expected_checksums


def test_different_settings_are_rejected_without_a_manifest(render_job, dataset_directory):
    (dataset_directory / "manifest.jsonl").unlink()
    with pytest.raises(DatasetError, match="seed was 0 and is now 1"):
        render_job.render_dataset(dataset_directory, "seed=1")


def test_only_the_same_minor_version_may_add_clips(render_job, dataset_directory, monkeypatch):
    stored_version = Dataset.open(dataset_directory).header.actlets_version
    monkeypatch.setattr(manifest_store, "version", lambda _: "99.0.0")
    with pytest.raises(
        DatasetError, match=f'actlets_version was "{stored_version}" and is now "99'
    ):
        render_job.render_dataset(dataset_directory, "takes=2", "mentions=kick")
    monkeypatch.setattr(manifest_store, "version", lambda _: f"{stored_version}9")
    assert render_job.render_dataset(dataset_directory, "takes=2", "mentions=kick").rendered == 1
    assert Dataset.open(dataset_directory).header.actlets_version == stored_version


def test_takes_may_increase_but_not_decrease(render_job, dataset_directory):
    report = render_job.render_dataset(dataset_directory, "takes=2", "mentions=kick")
    assert (report.rendered, report.kept) == (1, 1)
    checksums = compute_tree_checksums(dataset_directory)
    for name, expected_checksum in render_job.expected_checksums.items():
        if name.startswith("clips"):
            assert checksums[name] == expected_checksum
    with pytest.raises(DatasetError, match="takes was 2 and is now 1"):
        render_job.render_dataset(dataset_directory)
