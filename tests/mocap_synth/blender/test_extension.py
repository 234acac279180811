"""Tests of the extension's zip, installed in a Blender that cannot import the project."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import av
import numpy as np
import pytest

from tests.support.blender import BLENDER_OPTIONS, find_bpy_directory, run_isolated_script
from tests.support.rendering import get_starter_path

BUILD_SCRIPT_PATH = Path(__file__).parents[3] / "blender_addons" / "build_extension.py"
WORKFLOW_SCRIPT_PATH = Path(__file__).parent / "scripts" / "use_extension.py"


@pytest.fixture(scope="module")
def archive_path(tmp_path_factory):
    command = [sys.executable, BUILD_SCRIPT_PATH, "--out", tmp_path_factory.mktemp("addon")]
    return Path(subprocess.check_output(command, text=True).strip())


@pytest.fixture(scope="module")
def output_directory(archive_path, tmp_path_factory):
    """The directory of the files that `WORKFLOW_SCRIPT_PATH` writes."""
    directory = archive_path.parent
    shutil.copy(get_starter_path("walk_1"), directory / "walk.bvh")
    (directory / "invalid.bvh").write_text("HIERARCHY")
    user_directory = str(tmp_path_factory.mktemp("user"))
    run_isolated_script(
        WORKFLOW_SCRIPT_PATH, "run_workflow", directory, BLENDER_USER_RESOURCES=user_directory
    )
    return directory


@pytest.fixture(scope="module")
def workflow_results(output_directory):
    return json.loads((output_directory / "results.json").read_text())


@pytest.fixture(scope="module")
def command_line_tracks(output_directory, run_actlets, tmp_path_factory):
    """The tracks that `actlets render` writes for the settings of the workflow's first clip."""
    dataset_directory = tmp_path_factory.mktemp("dataset")
    settings = ["fps=5", "resolution=64x48", "characters=man_slim", "views=left"]
    result = run_actlets(
        *("render", "--motions", output_directory / "walk.bvh", "--out", dataset_directory),
        *(argument for setting in settings for argument in ("--set", setting)),
        *BLENDER_OPTIONS,
    )
    assert result.returncode == 0, result.stderr
    return dict(np.load(dataset_directory / "clips" / "walk.npz"))


