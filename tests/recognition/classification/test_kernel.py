import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from actlets_recognition.classification.kernel import fit_unweighted_svm


def test_scores_match_one_vs_rest_svc_on_the_paper_kernel():
    rng = np.random.default_rng(0)
    labels = np.arange(24) % 3
    channel_vectors = rng.random((30, 4)), rng.random((30, 2))
    distances = [cdist(vectors, vectors[:24]) for vectors in channel_vectors]
    distances[1] *= 1000
    off_diagonal_mask = ~np.eye(24, dtype=bool)
    kernel = np.exp(-sum(matrix / matrix[:24][off_diagonal_mask].mean() for matrix in distances))
    reference_svm = OneVsRestClassifier(SVC(C=100, kernel="precomputed")).fit(kernel[:24], labels)
    svm = fit_unweighted_svm([matrix[:24] for matrix in distances], labels)
    scores = svm.compute_scores([matrix[24:] for matrix in distances])
    assert scores == pytest.approx(reference_svm.decision_function(kernel[24:]), abs=1e-2)


def test_channel_with_zero_training_distances_is_ignored():
    vectors = np.random.default_rng(0).random((10, 3))
    labels = np.arange(10) % 2
    distances, zero_distances = cdist(vectors, vectors), np.zeros((10, 10))
    expected_scores = fit_unweighted_svm([distances], labels).compute_scores([distances])
    svm = fit_unweighted_svm([distances, zero_distances], labels)
    assert svm.compute_scores([distances, zero_distances + 1]) == pytest.approx(expected_scores)
