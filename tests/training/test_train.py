import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest

from actlets_common.errors import ActletsError
from actlets_common.io.cache import get_cache_directory
from actlets_training.bank import Bank
from actlets_training.recipes import open_detector
from actlets_training.recipes.paper import samples
from actlets_training.train import train_bank
from tests.support.synthetic_datasets import (
    JOINT_NAMES,
    draw_clip,
    make_tracks,
    write_synthetic_dataset,
)
from tests.support.videos import write_video


def test_precision_exceeds_chance_on_holdout_clips(paper_result):
    precision, chance_precision = paper_result.bank.actlets.compute_mean_precision()
    assert precision > 2.5 * chance_precision
    assert 0.1 < chance_precision < 0.4
    provenance = paper_result.bank.provenance
    assert (len(provenance.train_clip_ids), len(provenance.holdout_clip_ids)) == (7, 1)
    assert set(provenance.train_clip_ids).isdisjoint(provenance.holdout_clip_ids)


def test_small_dataset_gets_fewer_clusters_and_a_note(paper_result):
    actlets = paper_result.bank.actlets
    assert "fewer clusters" in paper_result.notes[0]
    assert actlets.cluster_size.min() >= paper_result.bank.settings["min_cluster_size"] == 15
    assert set(actlets.view) == {"front", "left", "any"}
    left_view_joints = set(actlets.joint[actlets.view == "left"])
    assert left_view_joints == {"head", "left_elbow", "left_wrist", "left_knee", "left_ankle"}


def test_provenance_contains_no_absolute_paths(paper_result, dataset_directory):
    provenance = paper_result.bank.provenance
    expected_command = f"actlets train {dataset_directory.name} --recipe paper --seed 0"
    assert provenance.command.startswith(expected_command)
    assert provenance.dataset_config == {"motions": "motions", "characters": ["a.glb"], "seed": 3}
    assert provenance.train_frame_count == 7 * 90
    assert paper_result.bank.settings["negatives"] == 10_000


def test_report_shows_every_actlet(paper_result):
    html, actlets = paper_result.report.read_text(), paper_result.bank.actlets
    assert html.count('<img src="data:image/jpeg') == len(actlets)
    assert f"{actlets.compute_mean_precision()[0]:.1%}" in html
    assert "Training clips: 7, of 630 frames. Held-out clips: 1." in html


def test_bank_is_independent_of_worker_count_and_manifest_order(
    dataset_directory, bank_path, tmp_path, run_actlets
):
    directory = shutil.copytree(dataset_directory, tmp_path / dataset_directory.name)
    manifest_path, output_path = directory / "manifest.jsonl", tmp_path / "a.bank"
    manifest_path.write_text("\n".join(reversed(manifest_path.read_text().splitlines())))
    result = run_actlets(
        "train", directory, "--out", output_path, "--recipe", "paper", "--workers", 2
    )
    assert result.returncode == 0
    assert "fewer clusters" in result.stderr
    assert "average precision" in result.stdout
    assert output_path.read_bytes() == bank_path.read_bytes()


