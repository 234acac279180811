"""Tests of `actlets render` with Cycles, and of the scenes that `--save-blend` writes."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from actlets_common.video.writer import open_video_writer
from tests.support.blender import BLENDER_OPTIONS, run_script
from tests.support.rendering import get_starter_path, read_clip

SHOT_SCRIPT_PATH = Path(__file__).parent / "scripts" / "render_test_shots.py"
NO_OPENGL_VARIABLES = {
    "__EGL_VENDOR_LIBRARY_FILENAMES": os.devnull,
    "DISPLAY": "",
    "WAYLAND_DISPLAY": "",
}
BACKGROUND_COLOURS = [(200, 40, 40), (40, 200, 40), (40, 40, 200)]
MOTION_NAMES = ("walk_1", "run_1")


@pytest.fixture(scope="module")
def render_dataset(run_actlets, tmp_path_factory):
    """A function that renders three frames per motion, over a video of `BACKGROUND_COLOURS`."""
    video_path = tmp_path_factory.mktemp("background") / "colours.mp4"
    with open_video_writer(video_path, fps=5, crf=10) as write_frame:
        for colour in BACKGROUND_COLOURS:
            write_frame(np.full((48, 64, 3), colour, np.uint8))

    def run_render(engine, motion_names, *options, resolution="48x80", **variables):
        motion_directory = tmp_path_factory.mktemp(engine)
        dataset_directory = motion_directory / "dataset"
        for name in motion_names:
            shutil.copy(get_starter_path(name), motion_directory)
        settings = [f"resolution={resolution}", "fps=5", "max_seconds=0.6", "samples=4"]
        settings += ["occluders=1", "camera.motion=handheld", "recolour=1"]
        settings += [f"backgrounds={video_path}"]
        result = run_actlets(
            *("render", "--motions", motion_directory, "--out", dataset_directory),
            *("--engine", engine, "--workers", 1, *BLENDER_OPTIONS, *options),
            *(argument for setting in settings for argument in ("--set", setting)),
            env=os.environ | variables,
        )
        assert result.returncode == 0, result.stderr
        return dataset_directory

    return run_render


@pytest.fixture(scope="module")
def cycles_dataset_directory(render_dataset):
    return render_dataset("cycles", MOTION_NAMES, "--save-blend", **NO_OPENGL_VARIABLES)


def test_cycles_output_is_independent_of_the_previous_clip(
    render_dataset, cycles_dataset_directory
):
    # The largest motion file is rendered first.
    last_motion_name = min(MOTION_NAMES, key=lambda name: get_starter_path(name).stat().st_size)
    video_path = Path("clips", f"synthetic_{last_motion_name}.mp4")
    single_clip_directory = render_dataset("cycles", [last_motion_name])
    expected_bytes = (single_clip_directory / video_path).read_bytes()
    assert (cycles_dataset_directory / video_path).read_bytes() == expected_bytes


def test_save_blend_adds_only_blend_files(cycles_dataset_directory):
    suffixes = {path.suffix for path in (cycles_dataset_directory / "clips").iterdir()}
    assert suffixes == {".mp4", ".npz", ".blend"}


@pytest.mark.parametrize("engine", ["cycles", "raster"])
def test_saved_scene_matches_the_clip(render_dataset, cycles_dataset_directory, engine, tmp_path):
    if engine == "cycles":
        dataset_directory = cycles_dataset_directory
    else:
        dataset_directory = render_dataset(engine, ["walk_1"], "--save-blend", resolution="80x48")
    shutil.copy(dataset_directory / "clips" / "synthetic_walk_1.blend", tmp_path / "scene.blend")
    run_script(SHOT_SCRIPT_PATH, "render_saved_scene", tmp_path)
    scene, clip = np.load(tmp_path / "scene.npz"), read_clip(dataset_directory, "synthetic_walk_1")

    joint_indices = [list(clip["joint_names"]).index(name) for name in scene["joint_names"]]
    error_3d, error_2d = (
        np.linalg.norm(clip[key][:, joint_indices] - scene[key], axis=-1).max()
        for key in ("joints_3d", "joints_2d")
    )
    print(f"tracks against the saved scene, {engine}: {error_2d:.1e} px, {error_3d:.1e} m")
    assert error_3d < 1e-4
    assert error_2d < 0.05

    # The job has deleted its extracted background frames, so the .blend file must contain them.
    scene_frames = scene["colour"][..., :3]
    for frames in (clip["frames"], scene_frames):
        top_row_colours = np.median(frames[:, :4], axis=(1, 2))
        np.testing.assert_allclose(top_row_colours, BACKGROUND_COLOURS, atol=10)
    assert np.abs(clip["frames"].astype(float) - scene_frames).mean() < 10
