import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from actlets_recognition.features.distances import (
    compute_chi_squared_distances,
    compute_euclidean_distances,
)


def test_euclidean_distance_is_accurate_for_long_vectors_with_a_large_mean():
    vectors = (np.random.default_rng(0).normal(size=(5, 9000)) + 100).astype(np.float32)
    cross_distances = compute_euclidean_distances(vectors[:2], vectors[2:])
    assert cross_distances == pytest.approx(cdist(vectors[:2], vectors[2:]))
    self_distances = compute_euclidean_distances(vectors, vectors)
    assert self_distances == pytest.approx(cdist(vectors, vectors), abs=1e-2)


def test_chi_squared_distance_handles_empty_bins_and_histograms():
    histograms = np.random.default_rng(0).dirichlet(np.ones(50), 4).astype(np.float32)
    histograms[0], histograms[:, :5] = 0, 0
    distances = compute_chi_squared_distances(histograms, histograms)
    assert distances == pytest.approx(-additive_chi2_kernel(histograms) / 2, abs=1e-6)
