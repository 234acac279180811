import os
import shutil
import subprocess
import sys

import pytest

import actlets
from actlets_common.errors import DatasetError
from actlets_render.config.loading import load_config
from actlets_render.dataset.reader import Dataset
from actlets_render.pipeline.dry_run import estimate_render
from actlets_render.pipeline.job import render_dataset
from actlets_render.planning.sharding import Shard
from mocap_synth.motion.normalization import load_motion
from tests.support.cmu_motions import write_cmu_trial
from tests.support.rendering import get_starter_path


def run_dry_run(*settings, **options):
    return estimate_render(load_config(None, ["out=no such directory", *settings]), **options)


def list_clip_ids(estimate):
    return [clip.planned_clip.id for clip in estimate.clips]


def read_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in (directory, *directory.rglob("*"))}


def test_dry_run_writes_no_file_starts_no_process_and_installs_no_blender(tmp_path):
    script = (
        "import sys; from actlets.cli import main; "
        "sys.addaudithook(lambda event, details: event == 'subprocess.Popen' "
        "and sys.exit(f'started {details}')); main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, "render", "--dry-run", "--mentions", "jump"],
        cwd=tmp_path,
        env=os.environ | {"ACTLETS_CACHE": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert not list(tmp_path.iterdir())
    assert result.stdout.count("to do  synthetic_jump_") == 4
    for text in ("Motions:    4 from", "To render:  4 clips", "Time:       about", "Disk:  "):
        assert text in result.stdout


@pytest.mark.parametrize(
    "settings",
    [[], ["fps=29.97", "tempo=[0.5, 2]"], ["max_seconds=1"], ["overrides={'*': {fps: 60}}"]],
)
def test_frame_count_from_the_header_matches_the_loaded_motion(tmp_path, settings):
    shutil.copy(get_starter_path("run_1"), tmp_path)
    write_cmu_trial(tmp_path / "88_03.bvh", "88_03")  # declares 120 fps, and was captured at 60
    clips = run_dry_run(f"motions={tmp_path}", *settings).clips
    assert len(clips) == 2
    for clip in clips:
        spec = clip.planned_clip.spec
        assert clip.frame_count == len(load_motion(spec.motion, spec.fps).poses.positions)


def test_costs_scale_with_the_settings():
    baseline_estimate = run_dry_run(workers=1)
    for setting in ("resolution=[640, 480]", "passes=depth", "takes=2"):
        estimate = run_dry_run(setting, workers=1)
        assert estimate.seconds > 1.2 * baseline_estimate.seconds
        assert estimate.bytes > 1.5 * baseline_estimate.bytes
    assert run_dry_run("engine=cycles", workers=1).seconds > 50 * baseline_estimate.seconds
    assert run_dry_run("compression=30").bytes < 0.7 * baseline_estimate.bytes
    assert "not enough" in str(run_dry_run("passes=flow", "resolution=4096x4096", "takes=40"))


def test_shards_partition_the_plan():
    first_ids, second_ids = (list_clip_ids(run_dry_run(shard=Shard(index, 2))) for index in (0, 1))
    assert sorted(first_ids + second_ids) == list_clip_ids(run_dry_run())


def test_invalid_motion_file_is_reported(run_actlets, tmp_path):
    shutil.copy(get_starter_path("run_1"), tmp_path)
    (tmp_path / "empty.bvh").touch()
    result = run_actlets("render", "--dry-run", "--motions", tmp_path, cwd=tmp_path)
    assert result.returncode == 1
    assert "empty.bvh: not a BVH file" in result.stderr
    assert "To render:  1 clip," in result.stdout


def test_estimate_matches_a_second_run_that_adds_clips_and_descriptions(tmp_path):
    output_directory, motions_directory = tmp_path / "dataset", tmp_path / "motions"
    motions_directory.mkdir()
    for stem in ("07_01", "07_02", "08_01"):
        write_cmu_trial(motions_directory / f"{stem}.bvh", stem)
    settings = [f"motions={motions_directory}", f"out={output_directory}"]
    settings += ["max_seconds=0.2", "resolution=64x48"]
    render_dataset(load_config(None, [*settings, "subjects=7"]), workers=1)
    (output_directory / "clips" / "07_02.mp4").write_bytes(b"damaged")
    (tmp_path / "index.csv").write_text("id,description\n07_01,a run\n")

    initial_modification_times = read_modification_times(output_directory)
    estimate = run_dry_run(*settings)
    with pytest.raises(DatasetError, match="seed was 0"):
        run_dry_run(*settings, "seed=1")
    with pytest.raises(DatasetError, match=r"differently: camera.fill was \[0.9, 0.9\] and is now"):
        run_dry_run(*settings, "camera.fill=1")
    assert read_modification_times(output_directory) == initial_modification_times
    assert [clip.is_complete for clip in estimate.clips] == [True, False, False]

    report = render_dataset(estimate.config, workers=1)
    assert report.kept == 1
    assert report.frame_count == sum(clip.frame_count for clip in estimate.clips[1:])
    labels = [(clip.description, clip.subject) for clip in Dataset.open(output_directory).clips]
    assert labels == [("a run", "7"), ("07_02", "7"), ("08_01", "8")]
    final_estimate = run_dry_run(*settings)
    assert (final_estimate.seconds, final_estimate.bytes) == (0, 0)


def test_plan_render_accepts_a_shard(tmp_path):
    full_estimate = actlets.plan_render(out=tmp_path / "new")
    shard_estimate = actlets.plan_render(out=tmp_path / "new", shard="1/2")
    assert len(shard_estimate.clips) == len(full_estimate.clips) // 2
