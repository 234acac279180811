"""The commands that read a dataset, while `render` writes to it and after it was killed."""

import shutil

import pytest

from actlets_common.errors import DatasetError
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline.manifest_store import open_manifest_store
from actlets_render.release.build import release_dataset
from actlets_render.release.verify import verify_dataset
from actlets_render.viewer.page import view_dataset
from actlets_training.train import train_bank
from tests.support.copied_datasets import FIXTURE_DATASET, write_manifest

IN_PROGRESS_MESSAGE = "a render is in progress"
COMMANDS = {
    "verify": lambda directory, _: verify_dataset(directory),
    "release": release_dataset,
    "view": view_dataset,
    "train": lambda directory, output_path: train_bank(
        directory, output_path, recipe="paper", workers=1
    ),
}


@pytest.fixture
def active_dataset_directory(small_dataset_directory):
    """A dataset with the clips a and b, to which an active run has added c."""
    dataset = Dataset.open(small_dataset_directory)
    write_manifest(small_dataset_directory, dataset.clips[:2])
    with open_manifest_store(small_dataset_directory, dataset.header.config, ["c", "d"]) as store:
        store.add_record(dataset.clips[2])
        yield small_dataset_directory


@pytest.mark.parametrize("command", ["verify", "release", "train"])
def test_commands_reject_a_dataset_that_is_being_rendered(
    active_dataset_directory, tmp_path, command
):
    with pytest.raises(DatasetError, match=IN_PROGRESS_MESSAGE):
        COMMANDS[command](active_dataset_directory, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("has_header", [False, True])
@pytest.mark.parametrize("command", COMMANDS)
def test_commands_report_an_active_first_run(tmp_path, command, has_header):
    with open_manifest_store(tmp_path / "new", FIXTURE_DATASET.header.config, ["a"]) as store:
        if has_header:
            store.update_header({"blender_version": "5.3", "renderer": ""})
        with pytest.raises(DatasetError, match=IN_PROGRESS_MESSAGE):
            COMMANDS[command](tmp_path / "new", tmp_path / "out")


def test_view_shows_the_clips_of_earlier_runs_with_a_note(
    active_dataset_directory, tmp_path, capsys
):
    assert view_dataset(active_dataset_directory, tmp_path / "out").clip_count == 2
    assert IN_PROGRESS_MESSAGE in capsys.readouterr().err


def test_killed_run_is_reported_as_interrupted(active_dataset_directory, tmp_path, capsys):
    directory = shutil.copytree(
        active_dataset_directory, tmp_path / "killed"
    )  # a copy has no locks
    (problem,) = verify_dataset(directory).problems
    assert "a render was interrupted" in problem.message
    with pytest.raises(DatasetError, match="a render was interrupted") as error:
        release_dataset(directory, tmp_path / "out")
    assert "is damaged" not in str(error.value)
    capsys.readouterr()
    assert len(Dataset.open(directory).clips) == 2
    assert "a render was interrupted" in capsys.readouterr().err
