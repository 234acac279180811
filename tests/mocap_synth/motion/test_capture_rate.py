from dataclasses import replace

import pytest

from mocap_synth.motion.capture_rate import estimate_source_fps
from mocap_synth.motion.normalization import load_motion
from mocap_synth.motion.readers.bvh import read_bvh_header
from mocap_synth.spec import MotionSpec
from tests.support.cmu_motions import build_cmu_trial, write_cmu_trial
from tests.support.reference_bvh import Recording
from tests.support.rendering import get_starter_path


def load_source_fps(path, **settings):
    return load_motion(MotionSpec(str(path), max_seconds=0.1, **settings), 25).source_fps


@pytest.mark.parametrize(
    ("trial", "expected_fps"),
    [
        *((trial, 60) for trial in ("84_01", "93_07", "103_07", "107_01", "115_01", "139_01")),
        ("87_01", 120),
        ("87_03", 60),
    ],
)
def test_cmu_trial_has_its_listed_rate(tmp_path, trial, expected_fps):
    path = write_cmu_trial(tmp_path / f"{trial}.bvh", trial)
    assert load_source_fps(path) == expected_fps
    assert estimate_source_fps(path, read_bvh_header(path)) == expected_fps
    assert load_source_fps(path, fps=100) == 100


@pytest.mark.parametrize(
    ("trial", "stem", "expected_fps"),
    [
        ("02_01", "88_01", 120),
        ("02_01", "80_20_run", 120),
        ("87_01", "87_03", 120),
        ("88_03", "cmu_88_03", 60),
        ("88_03", "02_01", 60),
        ("87_03", "flip", 60),
    ],
)
def test_renaming_a_cmu_trial_preserves_its_rate(tmp_path, trial, stem, expected_fps):
    assert load_source_fps(write_cmu_trial(tmp_path / f"{stem}.bvh", trial)) == expected_fps


@pytest.mark.parametrize(("frame_step", "fps"), [(1, 30), (2, 60), (4, 120)])
def test_header_of_a_resampled_or_corrected_trial_is_used(tmp_path, frame_step, fps):
    recording = replace(build_cmu_trial("88_03", frame_step=frame_step), frame_time=1 / fps)
    assert load_source_fps(recording.write(tmp_path / "88_03.bvh")) == fps


@pytest.mark.parametrize(
    ("action", "stem", "expected_fps"), [("jump_1", "renamed", 60), ("wave_1", "88_03", 120)]
)
def test_rate_of_an_unidentified_motion_is_detected_from_gravity_only(
    tmp_path, action, stem, expected_fps
):
    recording = replace(Recording.read(get_starter_path(action)), frame_time=1 / 120)
    path = recording.write(tmp_path / f"{stem}.bvh")
    assert load_source_fps(path) == expected_fps
    assert estimate_source_fps(path, read_bvh_header(path)) == 120
