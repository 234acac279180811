"""Repair, rebuilding, training and viewing, with clips that Blender renders."""

import shutil

import numpy as np
import pytest

from actlets_render.config.loading import load_config
from actlets_render.pipeline.job import render_dataset
from actlets_render.release.build import release_dataset
from actlets_render.release.verify import verify_dataset
from actlets_render.viewer.page import view_dataset
from actlets_training.train import train_bank
from tests.support.copied_datasets import flip_bit, read_directory_files

SETTINGS = ["select=synthetic_jacks_*", "resolution=96x72", "max_seconds=2", "views=front"]


def render_clips(output_directory):
    return render_dataset(load_config(None, SETTINGS, {"out": output_directory}), workers=1)


@pytest.fixture(scope="module")
def rendered_dataset_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dataset")
    render_clips(directory)
    return directory


@pytest.fixture(scope="module")
def rendered_release_directory(rendered_dataset_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    release_dataset(rendered_dataset_directory, directory)
    return directory


def test_render_repairs_only_the_clips_that_verify_reports(rendered_dataset_directory, tmp_path):
    directory = shutil.copytree(rendered_dataset_directory, tmp_path / "copy")
    video_path = directory / "clips" / "synthetic_jacks_1.mp4"
    video_path.write_bytes(flip_bit(video_path.read_bytes(), 20_000))
    manifest_path = directory / "manifest.jsonl"
    lines = manifest_path.read_bytes().splitlines(keepends=True)
    lines[2] = lines[2].replace(b'"tempo":1.0', b'"tempo":3.0')
    manifest_path.write_bytes(b"".join(lines))
    reported_ids = {problem.clip for problem in verify_dataset(directory).problems}
    assert reported_ids == {"synthetic_jacks_1", "synthetic_jacks_3", None}

    report = render_clips(directory)
    assert (report.rendered, report.kept) == (2, 2)
    (backup_path,) = directory.glob(".manifest-*.jsonl")
    assert b'"tempo":3.0' in backup_path.read_bytes()
    backup_path.unlink()
    assert verify_dataset(directory).is_valid
    assert read_directory_files(directory) == read_directory_files(rendered_dataset_directory)


def test_render_recreates_a_damaged_header_after_deletion(rendered_dataset_directory, tmp_path):
    directory = shutil.copytree(rendered_dataset_directory, tmp_path / "copy")
    header_path = directory / "dataset.json"
    header_path.write_bytes(header_path.read_bytes().replace(b'"seed": 0', b'"seed": 1'))
    (problem,) = verify_dataset(directory).problems
    assert "dataset.json: does not match" in problem.message
    assert "delete the file" in problem.message
    header_path.unlink()
    render_clips(directory)
    assert read_directory_files(directory) == read_directory_files(rendered_dataset_directory)


def test_release_config_reproduces_the_clips(
    rendered_release_directory, rendered_dataset_directory, tmp_path
):
    config = load_config(
        rendered_release_directory / "render_config.yaml", options={"out": tmp_path}
    )
    render_dataset(config, workers=1)
    expected_files = read_directory_files(rendered_dataset_directory / "clips")
    assert read_directory_files(tmp_path / "clips") == expected_files


def test_release_and_dataset_train_equal_banks(
    rendered_release_directory, rendered_dataset_directory, tmp_path
):
    expected_bank, actual_bank = (
        train_bank(directory, tmp_path / f"{directory.name}.bank", recipe="paper", workers=1).bank
        for directory in (rendered_dataset_directory, rendered_release_directory)
    )
    np.testing.assert_equal(dict(actual_bank.parameters), dict(expected_bank.parameters))
    assert actual_bank.provenance.dataset_sha256 == expected_bank.provenance.dataset_sha256


def test_release_is_valid_after_viewing(rendered_release_directory, tmp_path):
    view_dataset(rendered_release_directory, tmp_path)
    assert (tmp_path / "index.html").is_file()
    assert verify_dataset(rendered_release_directory).is_valid
