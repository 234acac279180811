import pickle

import numpy as np
import pytest

from actlets_common.video.source import Video
from actlets_recognition.features.channels.actlet import ActletChannel
from actlets_recognition.features.clip import Clip
from actlets_recognition.features.selection import resolve_channels
from actlets_training.bank import Bank
from tests.support.synthetic_datasets import draw_clip, make_translating_frames
from tests.support.videos import write_video


@pytest.fixture(scope="module")
def bank():
    return Bank.pretrained("paper")


def extract_vector(channel, path, *, mirrored=False):
    return channel.extract(Clip(Video(path), mirrored=mirrored))["vector"]


@pytest.mark.parametrize(
    "frames",
    [
        [np.zeros((48, 64), np.uint8)] * 30,
        make_translating_frames((1, 0), 2),
        make_translating_frames((1, 0), 20, (8, 8)),
        make_translating_frames((0, 1), 5, (256, 16)),
        make_translating_frames((1, 0), 3, (16, 256)),
    ],
    ids=["static", "two frames", "8x8", "narrow", "wide"],
)
def test_degenerate_clips_produce_finite_vectors(bank, tmp_path, frames):
    vector = extract_vector(ActletChannel(bank), write_video(tmp_path / "a.mp4", frames))
    assert vector.shape == (192 * len(bank.actlets),)
    assert np.isfinite(vector).all()


def test_mirrored_clip_approximates_a_flipped_video(bank, tmp_path):
    channel = ActletChannel(bank)
    frames = make_translating_frames((2, 0), 20)
    path = write_video(tmp_path / "original.mp4", frames)
    flipped_path = write_video(tmp_path / "flipped.mp4", [frame[:, ::-1] for frame in frames])
    expected = extract_vector(channel, flipped_path)
    mirrored_distance = np.linalg.norm(extract_vector(channel, path, mirrored=True) - expected)
    assert mirrored_distance < 0.2 * np.linalg.norm(extract_vector(channel, path) - expected)


def test_options_change_both_the_vector_and_the_cache_key(bank, tmp_path):
    path = write_video(tmp_path / "a.mp4", draw_clip(0, 20)[0])
    bank.save(tmp_path / "paper.bank")
    channels = resolve_channels(["actlet"], bank=tmp_path / "paper.bank")
    for options in ({"cells": 24}, {"random_seed": 0}, {"random_seed": 1}):
        channels.append(ActletChannel(bank, **options))
    assert len({str(channel.settings()) for channel in channels}) == 4
    assert len({extract_vector(channel, path).tobytes() for channel in channels}) == 4


def test_random_control_is_unchanged_by_pickling(bank, tmp_path):
    path = write_video(tmp_path / "a.mp4", draw_clip(0, 20)[0])
    channel = ActletChannel(bank, random_seed=0)
    unpickled_channel = pickle.loads(pickle.dumps(channel))
    assert np.array_equal(extract_vector(unpickled_channel, path), extract_vector(channel, path))
