import shutil
from copy import replace

import pytest

from actlets_render.config.loading import ConfigError, load_config
from actlets_render.planning.plan import count_clips_per_motion, plan_clips
from actlets_render.planning.selection import find_motions
from tests.support.cmu_motions import write_cmu_trial
from tests.support.rendering import get_starter_path


def plan_clips_by_id(*settings):
    config = load_config(None, settings)
    return {clip.id: clip for clip in plan_clips(config, find_motions(config))}


def plan_metadata(*settings):
    return [clip.metadata for clip in plan_clips_by_id(*settings).values()]


def test_draws_do_not_depend_on_the_directory_or_other_motions(tmp_path):
    shutil.copy(get_starter_path("run_2"), tmp_path)
    expected_metadata = plan_clips_by_id()["synthetic_run_2"].metadata
    assert plan_metadata(f"motions={tmp_path}") == [expected_metadata]


def test_draws_depend_on_the_motion_name_and_the_seed():
    default_metadata = plan_metadata()
    assert len({metadata["character"] for metadata in default_metadata}) >= 8
    assert plan_metadata("seed=1") != default_metadata


def test_changing_one_setting_changes_no_other_draw():
    default_tempo_metadata = [metadata | {"tempo": 1} for metadata in plan_metadata("tempo=[1, 2]")]
    assert default_tempo_metadata == plan_metadata()


def test_views_of_a_motion_differ_only_in_the_camera():
    settings = ("tempo=[0.5, 2]", "recolour=1", "occluders=2", "camera.elevation=[0, 40]")
    clips = plan_clips_by_id("sampling=views", f"motions={get_starter_path('run_1')}", *settings)
    front_spec, left_spec, _ = (clip.spec for clip in clips.values())
    assert list(clips) == [f"synthetic_run_1-{view}" for view in ("front", "left", "right")]
    assert front_spec.camera.elevation != left_spec.camera.elevation
    assert replace(front_spec, camera=left_spec.camera) == left_spec


def test_sampling_all_plans_every_combination():
    settings = ("sampling=all", "takes=2", f"motions={get_starter_path('run_1')}")
    expected_count = 2 * 10 * 5 * 3
    assert len(plan_clips_by_id(*settings)) == expected_count
    assert count_clips_per_motion(load_config(None, settings)) == expected_count


def test_override_applies_only_to_matching_files():
    clips = plan_clips_by_id("overrides={'*run*': {fps: 30, joints: {head: Neck1}}}")
    assert clips["synthetic_run_1"].spec.motion.fps == 30
    assert clips["synthetic_run_1"].spec.character.joint_map == {}
    assert clips["synthetic_walk_1"].spec.motion.fps is None


def test_override_that_matches_no_file_is_rejected():
    with pytest.raises(ConfigError, match="file name that matches '01_01'"):
        plan_clips_by_id("overrides={01_01: {fps: 30}}")


def test_metadata_has_the_description_and_the_subject(tmp_path):
    write_cmu_trial(tmp_path / "07_01.bvh", "07_01")
    (tmp_path / "index.csv").write_text("id,description\n07_01,stroll\n")
    [metadata] = plan_metadata(f"motions={tmp_path}")
    assert (metadata["description"], metadata["subject"]) == ("stroll", "7")


def test_other_capture_with_a_cmu_name_has_no_subject(tmp_path):
    shutil.copy(get_starter_path("run_1"), tmp_path / "01_01.bvh")
    [metadata] = plan_metadata(f"motions={tmp_path}")
    assert (metadata["subject"], metadata["cmu_trial"]) == ("", "")


def test_corrected_rate_is_logged_unless_it_is_overridden(tmp_path, capsys):
    for stem, trial in {"flip": "88_03", "walk": "02_01", "fixed": "88_05"}.items():
        write_cmu_trial(tmp_path / f"{stem}.bvh", trial)
    plan_metadata(f"motions={tmp_path}", "overrides.fixed.fps=120")
    assert "capture rate of 60 fps: flip.bvh." in " ".join(capsys.readouterr().err.split())
