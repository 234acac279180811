"""Backward compatibility with the model files of earlier releases."""

import json
import zipfile
from pathlib import Path

import pytest

from actlets_recognition.classification.model import MODEL_FORMAT, load_model, predict
from tests.fixtures.make_model import TEST_DIRECTIONS, write_test_clips

FIXTURE_DIRECTORY = Path(__file__).parents[2] / "fixtures"


def read_entries(model_path):
    """Return (name, content) pairs, with model.json parsed and its actlets_version removed."""
    with zipfile.ZipFile(model_path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    entries["model.json"] = json.loads(entries["model.json"])
    del entries["model.json"]["actlets_version"]
    return list(entries.items())


@pytest.mark.parametrize("format_version", range(1, MODEL_FORMAT.version + 1))
def test_stored_model_gives_its_recorded_scores(format_version, tmp_path):
    model_path = FIXTURE_DIRECTORY / f"format-{format_version}.model"
    expected_scores = json.loads(model_path.with_suffix(".json").read_text())
    predictions = predict(model_path, write_test_clips(tmp_path), workers=1)
    for name, prediction in zip(TEST_DIRECTIONS, predictions, strict=True):
        assert prediction.scores == pytest.approx(expected_scores[name], abs=0.03), name


def test_saving_a_stored_model_reproduces_its_entries(tmp_path):
    model_path = FIXTURE_DIRECTORY / f"format-{MODEL_FORMAT.version}.model"
    load_model(model_path).save(tmp_path / "copy.model")
    assert read_entries(tmp_path / "copy.model") == read_entries(model_path)
