import json

import cv2
import numpy as np
import pytest

from actlets_recognition.classification.estimators import ActletClassifier
from actlets_recognition.classification.model import predict
from actlets_recognition.fitting import fit
from actlets_recognition.inference.timelines import timeline
from tests.support.action_clips import NOD, SHAKE, make_action_frames, write_class_directories
from tests.support.static_scenes import make_static_frames
from tests.support.videos import write_video


def write_static_video(path, perturbation="none", frame_count=30):
    return write_video(path, make_static_frames(perturbation, frame_count))


@pytest.mark.parametrize("perturbation", ["none", "noise", "shake"])
def test_static_video_has_no_label(model, tmp_path, perturbation):
    video_path = write_static_video(tmp_path / "a.mp4", perturbation)
    result = timeline(model, video_path)
    for prediction in (predict(model, [video_path], workers=1)[0], result.overall_prediction):
        assert (prediction.label, prediction.status) == (None, "no_motion")
        assert set(prediction.scores) == {NOD, SHAKE}
        assert sum(prediction.scores.values()) == pytest.approx(1)
    assert [(segment.label, segment.status) for segment in result.segments] == [(None, "no_motion")]


@pytest.mark.parametrize(
    ("frame_count", "fps", "expected_status"),
    [(4, 25, "too_short"), (4, 2, "too_short"), (24, 120, "too_short"), (15, 30, "ok")],
)
def test_short_video_has_no_label(model, tmp_path, frame_count, fps, expected_status):
    video_path = write_video(tmp_path / "a.mp4", make_action_frames(NOD, frame_count), fps=fps)
    expected_label_and_status = (NOD if expected_status == "ok" else None, expected_status)
    result = timeline(model, video_path)
    for prediction in (predict(model, [video_path], workers=1)[0], result.overall_prediction):
        assert (prediction.label, prediction.status) == expected_label_and_status
    assert [(segment.label, segment.status) for segment in result.segments] == [
        expected_label_and_status
    ]


def test_command_prints_the_status_and_escapes_only_text_output(model_path, run_actlets, tmp_path):
    names = ["static\x1b\n.mp4", "short.mp4", "nod.mp4"]
    write_static_video(tmp_path / names[0])
    write_video(tmp_path / names[1], make_action_frames(NOD, 4))
    write_video(tmp_path / names[2], make_action_frames(NOD))
    arguments = ["predict", model_path, *names, "--workers", 1]
    result = run_actlets(*arguments, "--json", cwd=tmp_path)
    records = list(map(json.loads, result.stdout.splitlines()))
    assert result.returncode == 0
    assert [(record["video"], record["label"], record["status"]) for record in records] == [
        (names[0], None, "no_motion"),
        (names[1], None, "too_short"),
        (names[2], NOD, "ok"),
    ]
    assert run_actlets(*arguments, cwd=tmp_path).stdout.splitlines()[:2] == [
        r"static\x1b\n.mp4: no label (no motion)",
        "short.mp4: no label (too short)",
    ]


def test_timeline_finds_a_pause_despite_camera_shake(model, tmp_path):
    frames = make_static_frames("shake", 175)
    for index, frame in enumerate(frames[:75]):
        cv2.circle(frame, (80, round(60 + 20 * np.sin(index / 2))), 12, 255, cv2.FILLED)
    action, pause = timeline(model, write_video(tmp_path / "a.mp4", frames)).segments
    assert (action.status, pause.status) == ("ok", "no_motion")
    assert pause.start == pytest.approx(3, abs=1)


def test_estimator_predicts_a_class_and_reports_the_status(clip_directory, tmp_path, capsys):
    train_paths = [clip_directory / label / "0.MP4" for label in (NOD, SHAKE)]
    classifier = ActletClassifier(channels=["actlet"]).fit(train_paths, [NOD, SHAKE])
    video_paths = [
        write_static_video(tmp_path / "static.mp4"),
        write_video(tmp_path / "short.mp4", make_action_frames(NOD, 4)),
        train_paths[0],
    ]
    assert classifier.predict_status(video_paths).tolist() == ["no_motion", "too_short", "ok"]
    assert set(classifier.predict(video_paths)) <= {NOD, SHAKE}
    assert "static.mp4: status=no_motion" in capsys.readouterr().err


def test_fit_omits_static_and_short_clips_unless_they_are_the_class_majority(tmp_path, capsys):
    directory = write_class_directories(tmp_path, 2)
    write_static_video(directory / NOD / "static.mp4")
    write_video(directory / SHAKE / "short.mp4", make_action_frames(SHAKE, 4))
    write_video(directory / "idle" / "a.mp4", [np.tile(np.arange(64, dtype="u1"), (48, 1))] * 30)
    model = fit(directory, channels=["actlet"], workers=1).model
    assert model.clip_counts == {NOD: 2, SHAKE: 2, "idle": 1}
    log_text = capsys.readouterr().err
    assert "static.mp4: omitted from training" in log_text
    assert "class 'idle'" in log_text
