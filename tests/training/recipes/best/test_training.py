import shutil
from copy import replace
from functools import partial

import numpy as np
import pytest

from actlets_common.parallel.local_executor import LocalExecutor
from actlets_render.dataset.reader import Dataset
from actlets_training.bank import Bank
from actlets_training.recipes import open_detector
from actlets_training.recipes.best import training
from actlets_training.recipes.best.network import Network
from actlets_training.recipes.best.settings import BestSettings
from actlets_training.recipes.job import TrainingJob
from actlets_training.train import train_bank
from tests.support.dependencies import require_module
from tests.support.synthetic_bodies import make_translating_tile_frames, write_body_dataset

torch = require_module("torch")

from actlets_training.recipes.best import fitting  # noqa: E402
from actlets_training.recipes.best.model import TrainableNetwork  # noqa: E402

SMALL_SETTINGS = BestSettings(
    width=16, cluster_count=4, epochs=100, batch_size=4, window_steps=8, window_cells=16
)


@pytest.fixture(scope="module")
def body_dataset_directory(tmp_path_factory):
    return write_body_dataset(tmp_path_factory.mktemp("dataset"))


def create_job(dataset_directory, checkpoint_directory):
    dataset = Dataset.open(dataset_directory)
    return TrainingJob(dataset, 0, LocalExecutor(1), checkpoint_directory, thread_count=1)


def test_exported_network_matches_pytorch_model():
    torch.manual_seed(0)
    model = TrainableNetwork(SMALL_SETTINGS)
    volume = np.random.default_rng(0).integers(0, 99, (9, 15, 21, 32), np.uint8)
    inputs = torch.from_numpy(volume / np.float32(48))[None]
    with torch.no_grad():
        for _ in range(9):  # Updates the batch norm statistics, which the export must include.
            model(inputs)
        expected_features = model.eval()(inputs)[0]
        expected_probabilities = model.heads["joints"](expected_features).sigmoid()
    network = Network(SMALL_SETTINGS, model.export_parameters())
    (activations,) = network.compute_activations(volume)
    assert activations.head_features == pytest.approx(expected_features.numpy(), abs=1e-4)
    probabilities = network.predict_joints(activations.head_features)
    assert probabilities == pytest.approx(expected_probabilities.numpy(), abs=1e-5)


def test_precision_exceeds_chance_on_holdout_clip(body_dataset_directory, tmp_path, monkeypatch):
    train_small_network = partial(training.train_actlets, settings=SMALL_SETTINGS)
    monkeypatch.setattr(training, "train_actlets", train_small_network)
    result = train_bank(body_dataset_directory, tmp_path / "a.bank", recipe="best", workers=1)
    bank = Bank.load(tmp_path / "a.bank")
    precision, chance_precision = bank.actlets.compute_mean_precision()
    assert precision > 2 * chance_precision
    assert (bank.recipe, len(bank.actlets)) == ("best", 28)
    assert len(bank.provenance.holdout_clip_ids) == 1
    assert result.report.read_text().count("<figure>") == (bank.actlets.cluster_size > 0).sum()
    responses = next(open_detector(bank).responses(make_translating_tile_frames((1, 0))))
    assert responses.scores.shape == (len(responses.centres), 28)


def test_resumed_run_gives_same_parameters(body_dataset_directory, tmp_path, monkeypatch):
    settings = replace(SMALL_SETTINGS, epochs=4)
    reference_job = create_job(body_dataset_directory, tmp_path / "reference")
    expected_parameters = training.train_actlets(reference_job, settings).parameters
    shutil.copytree(tmp_path / "reference" / "volumes", tmp_path / "resumed" / "volumes")
    job = create_job(body_dataset_directory, tmp_path / "resumed")
    batches, compute_losses = [], TrainableNetwork.compute_losses

    def interrupt_fourth_call(model, batch):
        batches.append(batch)
        if len(batches) == 4:
            raise KeyboardInterrupt
        return compute_losses(model, batch)

    monkeypatch.setattr(fitting, "_CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(TrainableNetwork, "compute_losses", interrupt_fourth_call)
    with pytest.raises(KeyboardInterrupt):
        training.train_actlets(job, settings)
    actual_parameters = training.train_actlets(job, settings).parameters
    assert len(batches) == 7 + 1  # Only the interrupted batch is repeated.
    for name, expected_values in expected_parameters.items():
        assert actual_parameters[name] == pytest.approx(expected_values, abs=1e-5)


def test_invalid_clip_is_reported_and_skipped(body_dataset_directory, tmp_path):
    directory = shutil.copytree(body_dataset_directory, tmp_path / "dataset")
    (directory / "clips" / "clip2.mp4").write_bytes(b"not a video")
    samples, (failure,) = training.collect_samples(create_job(directory, tmp_path))
    assert list(samples) == ["clip0", "clip1", "clip3"]
    assert "clip2.mp4" in failure