def test_invalid_clips_are_reported_and_skipped(tmp_path, run_actlets):
    directory = write_synthetic_dataset(tmp_path / "data", 9, 30, prefix="<i>é ")
    clip_directory, output_path = directory / "clips", tmp_path / "a.bank"
    _, positions = draw_clip(0, 30)
    (clip_directory / "<i>é 0.mp4").write_bytes(b"not a video")
    (clip_directory / "<i>é 1.npz").unlink()
    write_video(clip_directory / "<i>é 2.mp4", draw_clip(2, 25)[0])
    write_video(clip_directory / "<i>é 3.mp4", draw_clip(3, 35)[0])
    make_tracks(positions * np.nan).save(clip_directory / "<i>é 4.npz")
    make_tracks(positions[:, :-1], joint_names=JOINT_NAMES[:-1]).save(clip_directory / "<i>é 5.npz")
    result = run_actlets(
        "train", directory, "--out", output_path, "--recipe", "paper", "--workers", 1
    )
    assert result.returncode == 1
    for expected_message in (
        "é 0.mp4: not a video",
        "é 1.npz: no such file",
        "é 2.mp4: has 25 frames, but its tracks have 30",
        "é 3.mp4: has 35 frames, but its tracks have 30",
        "é 4.npz: joints_2d contains non-finite values",
        "é 5.npz: no track for head",
    ):
        assert expected_message in result.stderr
    provenance = Bank.load(output_path).provenance
    clip_ids = provenance.train_clip_ids + provenance.holdout_clip_ids
    assert sorted(clip_ids) == ["<i>é 6", "<i>é 7", "<i>é 8"]
    html = (tmp_path / "a.bank.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;é 0.mp4" in html
    assert str(tmp_path) not in html
    assert "<i>" not in html


def test_single_short_clip_gives_bank_with_its_frame_rate(tmp_path):
    directory = write_synthetic_dataset(tmp_path / "data", 1, 40, fps=30)
    result = train_bank(directory, tmp_path / "a.bank", recipe="paper", workers=1)
    assert result.bank.actlets.compute_mean_precision() is None
    assert "where the paper uses 50" in result.notes[-1]
    assert open_detector(result.bank).fps == 30


def test_clip_shorter_than_trajectory_is_not_a_failure(tmp_path):
    directory = write_synthetic_dataset(tmp_path / "data", 1, 1, prefix="short")
    short_record = (directory / "manifest.jsonl").read_text()
    write_synthetic_dataset(directory, 1, 30)
    with (directory / "manifest.jsonl").open("a") as manifest:
        manifest.write(short_record)
    result = train_bank(directory, tmp_path / "a.bank", recipe="paper", workers=1)
    assert not result.failures
    assert result.notes[-1].endswith("not used: 1.")


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"clip_count": 0}, "has no clips"),
        ({"frame_count": 10}, "no training samples"),
        ({"radius": 0}, "too little motion"),
    ],
)
def test_insufficient_dataset_is_rejected(tmp_path, overrides, expected_message):
    directory = tmp_path / "data"
    directory.mkdir()
    write_synthetic_dataset(directory, **{"clip_count": 2, "frame_count": 25} | overrides)
    with pytest.raises(ActletsError, match=expected_message):
        train_bank(directory, tmp_path / "a.bank", recipe="paper", workers=1)
    assert not (tmp_path / "a.bank").exists()


def test_mixed_frame_rates_are_rejected(tmp_path):
    manifest_path = write_synthetic_dataset(tmp_path / "data", 2, 2) / "manifest.jsonl"
    first_line, second_line = manifest_path.read_text().splitlines()
    manifest_path.write_text(f"{first_line}\n{json.dumps(json.loads(second_line) | {'fps': 30})}")
    with pytest.raises(ActletsError, match="must have the same fps"):
        train_bank(manifest_path.parent, tmp_path / "a.bank")


@pytest.mark.parametrize("name", ["a.bank", "a.bank.html"])
def test_unrelated_file_is_not_overwritten(dataset_directory, tmp_path, name):
    (tmp_path / name).write_text("user data")
    with pytest.raises(ActletsError, match=f"{name}: already exists"):
        train_bank(dataset_directory, tmp_path / "a.bank")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user data"]


def test_unknown_recipe_is_rejected(dataset_directory, tmp_path):
    with pytest.raises(ActletsError, match="Choose from: best, paper"):
        train_bank(dataset_directory, tmp_path / "a.bank", recipe="papr")


def test_interruption_leaves_no_stale_report(tmp_path, monkeypatch):
    directory, output_path = write_synthetic_dataset(tmp_path / "data", 1, 40), tmp_path / "a.bank"
    report_path = train_bank(directory, output_path, recipe="paper", workers=1).report
    monkeypatch.setattr("actlets_training.train.write_report", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        train_bank(directory, output_path, recipe="paper", seed=1, workers=1)
    assert Bank.load(output_path).provenance.seed == 1
    assert not report_path.exists()


def test_interrupted_run_resumes_and_replaces_earlier_output(tmp_path, monkeypatch):
    directory, output_path = write_synthetic_dataset(tmp_path / "data", 3, 25), tmp_path / "a.bank"
    train_bank(directory, output_path, recipe="paper", workers=1)
    expected_bytes = output_path.read_bytes()
    extract_samples, extracted_clip_ids = samples._extract_samples, []

    def interrupt_third_call(dataset, clip, settings):
        extracted_clip_ids.append(clip.id)
        if len(extracted_clip_ids) == 3:
            raise KeyboardInterrupt
        return extract_samples(dataset, clip, settings)

    monkeypatch.setattr(samples, "_extract_samples", interrupt_third_call)
    with pytest.raises(KeyboardInterrupt):
        train_bank(directory, output_path, recipe="paper", workers=1)
    train_bank(directory, output_path, recipe="paper", workers=1)
    assert extracted_clip_ids == ["clip0", "clip1", "clip2", "clip2"]
    assert output_path.read_bytes() == expected_bytes
    assert not list((get_cache_directory() / "training").rglob("*.npz"))
