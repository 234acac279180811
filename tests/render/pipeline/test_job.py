"""End-to-end tests of `actlets render` and make_dataset.py: invalid input and repeated runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dependencies import require_program
from tests.support.fault_injection import build_command, compute_tree_checksums
from tests.support.rendering import get_starter_path, read_clip, read_manifest

REPOSITORY_ROOT = Path(__file__).parents[3]
SMALL_JOB_OPTIONS = (
    *("--set", "resolution=[64, 48]", "--set", "max_seconds=0.3"),
    *("--set", "characters=[man_slim, woman_tall]", "--set", "backgrounds=city"),
)


@pytest.fixture(scope="module")
def motions_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("motions")
    for name in ("walk_1", "kick_1", "wave_1"):
        shutil.copy(get_starter_path(name), directory)
    return directory


@pytest.fixture(scope="module")
def run_render(run_actlets, motions_directory):
    def run_command(output_directory, *options, motions_path=motions_directory, **keywords):
        arguments = (
            "--motions",
            motions_path,
            "--out",
            output_directory,
            *SMALL_JOB_OPTIONS,
            *options,
        )
        return run_actlets("render", *arguments, **keywords)

    return run_command


@pytest.fixture(scope="module")
def reference_directory(run_render, tmp_path_factory):
    directory = tmp_path_factory.mktemp("reference")
    result = run_render(directory, "--workers", 1)
    assert result.returncode == 0, result.stderr
    return directory


@pytest.fixture
def dataset_directory(reference_directory, tmp_path):
    return shutil.copytree(reference_directory, tmp_path / "copy")


def test_concurrent_runs_with_two_workers_write_identical_files(
    motions_directory, reference_directory, tmp_path
):
    arguments = ("render", "--motions", motions_directory, *SMALL_JOB_OPTIONS, "--workers", 2)
    output_directories = [tmp_path / "first", tmp_path / "second"]
    processes = [
        subprocess.Popen(build_command(*arguments, "--out", directory))
        for directory in output_directories
    ]
    assert [process.wait() for process in processes] == [0, 0]
    for directory in output_directories:
        assert compute_tree_checksums(directory) == compute_tree_checksums(reference_directory)


def test_output_does_not_depend_on_uninitialized_memory(run_actlets, tmp_path):
    settings = ["resolution=[96, 72]", "max_seconds=0.6", "occluders=1", "takes=2"]
    settings += ["passes=[mask, parts, depth, normal, flow]"]
    arguments = ["render", "--motions", get_starter_path("walk_1"), "--workers", 1]
    arguments += [argument for setting in settings for argument in ("--set", setting)]
    for fill_byte in ("1", "130"):
        environment = os.environ | {"MALLOC_PERTURB_": fill_byte}  # glibc fills allocations with it
        result = run_actlets(*arguments, "--out", tmp_path / fill_byte, env=environment)
        assert result.returncode == 0, result.stderr
    assert compute_tree_checksums(tmp_path / "1") == compute_tree_checksums(tmp_path / "130")


def test_invalid_motion_is_reported_and_the_valid_motions_are_rendered(
    run_render, motions_directory, reference_directory, tmp_path
):
    copied_motions_directory = shutil.copytree(motions_directory, tmp_path / "motions")
    # The brackets must not be interpreted as rich markup.
    (copied_motions_directory / "[red]truncated.bvh").write_text(
        get_starter_path("run_1").read_text()[:9000]
    )
    result = run_render(tmp_path / "dataset", motions_path=copied_motions_directory)
    assert result.returncode == 1
    assert "[red]truncated.bvh: line" in result.stderr
    assert read_manifest(tmp_path / "dataset") == read_manifest(reference_directory)


@pytest.mark.parametrize(
    ("key", "name"), [("characters", "a.glb"), ("backgrounds", "a.png"), ("backgrounds", "a.mp4")]
)
def test_invalid_asset_is_reported_once(run_render, tmp_path, key, name):
    (tmp_path / name).write_bytes(b"content that does not match the suffix")
    result = run_render(tmp_path / "dataset", "--workers", 1, "--set", f"{key}={tmp_path / name}")
    assert result.returncode == 1
    assert result.stderr.count(f"{name}: ") == 1


def test_second_run_renders_only_missing_clips(run_render, reference_directory, dataset_directory):
    (dataset_directory / "clips" / "synthetic_kick_1.mp4").unlink()
    assert "Rendered 1 clip " in run_render(dataset_directory).stderr
    assert compute_tree_checksums(dataset_directory) == compute_tree_checksums(reference_directory)


def test_added_or_modified_motion_is_rendered(
    run_render, motions_directory, dataset_directory, tmp_path
):
    copied_motions_directory = shutil.copytree(motions_directory, tmp_path / "moved")
    shutil.copy(get_starter_path("run_1"), copied_motions_directory)
    assert (
        "Rendered 1 clip "
        in run_render(dataset_directory, motions_path=copied_motions_directory).stderr
    )
    shutil.copy(get_starter_path("run_2"), copied_motions_directory / "synthetic_run_1.bvh")
    assert (
        "Rendered 1 clip "
        in run_render(dataset_directory, motions_path=copied_motions_directory).stderr
    )
    assert len(read_manifest(dataset_directory)) == 4


def test_override_invalidates_only_matching_clips(run_render, dataset_directory):
    result = run_render(dataset_directory, "--set", "overrides={'*kick*': {fps: 30}}")
    assert "Rendered 1 clip " in result.stderr
    assert [record["source_fps"] for record in read_manifest(dataset_directory)] == [30, 60, 60]


def test_different_settings_or_motions_are_rejected(
    run_render, reference_directory, dataset_directory
):
    assert "seed was 0 and is now 1" in run_render(dataset_directory, "--set", "seed=1").stderr
    result = run_render(dataset_directory, motions_path=get_starter_path("run_1"))
    assert "clips of other motions" in result.stderr
    assert compute_tree_checksums(dataset_directory) == compute_tree_checksums(reference_directory)


def test_directory_with_unrelated_files_is_not_modified(run_render, tmp_path):
    (tmp_path / "thesis.tex").write_text("unrelated content")
    assert run_render(tmp_path).returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_unknown_key_is_rejected_before_any_output(run_render, tmp_path):
    result = run_render(tmp_path / "dataset", "--set", "sead=1")
    assert result.returncode == 1
    assert not (tmp_path / "dataset").exists()
    assert "nearest valid key is 'seed'" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="disables Mesa through a libglvnd variable")
def test_missing_opengl_error_names_the_packages_and_the_alternative_engine(run_render, tmp_path):
    variables = {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "missing.json"), "DISPLAY": ""}
    result = run_render(tmp_path / "dataset", env=os.environ | variables)
    assert result.returncode == 1
    assert "libegl1" in result.stderr
    assert "--engine cycles" in result.stderr


def test_default_run_renders_the_starter_motions_and_suggests_cmu(run_actlets, tmp_path):
    result = run_actlets("render", *SMALL_JOB_OPTIONS, "--set", "max_seconds=0.04", cwd=tmp_path)
    assert "actlets download cmu" in result.stderr
    assert len(read_manifest(tmp_path / "dataset")) == 32


def test_blender_script_renders_the_same_clips_and_propagates_the_exit_status(
    motions_directory, reference_directory, tmp_path
):
    blender_path = require_program("blender")
    script_path = REPOSITORY_ROOT / "render" / "make_dataset.py"
    command = [blender_path, "-b", "-P", script_path, "--", *SMALL_JOB_OPTIONS]
    assert subprocess.run([*command, "--motions", motions_directory], cwd=tmp_path).returncode == 0
    version = subprocess.check_output([blender_path, "--version"], text=True).split()[1]
    assert f'"blender_version": "{version}' in (tmp_path / "dataset" / "dataset.json").read_text()
    expected_clip = read_clip(reference_directory, "synthetic_walk_1")
    actual_clip = read_clip(tmp_path / "dataset", "synthetic_walk_1")
    assert abs(expected_clip["joints_2d"] - actual_clip["joints_2d"]).max() < 1e-3
    assert abs(expected_clip["frames"].astype(int) - actual_clip["frames"]).mean() < 3
    assert subprocess.run([*command, "--motions", "missing"], cwd=tmp_path).returncode == 1
