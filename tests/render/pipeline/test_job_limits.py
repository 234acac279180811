import re

import pytest

import actlets
from actlets_common.errors import ActletsError
from actlets_render.config.loading import load_config
from actlets_render.pipeline.dry_run import estimate_render
from actlets_render.planning import plan
from actlets_render.planning.sharding import Shard
from tests.support.rendering import get_starter_path


def write_motion(path, declared_frame_count):
    text = get_starter_path("run_1").read_text()
    path.write_text(re.sub(r"Frames:\s*\d+", f"Frames: {declared_frame_count}", text))
    return path


@pytest.mark.parametrize("function_name", ["render", "plan_render"])
def test_job_over_the_clip_limit_is_rejected_before_planning(function_name, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "PlannedClip", lambda *_: pytest.fail("a clip was planned"))
    with pytest.raises(ActletsError, match=r"4,800,000 clips .* the limit is 500,000"):
        getattr(actlets, function_name)(out=tmp_path / "new", takes=1000, sampling="all")
    assert not list(tmp_path.iterdir())


def test_large_dry_run_lists_a_sample_and_the_full_totals(run_actlets, tmp_path):
    settings = ["--set", "takes=100", "--set", "sampling=all"]
    result = run_actlets("render", "--dry-run", *settings, cwd=tmp_path, timeout=60)
    assert "To render:  480,000 clips" in result.stdout
    assert len(result.stdout.splitlines()) < 3000


@pytest.mark.parametrize("shard", [None, Shard(1, 4)])
def test_sampled_estimate_matches_the_full_estimate(tmp_path, shard):
    config = load_config(None, [f"out={tmp_path}/new", "sampling=views", "takes=4"])
    full_estimate = estimate_render(config, shard=shard, workers=1)
    sampled_estimate = estimate_render(config, shard=shard, workers=1, max_planned_clips=100)
    assert len(sampled_estimate.clips) <= 100
    assert sampled_estimate.clip_count == len(full_estimate.clips)
    assert (sampled_estimate.seconds, sampled_estimate.bytes) == pytest.approx(
        (full_estimate.seconds, full_estimate.bytes), rel=0.02
    )


@pytest.mark.parametrize(
    ("declared_frame_count", "settings", "expected_message"),
    [
        (10**9, {}, "expected a number of magnitude below"),
        (10**9 - 1, {}, "declares 999,999,999 frames.* the limit is 100,000 per clip"),
        (10**9 - 1, {"max_seconds": 1}, "truncated: the header declares 999999999 frames"),
        (5000, {}, "truncated: the header declares 5000 frames"),
    ],
)
def test_overstated_frame_count_is_reported(
    tmp_path, declared_frame_count, settings, expected_message
):
    motion_path = write_motion(tmp_path / "take.bvh", declared_frame_count)
    estimate = actlets.plan_render(motions=motion_path, out=tmp_path / "new", **settings)
    assert (estimate.clips, estimate.seconds) == ([], 0)
    assert re.search(rf"take\.bvh: .*{expected_message}", estimate.failures["take"])


def test_understated_frame_count_is_replaced_by_the_actual_count(tmp_path):
    actual_frame_count, expected_frame_count = (
        actlets.plan_render(motions=motion_path, out=tmp_path / "new").clips[0].frame_count
        for motion_path in (write_motion(tmp_path / "take.bvh", 1), get_starter_path("run_1"))
    )
    assert actual_frame_count == expected_frame_count
