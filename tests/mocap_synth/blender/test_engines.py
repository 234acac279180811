"""Compares each engine's frames with the tracks, the mask and the raster engine's frames.

`pytest -s` prints the measured errors.
"""

from pathlib import Path

import cv2
import numpy as np
import pytest

from mocap_synth.scene.backdrop import to_linear
from mocap_synth.spec import ENGINES
from tests.support.blender import run_script

SHOT_SCRIPT_PATH = Path(__file__).parent / "scripts" / "render_test_shots.py"
SCENE_ENGINES = ["cycles", "eevee"]
BACKGROUND_GREY = 150


@pytest.fixture(scope="module")
def shot_directory(tmp_path_factory):
    """The script's working directory, with a grey photo and a two-frame video as backgrounds."""
    directory = tmp_path_factory.mktemp("shots")
    cv2.imwrite(str(directory / "grey.png"), np.full((6, 8, 3), BACKGROUND_GREY, np.uint8))
    (directory / "video").mkdir()
    for frame_number in (1, 2):
        colours = np.random.default_rng(frame_number).integers(0, 256, (4, 5, 3), np.uint8)
        cv2.imwrite(str(directory / "video" / f"{frame_number}.png"), cv2.resize(colours, (80, 60)))
    return directory


@pytest.fixture(scope="module")
def load_shot(shot_directory):
    """A function that returns the rendered arrays of a shot name and an engine."""
    run_script(SHOT_SCRIPT_PATH, "render_engine_shots", shot_directory)
    return lambda name, engine: dict(np.load(shot_directory / f"{name}-{engine}.npz"))


def compute_coverage(shot, engine):
    """Return per-pixel coverage (T, H, W). Only the raster engine antialiases in sRGB space."""
    values = shot["colour"][..., 1] / 255
    return values if engine == "raster" else to_linear(values)


def compute_marker_errors(shot, engine):
    """Return the distances (T,), in pixels, from the marker's centroid to the wrist track."""
    coverage = compute_coverage(shot, engine)
    areas = coverage.sum((1, 2))
    assert areas.min() > 5
    rows, columns = np.indices(coverage.shape[1:])
    centroids = np.column_stack([(coverage * axis).sum((1, 2)) / areas for axis in (columns, rows)])
    wrist_track = shot["joints_2d"][:, list(shot["joint_names"]).index("left_wrist")]
    return np.linalg.norm(centroids - wrist_track, axis=1)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("orientation", ["landscape", "portrait"])
def test_marker_centroid_matches_the_track(load_shot, orientation, engine):
    shot = load_shot(orientation, engine)
    assert np.ptp(shot["world_to_camera"][:, :3, :3], axis=0).max() > 0.01  # the camera pans
    max_error = compute_marker_errors(shot, engine).max()
    print(f"marker, {engine}, {orientation}: {max_error:.3f} px")
    assert max_error < 0.25


@pytest.mark.parametrize("engine", SCENE_ENGINES)
def test_rendered_character_matches_the_mask(load_shot, engine):
    shot = load_shot("character", engine)
    actual_mask, expected_mask = compute_coverage(shot, engine) > 0.5, shot["mask"]
    iou = (actual_mask & expected_mask).sum() / (actual_mask | expected_mask).sum()
    print(f"character and mask, {engine}: IoU {iou:.3f}")
    assert expected_mask.sum() > 500
    assert iou > 0.95


@pytest.mark.parametrize("engine", SCENE_ENGINES)
def test_tracks_and_passes_are_independent_of_the_engine(load_shot, engine):
    actual_arrays, expected_arrays = load_shot("video", engine), load_shot("video", "raster")
    for key in expected_arrays.keys() - {"colour"}:
        np.testing.assert_array_equal(actual_arrays[key], expected_arrays[key], err_msg=key)


@pytest.mark.parametrize("engine", SCENE_ENGINES)
@pytest.mark.parametrize("background", ["panorama", "video"])
def test_frames_approximate_the_raster_frames(load_shot, background, engine):
    engine_shot, raster_shot = load_shot(background, engine), load_shot(background, "raster")
    for frame_index, mask in enumerate(raster_shot["mask"]):
        actual_pixels, expected_pixels = (
            cv2.blur(shot["colour"][frame_index, ..., :3], (3, 3)).astype(float)
            for shot in (engine_shot, raster_shot)
        )
        errors = np.abs(actual_pixels - expected_pixels)
        assert errors[~mask].mean() < 5
        assert errors[mask].mean() < 15


@pytest.mark.parametrize("engine", SCENE_ENGINES)
def test_floor_has_the_background_colour_and_a_shadow(load_shot, engine):
    shot = load_shot("shadow", engine)
    pelvis = shot["joints_3d"][0, list(shot["joint_names"]).index("pelvis")]
    shadow_point = pelvis - shot["sun_direction"] * pelvis[2] / shot["sun_direction"][2]
    x, y, depth = shot["K"] @ shot["world_to_camera"][0, :3] @ [*shadow_point, 1]
    intensities = shot["colour"][0, ..., 1]
    assert abs(np.median(intensities) - BACKGROUND_GREY) <= 3
    assert 100 < intensities[round(y / depth), round(x / depth)] < 140


def test_motion_blur_is_centred_on_the_frame_time(shot_directory):
    run_script(SHOT_SCRIPT_PATH, "render_motion_blur", shot_directory)
    shot = np.load(shot_directory / "blur.npz")
    marker_mask = shot["colour"][1, ..., 1] > 20
    width, height = marker_mask.any(0).sum(), marker_mask.any(1).sum()
    assert width > 2 * height
    assert compute_marker_errors(shot, "cycles")[1] < 0.25


def test_scene_skinning_is_exact_and_leaks_no_datablocks(shot_directory):
    run_script(SHOT_SCRIPT_PATH, "check_scene_lifecycle", shot_directory)
