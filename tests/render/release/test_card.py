import re

import cv2
import pytest

from actlets_render.release.build import release_dataset
from tests.support.copied_datasets import copy_dataset
from tests.support.dependencies import require_module

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def read_card(release_directory):
    return (release_directory / "README.md").read_text(encoding="utf-8")


def test_card_has_statistics_and_contact_sheet(release_directory):
    card = read_card(release_directory)
    assert "| train | 16 | 16 | 8 | 64 | 0.3 |" in card
    contact_sheet = cv2.imread(str(release_directory / "contact_sheet.jpg"))
    assert contact_sheet.shape == (4 * 214 - 2, 5 * 258 - 2, 3)


@pytest.mark.parametrize("motions", [None, "takes"])
def test_command_has_the_motions_option_if_the_config_needs_it(tmp_path, motions):
    source_directory = copy_dataset(tmp_path / "dataset", ["a"], config={"motions": motions})
    release_dataset(source_directory, tmp_path / "release")
    assert ("--motions DIRECTORY" in read_card(tmp_path / "release")) == bool(motions)


def test_python_examples_execute(release_directory, tmp_path, monkeypatch):
    datasets = require_module("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path)
    monkeypatch.chdir(release_directory)
    examples = re.findall(r"```python\n(.*?)```", read_card(release_directory), re.S)
    for example, expected_frame_count in zip(examples, (4, 4, 16), strict=True):
        exec(example, namespace := {})
        assert namespace["joints"].shape == (expected_frame_count, 20, 2)


def test_escapes_inline_markup_in_names(tmp_path):
    source_directory = copy_dataset(tmp_path / "dataset", ["<img src=x>|[a](b)`_c_"])
    release_dataset(source_directory, tmp_path / "release", name="# <script>")
    card = read_card(tmp_path / "release")
    assert r"\<img src=x\>\|\[a\](b)\`\_c\_" in card
    assert r"# \# \<script\> 1.0.0" in card


def test_escapes_block_markup_in_description(small_dataset_directory, tmp_path):
    (tmp_path / "about.yaml").write_text('description: "- a\\n\\n1. b\\n\\n---"')
    release_dataset(small_dataset_directory, tmp_path / "release", about=tmp_path / "about.yaml")
    assert "\n\\- a\n\n1\\. b\n\n\\---\n" in read_card(tmp_path / "release")
