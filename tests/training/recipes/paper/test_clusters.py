import numpy as np
import pytest

from actlets_training.recipes.paper.clusters import (
    compute_cluster_count,
    compute_min_cluster_size,
    fit_clusters,
    select_distinct_clusters,
)
from actlets_training.recipes.paper.settings import PaperSettings
from actlets_training.recipes.paper.training import JOINT_VIEW_GROUPS


def test_candidate_count_matches_paper():
    assert len(JOINT_VIEW_GROUPS) * PaperSettings().distinct_cluster_count == 1400


def test_distinct_clusters_have_largest_distance_sums():
    centres = np.array([[0.0], [1], [10], [2], [-5]])
    assert select_distinct_clusters(centres, 2).tolist() == [2, 4]


@pytest.mark.parametrize(
    ("trajectory_count", "expected_cluster_count"),
    [(99, 0), (100, 3), (2000, 20), (7500, 75), (10**6, 75)],
)
def test_cluster_count_scales_with_dataset_size(trajectory_count, expected_cluster_count):
    assert compute_cluster_count(trajectory_count, PaperSettings()) == expected_cluster_count


@pytest.mark.parametrize(
    ("trajectory_count", "expected_min_size"), [(4, 1), (30, 5), (2000, 15), (4500, 30), (7500, 50)]
)
def test_min_cluster_size_scales_with_dataset_size(trajectory_count, expected_min_size):
    assert compute_min_cluster_size(trajectory_count, PaperSettings()) == expected_min_size


def test_50_of_75_clusters_are_selected():
    trajectories = np.random.default_rng(0).normal(size=(600, 30)).astype(np.float32)
    clusters = fit_clusters(trajectories, 75, PaperSettings(), seed=0)
    assert (len(clusters.centres), len(clusters.distinct_indices)) == (75, 50)
    assert (clusters.predict_labels(trajectories) == clusters.labels).all()


def test_all_trajectories_are_labelled_when_kmeans_uses_a_subsample(monkeypatch):
    monkeypatch.setattr("actlets_training.recipes.paper.clusters._MAX_KMEANS_SAMPLE_COUNT", 60)
    true_centres = 10 * np.eye(3, 30)[np.repeat(range(3), 400)]
    trajectories = true_centres + np.random.default_rng(0).normal(0, 0.1, (1200, 30))
    clusters = fit_clusters(trajectories, 3, PaperSettings(), seed=0)
    assert np.bincount(clusters.labels).tolist() == [400] * 3
    np.testing.assert_allclose(clusters.centres[clusters.labels], trajectories, atol=0.6)
