"""The command on a release's card renders exactly the release's clips."""

import json
import random
import re
import shlex
import shutil
from contextlib import suppress

import cv2
import numpy as np
import pytest
import yaml

from actlets_common.errors import ActletsError
from actlets_render.config.loading import load_config
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline.job import render_dataset
from actlets_render.planning.rebuild import plan_dataset
from actlets_render.release.build import release_dataset
from tests.support.copied_datasets import copy_dataset, write_manifest
from tests.support.rendering import get_starter_path

BASE_SETTINGS = ("resolution=64x48", "max_seconds=0.2", "characters=man_slim", "tempo=[0.8, 1.2]")
STARTER_NAMES = {"a/take1": "walk_1", "b/take1": "kick_1", "c/take1": "wave_1", "[x]": "run_1"}


def read_checksums(directory):
    return {clip.id: clip.checksums for clip in Dataset.open(directory).clips}


def run_card_command(run_actlets, directory, card_path, motions_directory):
    (command,) = re.findall(r"```sh\nactlets (.*)\n```", card_path.read_text(encoding="utf-8"))
    arguments = [
        motions_directory if token == "DIRECTORY" else token for token in shlex.split(command)
    ]
    result = run_actlets(*arguments, cwd=directory)
    assert result.returncode == 0, result.stderr
    return directory.parent / "rebuilt"


@pytest.fixture(scope="module")
def motions_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("motions")
    for name, starter_name in STARTER_NAMES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        shutil.copy(get_starter_path(starter_name), directory / f"{name}.bvh")
    (directory / "index.csv").write_text("id,description\na/take1,walk\nb/take1,kick\nc/take1,wave")
    return directory


@pytest.fixture(scope="module")
def rendered_release_directory(motions_directory, tmp_path_factory):
    """The release of three runs. It lacks the motion c/take1 and one view of one take."""
    directory = tmp_path_factory.mktemp("runs")
    for settings in (
        ["mentions=walk", "overrides={a/take1: {fps: 30}}"],
        ["mentions=kick", "takes=2", "overrides={b/take1: {fps: 90, up_axis: y}}"],
        ["select=['[x].bvh']", "takes=2"],
    ):
        settings += [*BASE_SETTINGS, "backgrounds=city", "sampling=views", "views=front,-35"]
        options = {"motions": motions_directory, "out": directory / "dataset"}
        assert not render_dataset(load_config(None, settings, options), workers=1).failures
    for path in (directory / "dataset" / "clips").glob("b__take1-front.*"):
        path.unlink()
    clips = Dataset.open(directory / "dataset").clips
    write_manifest(directory / "dataset", [clip for clip in clips if clip.id != "b__take1-front"])
    release_dataset(directory / "dataset", directory / "release")
    return directory / "release"


def test_command_rebuilds_the_clips_of_several_runs(
    rendered_release_directory, motions_directory, run_actlets
):
    card_path = rendered_release_directory / "README.md"
    rebuilt_directory = run_card_command(
        run_actlets, rendered_release_directory, card_path, motions_directory
    )
    assert len(read_checksums(rendered_release_directory)) == 9
    assert read_checksums(rebuilt_directory) == read_checksums(rendered_release_directory)


def test_command_rebuilds_clips_with_overrides_of_assets(tmp_path, run_actlets):
    background_path = tmp_path / "work" / "yard.png"
    background_path.parent.mkdir()
    cv2.imwrite(
        str(background_path),
        np.random.default_rng(0).integers(256, size=(32, 64, 3), dtype=np.uint8),
    )
    for settings in (
        ["select=synthetic_walk_1", "overrides={yard.png: {photo: true}}"],
        ["select=synthetic_kick_1"],
    ):
        options = {"backgrounds": background_path, "out": tmp_path / "dataset"}
        render_dataset(load_config(None, [*BASE_SETTINGS, *settings], options), workers=1)
    release_dataset(tmp_path / "dataset", tmp_path / "release")
    card_path = tmp_path / "release" / "README.md"
    instruction = re.search("First copy (.*) to a directory", card_path.read_text(encoding="utf-8"))
    for name in re.findall("`(.*?)`", instruction[1]):
        shutil.copy(tmp_path / "release" / name, background_path.parent)
    rebuilt_directory = run_card_command(run_actlets, background_path.parent, card_path, None)
    assert read_checksums(rebuilt_directory) == read_checksums(tmp_path / "release")


