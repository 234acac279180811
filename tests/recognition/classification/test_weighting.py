import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from actlets_recognition.classification.weighting import (
    compute_leave_group_out_scores,
    fit_weighted_svm,
    learn_channel_weights,
)

LABELS = np.arange(60) % 3
SINGLETON_GROUPS = np.arange(60)


def compute_squared_distances(vectors):
    return cdist(vectors, vectors, "sqeuclidean")


def make_informative_distances(rng, noise_sigma=0.6):
    return compute_squared_distances(np.eye(3, 10)[LABELS] + rng.normal(0, noise_sigma, (60, 10)))


def test_leave_group_out_scores_match_refitting():
    rng = np.random.default_rng(0)
    kernel, targets = np.exp(-make_informative_distances(rng) / 9), rng.normal(size=(60, 3))
    groups = rng.integers(0, 7, 60)
    scores = compute_leave_group_out_scores(kernel + 0.1 * np.eye(60), targets, groups)
    for group in range(7):
        test_mask, train_mask = groups == group, groups != group
        reference_model = KernelRidge(alpha=0.1, kernel="precomputed")
        reference_model.fit(kernel[np.ix_(train_mask, train_mask)], targets[train_mask])
        expected_scores = reference_model.predict(kernel[np.ix_(test_mask, train_mask)])
        assert scores[test_mask] == pytest.approx(expected_scores)


def test_noise_channel_gets_less_weight_regardless_of_scale():
    rng = np.random.default_rng(0)
    noise_distances = 1e4 * compute_squared_distances(rng.normal(size=(60, 200)))
    signal_distances = make_informative_distances(rng, 0.3)
    noise_distances += 1e6 * compute_squared_distances(rng.normal(size=(60, 10)))
    noise_weight, signal_weight = learn_channel_weights(
        [noise_distances, signal_distances], LABELS, SINGLETON_GROUPS
    )
    assert signal_weight > noise_weight
    assert signal_weight + noise_weight == pytest.approx(1)


def test_channel_that_encodes_only_the_group_gets_less_weight():
    rng = np.random.default_rng(0)
    groups = np.arange(60) % 15
    scene_vectors = rng.normal(size=(15, 30))[groups] + rng.normal(0, 0.1, (60, 30))
    distances = [compute_squared_distances(scene_vectors), make_informative_distances(rng, 0.4)]
    assert learn_channel_weights(distances, LABELS, SINGLETON_GROUPS)[0] > 0.5
    assert learn_channel_weights(distances, LABELS, groups)[0] < 0.5


def test_single_group_gives_equal_weights():
    rng = np.random.default_rng(0)
    distances = [make_informative_distances(rng, 0.1), make_informative_distances(rng, 9)]
    assert learn_channel_weights(distances, LABELS, np.zeros(60)).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("labels", [[0, 1], [0, 0], [0, 1, 1, 1]])
def test_identical_clips_give_finite_scores(labels):
    zero_distances = [np.zeros((len(labels), len(labels)))] * 2
    svm = fit_weighted_svm(zero_distances, np.array(labels), np.arange(len(labels)))
    assert np.isfinite(svm.compute_scores(zero_distances)).all()
