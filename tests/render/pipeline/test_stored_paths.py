"""A dataset, and everything that is derived from it, contains no local path."""

import shutil
from compression import zstd

import cv2
import numpy as np
import pytest

from actlets_common.errors import DatasetError
from actlets_render.config.loading import load_config
from actlets_render.dataset.seal import apply_seal, serialize_record
from actlets_render.pipeline.job import render_dataset
from actlets_render.release.build import release_dataset
from actlets_render.release.verify import verify_dataset
from actlets_render.viewer.page import view_dataset
from tests.support.copied_datasets import read_directory_files, read_json
from tests.support.rendering import get_starter_path

USER_NAME = "alice_example"


def render_clips(home_directory, output_directory, *settings, **options):
    base_settings = ["resolution=64x48", "max_seconds=0.2", "characters=man_slim"]
    paths = {
        "motions": home_directory / "takes",
        "backgrounds": home_directory / "yard.png",
        "out": output_directory,
    }
    return render_dataset(
        load_config(None, [*base_settings, *settings], paths), workers=1, **options
    )


def list_files_with_user_name(directory):
    return [
        name
        for name, content in read_directory_files(directory).items()
        if USER_NAME.encode() in (zstd.decompress(content) if name.endswith(".blend") else content)
    ]


@pytest.fixture(scope="module")
def home_directory(tmp_path_factory):
    """A directory with the input files, and their rendered clips in `dataset`."""
    directory = tmp_path_factory.mktemp("home") / USER_NAME
    (directory / "takes").mkdir(parents=True)
    shutil.copy(get_starter_path("walk_1"), directory / "takes" / "first.bvh")
    shutil.copy(get_starter_path("kick_1"), directory / "takes" / "second.bvh")
    cv2.imwrite(str(directory / "yard.png"), np.full((48, 64, 3), 90, np.uint8))
    render_clips(directory, directory / "dataset", save_blend=True)
    return directory


@pytest.fixture
def copied_dataset_directory(home_directory, tmp_path):
    return shutil.copytree(home_directory / "dataset", tmp_path / "dataset")


def test_dataset_release_and_page_contain_no_local_path(home_directory, tmp_path):
    dataset_directory = home_directory / "dataset"
    assert list_files_with_user_name(dataset_directory) == []
    config = read_json(dataset_directory / "dataset.json")["config"]
    assert (config["motions"], config["backgrounds"]) == ("takes", ["yard.png"])
    release_dataset(dataset_directory, tmp_path / "release")
    view_dataset(dataset_directory, tmp_path / "view")
    assert list_files_with_user_name(tmp_path) == []


def test_dataset_is_repaired_after_it_and_its_inputs_are_moved(home_directory, tmp_path):
    moved_directory = shutil.copytree(home_directory, tmp_path / "moved")
    (moved_directory / "dataset" / "clips" / "first.mp4").unlink()
    report = render_clips(moved_directory, moved_directory / "dataset")
    assert (report.rendered, report.kept) == (1, 1)
    for name in ("dataset.json", "manifest.jsonl"):
        expected_bytes = (home_directory / "dataset" / name).read_bytes()
        assert (moved_directory / "dataset" / name).read_bytes() == expected_bytes


def test_moved_dataset_accepts_another_selection(home_directory, copied_dataset_directory):
    assert render_clips(home_directory, copied_dataset_directory, "select=first").kept == 1


def test_other_motions_in_a_directory_of_the_same_name_are_rejected(
    home_directory, copied_dataset_directory, tmp_path
):
    other_directory = shutil.copytree(home_directory, tmp_path / "other")
    shutil.copy(get_starter_path("run_1"), other_directory / "takes" / "first.bvh")
    with pytest.raises(DatasetError, match=r"contains clips of other motions \(takes\)"):
        render_clips(other_directory, copied_dataset_directory)


def test_verify_counts_missing_clips_without_the_motions(copied_dataset_directory):
    for path in (copied_dataset_directory / "clips").glob("first.*"):
        path.unlink()
    manifest_path = copied_dataset_directory / "manifest.jsonl"
    manifest_path.write_bytes(manifest_path.read_bytes().splitlines(keepends=True)[1])
    (note,) = verify_dataset(copied_dataset_directory).notes
    assert "lacks 1 clip that its config selects, such as one of motion first" in note


@pytest.mark.parametrize("deleted_count", [0, 1])
def test_run_removes_the_absolute_paths_of_an_older_header(
    home_directory, copied_dataset_directory, deleted_count
):
    header_path = copied_dataset_directory / "dataset.json"
    header = read_json(header_path)
    header["config"]["motions"] = str(home_directory / "takes")
    header["config"]["backgrounds"] = [str(home_directory / "yard.png")]
    header_path.write_text(serialize_record(apply_seal(header), indent=2))
    (copied_dataset_directory / ".last-run.json").unlink(missing_ok=True)
    assert verify_dataset(copied_dataset_directory).is_valid
    if deleted_count:
        (copied_dataset_directory / "clips" / "first.mp4").unlink()
    assert (
        render_clips(home_directory, copied_dataset_directory, "select=first").rendered
        == deleted_count
    )
    assert list_files_with_user_name(copied_dataset_directory) == []
    assert render_clips(home_directory, copied_dataset_directory, "select=second").kept == 1
    assert verify_dataset(copied_dataset_directory).is_valid
