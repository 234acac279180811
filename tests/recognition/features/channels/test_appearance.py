import json

import numpy as np
import pytest

from actlets_common import extras
from actlets_common.errors import ActletsError
from actlets_common.io.checksums import compute_checksum
from actlets_common.parallel.local_executor import LocalExecutor
from actlets_common.video.source import Video
from actlets_recognition.evaluation.protocols import open_protocol
from actlets_recognition.evaluation.runner import evaluate_protocol
from actlets_recognition.features.channels.appearance import AppearanceChannel
from actlets_recognition.features.clip import Clip
from actlets_recognition.features.selection import resolve_channels
from tests.support.dependencies import require_module
from tests.support.fake_channels import (
    FirstFrameChannel,
    WhitenedFirstFrameChannel,
    write_noise_clip,
)
from tests.support.videos import make_noise_frames, write_video


@pytest.fixture(scope="module")
def tiny_model():
    require_module("torch")
    transformers = require_module("transformers")
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    return transformers.Dinov2Model(config)


@pytest.fixture
def clip(tmp_path):
    return Clip(Video(write_video(tmp_path / "clip.mp4", make_noise_frames(2))))


def save_model(model, directory, **config_overrides):
    model.save_pretrained(directory)
    config_path = directory / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_bytes()) | config_overrides))
    return str(directory)


def test_motion_channels_are_also_evaluated_without_appearance(tmp_path):
    class FakeAppearanceChannel(FirstFrameChannel):
        name, weighted, is_motion = "appearance", True, False

    for index in range(12):
        write_noise_clip(tmp_path / f"class{index % 2}" / f"clip{index}", index)
    protocol, executor = open_protocol("folder", tmp_path), LocalExecutor(1)
    motion_channels = [FirstFrameChannel(), WhitenedFirstFrameChannel()]
    all_channels = [*motion_channels, FakeAppearanceChannel(height=4)]
    motion_predictions = evaluate_protocol(protocol, motion_channels, executor).predictions
    predictions = evaluate_protocol(protocol, all_channels, executor).predictions
    motion_margins = motion_predictions["combined"].margins.tolist()
    assert list(predictions) == ["actlet", "bof", "appearance", "motion", "combined"]
    assert predictions["motion"].margins.tolist() == motion_margins
    assert predictions["combined"].margins.tolist() != motion_margins


def test_error_names_the_missing_extra(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(ActletsError, match="install-extra appearance"):
        resolve_channels(["appearance"])


def test_local_model_distinguishes_clips(tmp_path, tiny_model):
    model_directory = save_model(tiny_model, tmp_path / "model")
    (channel,) = resolve_channels(["appearance"], appearance_model=model_directory)
    black_frames = [np.zeros((48, 64), np.uint8)] * 9
    clips = [make_noise_frames(2), make_noise_frames(40, (64, 36)), black_frames]
    paths = [write_video(tmp_path / f"{index}.mp4", frames) for index, frames in enumerate(clips)]
    vectors = np.stack([channel.extract(Clip(Video(path)))["vector"] for path in paths])
    assert (channel.distances(vectors, vectors)[np.triu_indices(3, 1)] > 1e-3).all()


def test_settings_have_the_keys_that_model_files_store(tmp_path, tiny_model):
    channel = AppearanceChannel(save_model(tiny_model, tmp_path))
    checksums = [compute_checksum(tmp_path / name) for name in ("config.json", "model.safetensors")]
    assert channel.settings() == {"revision": 2, "volume": 2, "model": checksums}
    assert channel.get_learning_settings() == {}


def test_directory_without_config_is_rejected(tmp_path, tiny_model):
    save_model(tiny_model, tmp_path)
    (tmp_path / "config.json").unlink()
    with pytest.raises(ActletsError, match=r"has no config\.json"):
        AppearanceChannel(str(tmp_path))


def test_corrupt_weights_are_rejected(tmp_path, tiny_model, clip):
    model_directory = save_model(tiny_model, tmp_path / "model")
    (tmp_path / "model" / "model.safetensors").write_bytes(b"truncated")
    with pytest.raises(ActletsError, match="model: cannot be loaded"):
        AppearanceChannel(model_directory).extract(clip)


def test_config_keys_other_than_the_architecture_are_ignored(tmp_path, tiny_model, clip):
    original_directory = save_model(tiny_model, tmp_path / "original")
    modified_directory = save_model(
        tiny_model,
        tmp_path / "modified",
        attn_implementation="other",
        transformers_weights="other.safetensors",
    )
    expected = AppearanceChannel(original_directory).extract(clip)["vector"]
    assert np.array_equal(AppearanceChannel(modified_directory).extract(clip)["vector"], expected)


def test_other_model_type_is_rejected(tmp_path, tiny_model):
    with pytest.raises(ActletsError, match=r"config\.json.*dinov2_with_registers"):
        AppearanceChannel(save_model(tiny_model, tmp_path, model_type="dinov2_with_registers"))
