import re
from pathlib import Path

import pytest

from actlets_render.config.loading import ConfigError
from actlets_render.release.build import release_dataset
from tests.support.copied_datasets import copy_dataset, read_json

MANUAL_PATH = Path(__file__).parents[3] / "docs" / "releases.md"


@pytest.fixture(scope="module")
def example_report(tmp_path_factory):
    """The result of a release with the manual's example `--about` file."""
    directory = tmp_path_factory.mktemp("example")
    source_directory = copy_dataset(
        directory / "dataset",
        ["lift_1", "lift_2", "lift_3"],
        config={"characters": ["/a/hero.glb"], "backgrounds": ["/a/yard.hdr"]},
        character="hero",
        background="yard",
    )
    (example_yaml,) = re.findall("```yaml\n(.*?)```", MANUAL_PATH.read_text(encoding="utf-8"), re.S)
    (directory / "about.yaml").write_text(example_yaml)
    return release_dataset(source_directory, directory / "release", about=directory / "about.yaml")


def test_manual_example_appears_in_the_card(example_report):
    card = (example_report.folder / "README.md").read_text()
    assert example_report.notes == ()
    assert "# Yard work 1.2.0" in card
    assert "- Published: 2026-11-05" in card
    assert "| CC0-1.0 | Modelled by the Example Lab | hero |" in card


def test_stored_keys_and_their_order(example_report):
    about = read_json(example_report.folder / "release.json")["about"]
    assert " ".join(about) == (
        "description licence creator url citation date splits motions characters backgrounds"
    )
    assert list(about["splits"]) == ["train", "validation", "test"]
    assert about["backgrounds"] == {"yard.hdr": {"licence": "CC0-1.0", "credit": ""}}


def test_omitted_split_gets_no_clips(dataset_directory, tmp_path):
    (tmp_path / "about.yaml").write_text("splits: {train: 0.8, test: 0.2}")
    report = release_dataset(dataset_directory, tmp_path / "release", about=tmp_path / "about.yaml")
    assert report.splits == {"train": 16, "test": 4}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("author: me", "author: unknown key. Valid keys: name, version"),
        ("version: latest", "version must have a form such as 1.0.0 or 2.1.0-rc1, got 'latest'"),
        ("motions: {a: MIT}", "motions.a: expected a mapping {licence: ..., credit: ...}"),
        ("motions: {zzz: {licence: MIT}}", "motions has a file name that matches 'zzz'"),
        ("splits: {train: 0, validation: 0, test: 0}", "at least one weight must be > 0"),
        ("splits: {train: -1}", "splits.train: Input should be greater than or equal to 0"),
        ("splits: {test: 20}", "splits.train: Field required"),
        ("date: 05/11/2026", "date: expected a date as YYYY-MM-DD"),
    ],
)
def test_invalid_about_file_error_names_the_key(
    small_dataset_directory, tmp_path, text, expected_message
):
    (tmp_path / "about.yaml").write_text(text)
    with pytest.raises(ConfigError, match=re.escape(expected_message)):
        release_dataset(
            small_dataset_directory, tmp_path / "release", about=tmp_path / "about.yaml"
        )
