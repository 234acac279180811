import json
import shutil

import pytest

from actlets_common.errors import ActletsError
from actlets_recognition import fitting
from actlets_recognition.classification.model import predict
from actlets_recognition.features.selection import resolve_channels
from actlets_recognition.fitting import fit
from actlets_recognition.inference.timelines import timeline
from tests.support.action_clips import NOD, SHAKE, make_action_frames, write_class_directories
from tests.support.fake_channels import FirstFrameChannel
from tests.support.videos import make_oscillating_square, write_video


def test_five_clips_per_class_give_full_accuracy(fit_result):
    assert fit_result.accuracy.per_class == {NOD: 100, SHAKE: 100}


def test_default_channels_are_motion_only(clip_directory):
    result = fit(clip_directory, workers=1)
    assert result.model.channels == ["actlet", "fisher"]
    assert result.motion_accuracy is None


def test_paper_recipe_supports_prediction_and_timelines(clip_directory, tmp_path):
    result = fit(clip_directory, tmp_path / "paper.model", recipe="paper", workers=1)
    assert result.model.channels == ["actlet", "bof"]
    video = write_video(tmp_path / "a.mp4", make_action_frames(NOD, 80))
    assert predict(tmp_path / "paper.model", [video])[0].label == NOD
    assert [segment.label for segment in timeline(result.model, video).segments] == [NOD]


def test_single_group_gives_a_model_without_accuracy(tmp_path, capsys):
    directory = write_class_directories(tmp_path, 2, group="anna")
    result = fit(directory, channels=["actlet"], workers=1)
    assert result.accuracy is None
    assert result.model.clip_counts == {NOD: 2, SHAKE: 2}
    assert "fewer than five clips" in capsys.readouterr().err


def test_single_clip_class_is_fitted_but_excluded_from_accuracy(tmp_path):
    write_class_directories(tmp_path, 3)
    write_video(tmp_path / "rare" / "a.mp4", make_oscillating_square((1, 1), 0))
    result = fit(tmp_path, channels=["actlet"], workers=1)
    assert "rare" in result.model.classes
    assert set(result.accuracy.per_class) == {NOD, SHAKE}


def test_motion_accuracy_is_reported_with_an_appearance_channel(clip_directory, monkeypatch):
    class FakeAppearanceChannel(FirstFrameChannel):
        name, is_motion = "appearance", False

    channels = [*resolve_channels(["actlet"]), FakeAppearanceChannel()]
    monkeypatch.setattr(fitting, "resolve_channels", lambda *_, **__: channels)
    assert fit(clip_directory, workers=1).motion_accuracy.mean_class_accuracy == 100


def test_fit_does_not_overwrite_other_files(clip_directory, tmp_path):
    (tmp_path / "thesis.tex").write_text("user content")
    with pytest.raises(ActletsError, match="already exists and is not a readable model"):
        fit(clip_directory, tmp_path / "thesis.tex")
    assert (tmp_path / "thesis.tex").read_text() == "user content"


def test_result_reprs_are_short(fit_result, model, clip_directory):
    results = fit_result, model.bank, timeline(model, clip_directory / NOD / "0.MP4")
    assert max(len(repr(result)) for result in results) < 2000


def test_commands_report_unreadable_clips_and_process_the_others(
    clip_directory, run_actlets, tmp_path
):
    shutil.copytree(clip_directory, tmp_path / "clips")
    (tmp_path / "clips" / NOD / "empty.mov").touch()
    options = ["--out", "my.model", "--channels", "actlet", "--workers", 1]
    result = run_actlets("fit", "clips", *options, cwd=tmp_path)
    assert result.returncode == 1
    assert "empty.mov: the file is empty" in result.stderr
    assert "Cross-validated accuracy: 100.0%" in result.stdout

    videos = ["missing.mp4", f"clips/{SHAKE}"]
    result = run_actlets("predict", "my.model", *videos, "--json", "--workers", 1, cwd=tmp_path)
    assert result.returncode == 1
    assert "error: missing.mp4: no such file" in result.stderr
    records = list(map(json.loads, result.stdout.splitlines()))
    expected_videos = [f"clips/{SHAKE}/{index}.MP4" for index in range(5)]
    assert [record["video"] for record in records] == expected_videos
    assert {(record["label"], *record["scores"]) for record in records} == {(SHAKE, NOD, SHAKE)}