def plan_release(release_directory, motions_directory, *settings):
    config_path = release_directory / "render_config.yaml"
    return plan_dataset(load_config(config_path, settings, {"motions": motions_directory}))


def test_selection_filters_the_manifest_clips(rendered_release_directory, motions_directory):
    clips = plan_release(rendered_release_directory, motions_directory, "mentions=walk")
    assert [clip.id for clip in clips] == ["a__take1--35", "a__take1-front"]
    assert [clip.spec.motion.fps for clip in clips] == [30, 30]


def test_missing_or_different_motion_is_rejected(
    rendered_release_directory, motions_directory, tmp_path
):
    directory = shutil.copytree(motions_directory, tmp_path / "motions")
    shutil.copy(get_starter_path("run_2"), directory / "a" / "take1.bvh")
    with pytest.raises(ActletsError, match=r"take1\.bvh: differs from the file that .* lists"):
        plan_release(rendered_release_directory, directory)
    (directory / "a" / "take1.bvh").unlink()
    (directory / "index.csv").unlink()
    with pytest.raises(ActletsError, match=r"lists the motion a/take1\.bvh, which is not in"):
        plan_release(rendered_release_directory, directory)


def test_settings_that_change_the_clip_ids_are_rejected(
    rendered_release_directory, motions_directory
):
    with pytest.raises(ActletsError, match="which these settings do not produce"):
        plan_release(rendered_release_directory, motions_directory, "views=back")


def test_clips_of_an_earlier_version_of_a_motion_are_named_and_skipped(
    rendered_release_directory, motions_directory, tmp_path, capsys
):
    directory = shutil.copytree(rendered_release_directory.parent / "dataset", tmp_path / "dataset")
    first_clip, *other_clips = Dataset.open(directory).clips
    write_manifest(
        directory, [first_clip.model_copy(update={"motion_checksum": "0" * 64}), *other_clips]
    )
    release_dataset(directory, tmp_path / "release")
    card = (tmp_path / "release" / "README.md").read_text(encoding="utf-8")
    assert "modified between runs" in card
    clips = plan_release(tmp_path / "release", motions_directory)
    assert {clip.id for clip in clips} == {clip.id for clip in other_clips}
    assert f"skipped {first_clip.id}" in capsys.readouterr().err


def test_corrupt_manifest_raises_only_actlets_errors(
    rendered_release_directory, motions_directory, tmp_path
):
    shutil.copy(rendered_release_directory / "render_config.yaml", tmp_path)
    record = Dataset.open(rendered_release_directory).clips[0].model_dump(mode="json")
    values = [None, -1, 0, 10**9, 1.5, "", "x", [], {"fps": "x"}, {"joint_map": 3}, {"up_axis": []}]
    rng = random.Random(0)
    for key in ("id", "take", "inputs", "motion_path", "motion_checksum", "view"):
        for value in rng.sample(values, 8):
            (tmp_path / "manifest.jsonl").write_text(json.dumps(record | {key: value}))
            with suppress(ActletsError):
                assert len(plan_release(tmp_path, motions_directory)) == 1


def test_config_of_an_older_dataset_has_only_the_keys_of_its_version(tmp_path):
    source_dataset = Dataset.open(copy_dataset(tmp_path / "dataset", ["a", "b"]))
    first_clip, second_clip = source_dataset.clips
    write_manifest(
        source_dataset.directory,
        [first_clip.model_copy(update={"inputs": {"fps": 30}}), second_clip],
    )
    release_dataset(source_dataset.directory, tmp_path / "release")
    config = yaml.safe_load((tmp_path / "release" / "render_config.yaml").read_bytes())
    assert config.keys() <= source_dataset.header.config.keys()
    assert (config["select"], config["overrides"]) == (["a", "b"], {"a.bvh": {"fps": 30}})
