import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actlets_training.bank import BANK_FORMAT, Bank, BankError
from actlets_training.recipes import open_detector
from actlets_training.recipes.best.settings import BestSettings
from actlets_training.recipes.paper.settings import PaperSettings

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures" / "banks"


def copy_with_entry(source_path, target_path, name, content):
    with (
        zipfile.ZipFile(source_path) as source_archive,
        zipfile.ZipFile(target_path, "w") as target_archive,
    ):
        for entry_name in source_archive.namelist():
            target_archive.writestr(
                entry_name, content if entry_name == name else source_archive.read(entry_name)
            )
    return target_path


def read_entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def encode_array(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_save_and_load_round_trip(paper_result, bank_path, tmp_path):
    bank = Bank.load(bank_path)
    assert bank.provenance == paper_result.bank.provenance
    assert np.array_equal(bank.parameters["weights"], paper_result.bank.parameters["weights"])
    assert bank.compute_digest() == paper_result.bank.compute_digest()
    bank.save(tmp_path / "copy.bank")
    assert (tmp_path / "copy.bank").read_bytes() == bank_path.read_bytes()


# Models and feature caches store these values, which release 0.2.1 computed.
@pytest.mark.parametrize(
    ("name", "expected_digest"),
    [
        ("best-1.bank", "ba43fbbfa2420553d20c1e729a3eea355c608425b52b6d118236800506165334"),
        ("paper-1.bank", "6987f50c061bc45611a5b0a01f12458e07456f7a706349579072e00aa78277e1"),
    ],
)
def test_digest_of_stored_bank_is_stable(name, expected_digest):
    assert Bank.load(FIXTURE_DIRECTORY / name).compute_digest() == expected_digest


@pytest.mark.parametrize(
    ("name", "settings_class"), [("best-1.bank", BestSettings), ("paper-1.bank", PaperSettings)]
)
def test_serializers_reproduce_stored_entries(name, settings_class):
    bank = Bank.load(FIXTURE_DIRECTORY / name)
    assert bank.to_entries() == read_entries(FIXTURE_DIRECTORY / name)
    assert bank.settings.items() <= bank.parse_settings(settings_class).to_dict().items()


def test_digest_depends_on_parameters(paper_result):
    bank = paper_result.bank
    parameters = {**bank.parameters, "biases": bank.parameters["biases"] + 1}
    assert replace(bank, parameters=parameters).compute_digest() != bank.compute_digest()


def test_load_rejects_other_file_types(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("hello")
    np.savez(tmp_path / "arrays.npz", weights=np.zeros(3))
    for name in ("empty", "text", "arrays.npz"):
        with pytest.raises(BankError, match=f"{name}: not an actlet bank"):
            Bank.load(tmp_path / name)
    with pytest.raises(BankError, match="missing: no such file"):
        Bank.load(tmp_path / "missing")
    with pytest.raises(BankError, match="is a directory"):
        Bank.load(tmp_path)


def test_pretrained_rejects_unknown_recipe():
    with pytest.raises(BankError, match=r"recipe='other'.*: best, paper"):
        Bank.pretrained("other")


@given(offset=st.integers(-900, 3000), bit=st.integers(0, 7), is_truncated=st.booleans())
def test_corruption_raises_or_has_no_effect(paper_result, bank_path, offset, bit, is_truncated):
    content = bytearray(bank_path.read_bytes())
    content[offset] ^= 1 << bit
    path = bank_path.with_name("corrupt.bank")
    path.write_bytes(content[:offset] if is_truncated else content)
    try:
        assert Bank.load(path).compute_digest() == paper_result.bank.compute_digest()
    except BankError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"format_version": 2}, "Upgrade actlets"),
        ({"recipe": "../os"}, "Upgrade actlets"),
        ({"format": "other"}, "not an actlet bank"),
        ({"provenance": 3}, r"corrupt \(provenance"),
        ({"settings": {"frame_height": 10**6}}, r"corrupt \(frame_height"),
        ({"settings": {"scan_frames": 0}}, r"corrupt \(scan_frames"),
        ({"settings": {"dense_frame_stride": 4}}, r"corrupt \(dense_frame_stride"),
    ],
)
def test_invalid_header_is_rejected(bank_path, tmp_path, overrides, expected_message):
    header = json.loads(read_entries(bank_path)["bank.json"]) | overrides
    path = copy_with_entry(bank_path, tmp_path / "invalid.bank", "bank.json", json.dumps(header))
    with pytest.raises(BankError, match=f"invalid.bank: .*{expected_message}"):
        open_detector(Bank.load(path))


@pytest.mark.parametrize("name", ["parameters/weights.npy", "actlets/joint.npy"])
@pytest.mark.parametrize("array", [np.array([{}], object), np.zeros((2, 90), np.float32)])
def test_object_array_or_wrong_shape_is_rejected(bank_path, tmp_path, name, array):
    path = copy_with_entry(bank_path, tmp_path / "invalid.bank", name, encode_array(array))
    with pytest.raises(BankError, match="the bank is corrupt"):
        open_detector(Bank.load(path))


def test_bank_over_size_limit_is_rejected(bank_path, monkeypatch):
    monkeypatch.setattr("actlets_training.bank.BANK_FORMAT", replace(BANK_FORMAT, max_bytes=1000))
    with pytest.raises(BankError, match="exceeds the limit"):
        Bank.load(bank_path)