def decode_frames(path):
    """Return the RGB frames (T, H, W, 3) of `path`, after checking its codec and frame rate."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        codec = stream.codec_context
        assert (codec.name, codec.pix_fmt, stream.base_rate) == ("h264", "yuv420p", 5)
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(stream)]
    return np.array(frames, float)


def test_package_imports_without_bpy():
    code = "import sys, mocap_synth; assert mocap_synth.register and 'bpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_zip_passes_blender_validation(archive_path):
    (validator_path,) = find_bpy_directory().glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")
    command = [sys.executable, validator_path, "validate", archive_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "Success" in result.stdout, result.stdout + result.stderr


def test_zip_has_the_project_version_and_only_the_required_files(archive_path):
    with zipfile.ZipFile(archive_path) as archive:
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
        wheel_entries = {
            name
            for wheel_path in manifest["wheels"]
            for name in zipfile.ZipFile(archive.open(wheel_path.removeprefix("./"))).namelist()
        }
    assert manifest["version"] == metadata.version("actlets")
    assert "actlets_assets/characters/man_slim.npz" in wheel_entries
    assert not [name for name in wheel_entries if "banks" in name]
    assert any(name.endswith(".dist-info/LICENSE") for name in wheel_entries)
    assert {name for name in wheel_entries if name.endswith(".py")} == {
        "actlets_assets/__init__.py",
        "actlets_common/__init__.py",
        "actlets_common/errors.py",
        "actlets_common/io/__init__.py",
        "actlets_common/io/atomic.py",
        "bvhtoolbox/__init__.py",
        "bvhtoolbox/bvh.py",
    }


def test_project_packages_are_not_importable_before_installation(workflow_results):
    assert workflow_results["preinstalled_packages"] == []


def test_disabling_the_addon_unregisters_its_scene_property(workflow_results):
    assert workflow_results["is_unregistered"]


def test_stored_property_names_are_stable(workflow_results):
    assert set(workflow_results["property_names"]) >= {
        *("motion", "tempo", "mirror", "source", "character", "character_file", "armature"),
        *("background", "background_file", "heading", "view", "elevation", "focal_length"),
        *("camera_motion", "framing", "resolution", "engine", "samples", "output", "figure"),
        *("stage_figure", "stage_floor", "stage_home", "stage_background", "stage_heading"),
        *("mocap_synth_character", "mocap_synth_parts"),
    }


def test_exported_tracks_match_the_command_line(output_directory, command_line_tracks):
    tracks = np.load(output_directory / "default.npz")
    assert set(tracks) == set(command_line_tracks)
    for key in ("joints_2d", "joints_3d", "K", "world_to_camera", "box"):
        np.testing.assert_allclose(tracks[key], command_line_tracks[key], atol=0.01, err_msg=key)


@pytest.mark.parametrize("clip_name", ["default", "edited", "custom_rig"])
def test_tracks_match_the_evaluated_pose_and_camera(output_directory, clip_name):
    tracks = np.load(output_directory / f"{clip_name}.npz")
    expected_arrays = np.load(output_directory / f"{clip_name}-expected.npz")
    joint_indices = [
        list(tracks["joint_names"]).index(name) for name in expected_arrays["joint_names"]
    ]
    pixel_errors = tracks["joints_2d"][:, joint_indices] - expected_arrays["joints_2d"]
    max_error = np.linalg.norm(pixel_errors, axis=-1).max()
    print(f"tracks against Blender's pose and camera, add-on, {clip_name}: {max_error:.1e} px")
    assert max_error < 0.05
    scene_to_floor = np.linalg.inv(expected_arrays["floor_matrix"])
    expected_joints_3d = (
        expected_arrays["joints_3d"] @ scene_to_floor[:3, :3].T + scene_to_floor[:3, 3]
    )
    np.testing.assert_allclose(tracks["joints_3d"][:, joint_indices], expected_joints_3d, atol=1e-4)
    frames = decode_frames(output_directory / f"{clip_name}.mp4")
    assert frames.shape == (len(expected_joints_3d), 48, 64, 3)


def test_tracks_reflect_an_edited_action(output_directory):
    default_tracks, edited_tracks = (
        np.load(output_directory / f"{name}.npz") for name in ("default", "edited")
    )
    has_moved = (
        np.linalg.norm(edited_tracks["joints_3d"] - default_tracks["joints_3d"][1:3], axis=-1)
        > 0.01
    )
    assert not has_moved[0].any()
    assert set(default_tracks["joint_names"][has_moved[1]]) == {"left_elbow", "left_wrist"}


def test_tracks_are_invariant_to_bone_roll_and_armature_transform(output_directory):
    limb_joints = slice(3, 15)  # the face points of a custom rig are estimates
    expected_joints, actual_joints = (
        np.load(output_directory / f"{name}.npz")["joints_3d"][:, limb_joints]
        for name in ("default", "custom_rig")
    )
    np.testing.assert_allclose(actual_joints, expected_joints, atol=0.01)


def test_cycles_render_of_a_reopened_stage_matches_the_raster_render(output_directory):
    raster_frames = decode_frames(output_directory / "custom_rig.mp4")[:2]
    cycles_frames = decode_frames(output_directory / "reopened.mp4")
    assert raster_frames.std() > 20
    assert np.abs(raster_frames - cycles_frames).mean() < 10


def test_only_the_character_is_added_to_the_original_scene(workflow_results):
    state_before, state_after = workflow_results["state_before"], workflow_results["state_after"]
    assert {key: state_after[key] for key in state_before} == state_before
    assert state_after.keys() - state_before.keys() == {"man_slim", "man_slim skin"}


def test_rebuilding_a_stage_leaks_no_datablocks(workflow_results):
    assert workflow_results["leaked_datablock_count"] == 0


def test_failed_build_creates_no_scene(workflow_results):
    assert workflow_results["scene_count_after_failure"] == 1


@pytest.mark.parametrize(
    ("case", "expected_message"),
    [
        ("missing_motion", "Choose a BVH file"),
        ("invalid_motion", "invalid.bvh"),
        ("stage_before_retarget", "Retarget a motion first"),
        ("invalid_background", "invalid.bvh: cannot be"),
        ("existing_output", "existing.npz: already exists"),
        ("scaled_bone", "is scaled or stretched"),
    ],
)
def test_invalid_input_reports_a_single_line_error(workflow_results, case, expected_message):
    message = workflow_results["errors"][case].strip()
    assert expected_message in message
    assert "\n" not in message


def test_failed_export_writes_no_files(output_directory):
    assert (output_directory / "existing.npz").read_text() == "user data"
    assert not (output_directory / "existing.mp4").exists()
    assert not list(output_directory.glob(".*"))
