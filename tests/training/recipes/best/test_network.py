import numpy as np
import pytest

from actlets_training.recipes.best.network import Network
from actlets_training.recipes.best.settings import BestSettings


@pytest.mark.parametrize("step_count", [1, 15, 16, 17, 43])
def test_chunked_activations_equal_single_pass(monkeypatch, step_count):
    volume = np.random.default_rng(0).integers(0, 99, (step_count, 7, 5, 32), np.uint8)
    network = Network.create_untrained(BestSettings(width=8, cluster_count=4), seed=0)
    (expected_activations,) = network.compute_activations(volume)
    assert expected_activations.head_features.shape == ((step_count + 1) // 2, 4, 3, 16)
    monkeypatch.setattr("actlets_training.recipes.best.network._CHUNK_STEP_COUNT", 5)
    chunks = list(network.compute_activations(volume))
    assert np.array_equal(np.concatenate([chunk.volume for chunk in chunks]), volume)
    features = np.concatenate([chunk.head_features for chunk in chunks])
    assert features == pytest.approx(expected_activations.head_features, abs=1e-4)
