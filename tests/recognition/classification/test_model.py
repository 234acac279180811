import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actlets_common import extras
from actlets_common.errors import ActletsError
from actlets_recognition.classification.classifier import ModelError
from actlets_recognition.classification.model import load_model, predict
from actlets_recognition.features.channels.fisher import FisherChannel
from actlets_recognition.features.selection import resolve_channels
from actlets_recognition.fitting import fit
from actlets_training.bank import BankError
from tests.fixtures.make_model import create_tiny_bank
from tests.support.action_clips import NOD, SHAKE, make_action_frames, write_class_directories
from tests.support.videos import write_video


@pytest.fixture(scope="module")
def fisher_model_path(tmp_path_factory):
    """A model with the actlet and fisher channels, whose bank file has been deleted."""
    directory = tmp_path_factory.mktemp("fisher")
    bank_path, path = directory / "tiny.bank", directory / "fisher.model"
    create_tiny_bank().save(bank_path)
    clip_directory = write_class_directories(directory / "clips", 1)
    fit(clip_directory, path, bank=bank_path, channels=["actlet", "fisher"], workers=1)
    bank_path.unlink()
    return path


def copy_with_modified_entry(source_path, target_path, entry_name, modify_content):
    with zipfile.ZipFile(source_path) as source, zipfile.ZipFile(target_path, "w") as target:
        assert entry_name in source.namelist()
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, modify_content(content) if name == entry_name else content)
    return target_path


def test_loaded_model_gives_identical_predictions(model, model_path, tmp_path):
    video_paths = [
        write_video(tmp_path / f"{index}.mp4", make_action_frames(label))
        for index, label in enumerate([NOD, SHAKE])
    ]
    predictions = predict(model, video_paths, workers=1)
    assert [prediction.label for prediction in predictions] == [NOD, SHAKE]
    assert sum(predictions[0].scores.values()) == pytest.approx(1)
    loaded_model = load_model(str(model_path))
    assert predict(loaded_model, video_paths, workers=1) == predictions
    assert (loaded_model.clip_counts, loaded_model.accuracy) == ({NOD: 5, SHAKE: 5}, 100)


def test_model_file_is_self_contained(fisher_model_path, tmp_path):
    video_path = write_video(tmp_path / "a.mp4", make_action_frames(SHAKE))
    assert predict(fisher_model_path, [video_path])[0].label == SHAKE


def test_missing_extra_is_reported(fisher_model_path, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "_find_missing_modules", lambda extra: ["torch"])
    monkeypatch.delenv("ACTLETS_INSTALL_EXTRA", raising=False)
    path = tmp_path / "a.model"
    with zipfile.ZipFile(fisher_model_path) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            if name == "model.json":
                content = content.replace(b"fisher", b"appearance")
            target.writestr(name.replace("fisher", "appearance"), content)
    with pytest.raises(ModelError, match=r"a\.model: uses the channel 'appearance'.*needs torch"):
        load_model(path)


def test_changed_channel_settings_are_rejected(fisher_model_path, monkeypatch):
    monkeypatch.setattr(FisherChannel, "settings", lambda self: {"revision": -1})
    expected_message = r"fisher\.model: the settings of the channel 'fisher' differ"
    with pytest.raises(ModelError, match=expected_message):
        load_model(fisher_model_path)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"format_version": 2}, "Upgrade actlets"),
        ({"format": "actlets-bank"}, "not an actlets model"),
        ({"sharpness": -1}, r"corrupt \(sharpness"),
        ({"classes": ["a", "a"]}, "corrupt.*classes must be unique"),
        ({"clips": [1, 1, 1]}, "corrupt.*clips must have 2 items, got 3"),
        ({"clips": [1, 7]}, r"corrupt.*'coefficients' must be .* shape \(8, 2\)"),
        ({"channels": [{"name": "../os", "settings": {}}] * 2}, "corrupt.*channels must be unique"),
        ({"appearance_model": "some/model"}, "Pass that model as --appearance-model"),
    ],
)
def test_invalid_header_is_rejected(fisher_model_path, tmp_path, overrides, expected_message):
    def apply_overrides(content):
        return json.dumps(json.loads(content) | overrides)

    path = copy_with_modified_entry(
        fisher_model_path, tmp_path / "invalid.model", "model.json", apply_overrides
    )
    with pytest.raises(ModelError, match=rf"invalid\.model: .*{expected_message}"):
        load_model(path)


@pytest.mark.parametrize(
    "array_name", ["svm/coefficients", "vectors/fisher", "codebooks/fisher/flow_means"]
)
@pytest.mark.parametrize("array", [np.array([{}], object), np.ones((2, 9)), np.array(["a"])])
def test_array_with_invalid_dtype_or_shape_is_rejected(
    fisher_model_path, clip_directory, tmp_path, array_name, array
):
    buffer = io.BytesIO()
    np.save(buffer, array)
    path = copy_with_modified_entry(
        fisher_model_path,
        tmp_path / "invalid.model",
        f"{array_name}.npy",
        lambda _: buffer.getvalue(),
    )
    with pytest.raises(ModelError, match=r"invalid\.model: the model is corrupt"):
        predict(path, [clip_directory / NOD / "0.MP4"])


@settings(max_examples=25)
@given(offset=st.integers(-3000, 3000), bit_index=st.integers(0, 7), truncate=st.booleans())
def test_corruption_raises_or_has_no_effect(fisher_model_path, offset, bit_index, truncate):
    content = bytearray(fisher_model_path.read_bytes())
    content[offset] ^= 1 << bit_index
    path = fisher_model_path.with_name("corrupt.model")
    path.write_bytes(content[:offset] if truncate else content)
    try:
        load_model(path).save(path)
    except ActletsError as error:
        assert str(path) in str(error)
    else:
        assert path.read_bytes() == fisher_model_path.read_bytes()


def test_swapped_model_and_bank_arguments_are_reported(fisher_model_path, tmp_path):
    bank_path = tmp_path / "a.bank"
    create_tiny_bank().save(bank_path)
    with pytest.raises(ModelError, match=r"a\.bank: is a bank, not a model\. `actlets fit`"):
        load_model(bank_path)
    with pytest.raises(BankError, match=r"fisher\.model: is a model, not a bank\. `actlets train`"):
        resolve_channels(bank=fisher_model_path)


def test_save_overwrites_only_a_model(model, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.model", "w") as archive:
        archive.writestr("model.json", '{"format": "layers-model"}')
    with pytest.raises(ActletsError, match="already exists and is not a readable model"):
        model.save(tmp_path / "other.model")
    with pytest.raises(ActletsError, match="is a directory"):
        model.save(tmp_path)
