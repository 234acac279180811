import json
import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest

from actlets_common.errors import ActletsError
from actlets_render.dataset.reader import Dataset
from actlets_render.release.build import release_dataset
from actlets_render.viewer.clip_assets import write_clip_assets
from actlets_render.viewer.page import view_dataset
from tests.support.copied_datasets import copy_dataset
from tests.support.marker_datasets import (
    FIRST_OCCLUDED_FRAME,
    FRAME_COUNT,
    write_marker_clip,
    write_marker_dataset,
)
from tests.support.synthetic_datasets import write_synthetic_dataset


@pytest.fixture
def dataset_directory(tmp_path):
    return write_marker_dataset(tmp_path / "data")


def read_entries(page_path):
    data_json = re.search(r'id="data">(.*?)</script>', page_path.read_text(encoding="utf-8"))[1]
    return {entry["id"]: entry for entry in json.loads(data_json)["clips"]}


def find_video_path(page_path, clip_id):
    return page_path.parent / "clips" / f"{read_entries(page_path)[clip_id]['key']}.mp4"


def snapshot_directory(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def test_command_writes_page_without_modifying_the_dataset(dataset_directory, run_actlets):
    expected_snapshot = snapshot_directory(dataset_directory)
    result = run_actlets("view", ".", cwd=dataset_directory)
    page_path = dataset_directory.with_name("data-view") / "index.html"
    assert (result.returncode, result.stdout) == (0, f"{page_path}\n")
    assert snapshot_directory(dataset_directory) == expected_snapshot
    entry = read_entries(page_path)["13_01"]
    assert entry["subject"] == "13"
    assert sum(entry["visibleCounts"]) == FIRST_OCCLUDED_FRAME
    assert entry["angleCounts"][2] == FRAME_COUNT
    assert find_video_path(page_path, "13_01").samefile(dataset_directory / "clips" / "13_01.mp4")


def test_rerun_reads_only_changed_clips_and_removes_stale_assets(dataset_directory, monkeypatch):
    page_path = view_dataset(dataset_directory).page
    (page_path.parent / "clips" / "notes.js").write_text("user data")
    manifest_path = dataset_directory / "manifest.jsonl"
    manifest_path.write_text("".join(manifest_path.read_text().splitlines(keepends=True)[:3]))
    (dataset_directory / "clips" / "07_01.mp4").unlink()
    write_marker_clip(dataset_directory, "07_01", 25)
    find_video_path(page_path, "13_01").unlink()
    spy = Mock(wraps=write_clip_assets)
    monkeypatch.setattr("actlets_render.viewer.page.write_clip_assets", spy)

    assert view_dataset(str(dataset_directory)).clip_count == 3
    assert sorted(call.args[1].id for call in spy.call_args_list) == ["07_01", "13_01"]
    assert find_video_path(page_path, "07_01").samefile(dataset_directory / "clips" / "07_01.mp4")
    assert len(list(page_path.parent.glob("clips/[!.]*"))) == 3 * 3 + 1


def test_unreadable_clips_are_reported_and_omitted(dataset_directory, run_actlets, tmp_path):
    (dataset_directory / "clips" / "07_01.npz").write_bytes(b"truncated")
    (dataset_directory / "clips" / "07_02.mp4").unlink()
    result = run_actlets("view", dataset_directory, "--out", tmp_path / "page")
    page_path = tmp_path / "page" / "index.html"
    assert result.returncode == 1
    assert len(read_entries(page_path)) == 2
    for name in ("07_01.npz", "07_02.mp4"):
        assert name in result.stderr
        assert name in page_path.read_text(encoding="utf-8")


@pytest.mark.parametrize("output_name", [".", "clips", "dataset.json"])
def test_never_overwrites_existing_files(dataset_directory, output_name):
    expected_snapshot = snapshot_directory(dataset_directory)
    with pytest.raises(ActletsError, match="was not created by `actlets view`"):
        view_dataset(dataset_directory, dataset_directory / output_name)
    assert snapshot_directory(dataset_directory) == expected_snapshot


def test_rejects_empty_dataset(dataset_directory):
    (dataset_directory / "manifest.jsonl").unlink()
    with pytest.raises(ActletsError, match="contains no clips"):
        view_dataset(dataset_directory)


@pytest.mark.parametrize(
    ("failing_methods", "expected_is_symlink"),
    [(["hardlink_to"], True), (["hardlink_to", "symlink_to"], False)],
)
def test_falls_back_to_symlink_or_copy(
    dataset_directory, monkeypatch, failing_methods, expected_is_symlink
):
    for name in failing_methods:
        monkeypatch.setattr(Path, name, Mock(side_effect=PermissionError))
    video_path = find_video_path(view_dataset(dataset_directory).page, "07_01")
    assert video_path.read_bytes() == (dataset_directory / "clips" / "07_01.mp4").read_bytes()
    assert video_path.is_symlink() == expected_is_symlink


def test_description_and_subject_default_to_the_motion_name(tmp_path):
    directory = write_synthetic_dataset(tmp_path / "data", 1, 1, prefix="09_0")
    (entry,) = read_entries(view_dataset(directory).page).values()
    assert (entry["description"], entry["subject"]) == ("09_00", "9")


def test_displays_release_without_its_source_dataset(dataset_directory, tmp_path):
    release_dataset(dataset_directory, tmp_path / "release", workers=1)
    shutil.rmtree(dataset_directory)
    release = Dataset.open(tmp_path / "release")
    page_path = view_dataset(release.directory).page
    entries = read_entries(page_path)
    assert len(entries) == len(release.clips) == 4
    for clip in release.clips:
        entry = entries[clip.id]
        assert (entry["split"], entry["description"]) == (clip.split, clip.description)
        assert find_video_path(page_path, clip.id).read_bytes() == release.read(clip, ".mp4")


def test_page_contains_no_local_paths(tmp_path):
    config = {"motions": "/home/secret/cmu", "characters": ["C:\\secret\\hero.glb"]}
    directory = copy_dataset(tmp_path / "secret" / "data", ["a", "b"], config=config)
    (directory / "clips" / "b.npz").unlink()
    html = view_dataset(directory).page.read_text(encoding="utf-8")
    assert "secret" not in html
    assert "hero.glb" in html
    assert "b.npz: no such file" in html
