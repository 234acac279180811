import json

import numpy as np
import pytest

from actlets_common.video.source import Video
from actlets_recognition.features.clip import Clip
from actlets_recognition.features.selection import resolve_channels
from actlets_training.bank import Bank
from tests.support.videos import make_noise_frames, make_oscillating_square, write_video


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (
            "best",
            {
                "actlet": ({"revision": 1, "volume": 2, "random_seed": None}, {}),
                "fisher": (
                    {"revision": 1, "volume": 2, "patches": 2000},
                    {"mixture_revision": 1, "size": 48, "gaussians": 64, "samples": 16_000},
                ),
            },
        ),
        (
            "paper",
            {
                "actlet": ({"revision": 1, "cells": 192, "random_seed": None}, {}),
                "bof": (
                    {"revision": 1, "height": 240, "fps": 25},
                    {"vocabulary_revision": 1, "words": 4000, "samples": 100_000, "passes": 3},
                ),
            },
        ),
    ],
)
def test_default_channels_have_the_settings_that_model_files_store(recipe, expected):
    actual = {
        channel.name: (dict(channel.settings()), channel.get_learning_settings())
        for channel in resolve_channels(recipe=recipe)
    }
    assert actual["actlet"][0].pop("bank") == Bank.pretrained(recipe).compute_digest()
    assert actual == expected


@pytest.mark.parametrize(
    "frames",
    [[np.zeros((48, 64), np.uint8)] * 9, make_noise_frames(2), make_noise_frames(9, (256, 16))],
    ids=["black", "two frames", "narrow"],
)
def test_default_channels_encode_degenerate_clips_as_finite_vectors(tmp_path, frames):
    clip = Clip(Video(write_video(tmp_path / "clip.mp4", frames)))
    for channel in resolve_channels(recipe="best"):
        features = channel.extract(clip)
        assert np.isfinite(channel.encode(features, channel.learn([features], 0))).all()


def test_default_channels_classify_motion_without_importing_pytorch(tmp_path, run_actlets):
    for label, direction in {"horizontal": (1, 0), "vertical": (0, 1)}.items():
        for seed in range(2):
            path = tmp_path / "clips" / label / f"{seed}.mp4"
            write_video(path, make_oscillating_square(direction, seed))
    (tmp_path / "torch.py").write_text("raise SystemExit('PyTorch was imported')")
    process = run_actlets("evaluate", "folder", "clips", "--workers=1", "--out=out", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    results = json.loads((tmp_path / "out" / "results.json").read_bytes())["channels"]
    accuracies = {name: result["mean_class_accuracy"] for name, result in results.items()}
    assert accuracies == {"actlet": 100, "fisher": 100, "combined": 100}
