from pathlib import Path

import cv2
import numpy as np

from actlets_common.parallel.local_executor import LocalExecutor
from actlets_recognition.classification import classifier as classifier_module
from actlets_recognition.classification.classifier import (
    Classifier,
    FittedChannel,
    Prediction,
    serialize_prediction,
)
from actlets_recognition.classification.model import predict
from actlets_recognition.features.cache import open_feature_cache
from actlets_recognition.features.extraction import ClipSource, extract_features
from tests.support.action_clips import NOD, SHAKE, make_action_frames
from tests.support.fake_channels import (
    FirstFrameChannel,
    WhitenedFirstFrameChannel,
    write_noise_clip,
)
from tests.support.video_variants import write_variants
from tests.support.videos import write_video


def write_brightness_clips(directory, seeds):
    """Write a dark and a light clip per seed, and return their labels by path."""
    return {
        write_noise_clip(directory / f"{label}{seed}", seed, brightness): label
        for seed in seeds
        for label, brightness in {"dark": 0, "light": 60}.items()
    }


def test_predict_returns_scores_and_read_errors_in_input_order(tmp_path):
    train_labels = write_brightness_clips(tmp_path, seeds=[0, 1, 2])
    sources = list(map(ClipSource, train_labels))
    channels, executor = [FirstFrameChannel(), WhitenedFirstFrameChannel()], LocalExecutor(1)
    with open_feature_cache(executor, persistent=False) as cache:
        extraction = extract_features(sources, channels, cache, executor)
        fitted_channels = [
            FittedChannel.fit(channel, extraction.get_features(channel, sources), seed=0)
            for channel in channels
        ]
    labels = np.array(list(train_labels.values()))
    classifier = Classifier.fit(fitted_channels, labels, groups=np.arange(6))

    missing_path = tmp_path / "missing.mp4"
    expected_labels = write_brightness_clips(tmp_path, seeds=[3])
    results = classifier.predict([missing_path, *expected_labels], executor)
    assert list(results) == [missing_path, *expected_labels]
    assert "missing.mp4: no such file" in str(results[missing_path])
    for path, label in expected_labels.items():
        assert results[path].status == "too_short"
        assert [name for name, score in results[path].scores.items() if score > 0.8] == [label]


def test_prediction_record_has_the_documented_keys():
    prediction = Prediction.from_probabilities(["jump", "wave"], np.array([0.25, 0.75]), "ok")
    assert serialize_prediction(Path("clip.mp4"), prediction) == {
        "video": "clip.mp4",
        "label": "wave",
        "status": "ok",
        "scores": {"jump": 0.25, "wave": 0.75},
    }


def test_label_is_independent_of_the_video_format(model, tmp_path):
    for label in (NOD, SHAKE):
        frames = [cv2.resize(frame, (128, 96)) for frame in make_action_frames(label, 20)]
        paths = write_variants(tmp_path / label, frames, large_height=540)
        labels = [prediction.label for prediction in predict(model, paths, workers=1)]
        assert dict(zip(paths, labels, strict=True)) == dict.fromkeys(paths, label)


def test_chunks_of_a_long_video_are_weighted_by_motion(model, tmp_path, monkeypatch):
    monkeypatch.setattr(classifier_module, "CHUNK_SECONDS", 1.0)
    for label in (NOD, SHAKE):
        frames = make_action_frames(label, 50)
        video_path = write_video(tmp_path / "a.mp4", frames + frames[-1:] * 110)
        (prediction,) = predict(model, [video_path])
        assert prediction.label == label
        assert prediction.scores[label] > 0.8


def test_scores_are_independent_of_batch_order_and_worker_count(model, clip_directory):
    video_paths = [
        clip_directory / path for path in (f"{NOD}/0.MP4", f"{SHAKE}/0.MP4", f"{SHAKE}/1.MP4")
    ]
    expected_predictions = [predict(model, [video_path])[0] for video_path in video_paths]
    assert predict(model, video_paths[::-1], workers=1) == expected_predictions[::-1]
    assert predict(model, video_paths, workers=2) == expected_predictions
