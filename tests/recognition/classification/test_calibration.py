import numpy as np
import pytest
from scipy.spatial.distance import cdist

from actlets_recognition.classification.calibration import compute_probabilities, fit_sharpness
from actlets_recognition.classification.weighting import fit_kernel_svm


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("class_separation", [0, 2, 6])
def test_mean_confidence_matches_accuracy(weighted, class_separation):
    labels = np.arange(1090) % 3
    vectors = np.random.default_rng(0).normal(size=(len(labels), 30))
    vectors += class_separation * np.eye(3, 30)[labels]
    distances = cdist(vectors, vectors[:90], "sqeuclidean")
    training_data = [distances[:90]], labels[:90], np.arange(90)
    scores = fit_kernel_svm(*training_data, weighted=weighted).compute_scores([distances[90:]])
    probabilities = compute_probabilities(scores, fit_sharpness(*training_data, weighted=weighted))
    accuracy = np.mean(probabilities.argmax(axis=1) == labels[90:])
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.13)
