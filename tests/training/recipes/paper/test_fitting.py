from copy import replace

import numpy as np

from actlets_render.dataset.reader import Dataset
from actlets_training.recipes.paper import fitting
from actlets_training.recipes.paper.samples import cache_samples, load_samples
from actlets_training.recipes.paper.settings import PaperSettings


def test_svm_separates_classes_far_from_origin():
    descriptors = np.random.default_rng(0).normal(20, 0.1, (1100, 5))
    descriptors[:100, 2] += 1
    weights, bias = fitting.fit_svm(descriptors[:100], descriptors[100:], svm_c=1)
    assert ((descriptors @ weights + bias > 0) == (np.arange(1100) < 100)).all()


def test_negatives_are_limited_and_come_from_other_distinct_clusters(
    dataset_directory, tmp_path, monkeypatch
):
    dataset = Dataset.open(dataset_directory)
    clips, settings = dataset.clips[:3], PaperSettings(min_cluster_size=5)
    for clip in clips:
        cache_samples(dataset, clip, settings, tmp_path)
    calls = []

    def record_call(positives, negatives, svm_c):
        calls.append([{row.tobytes() for row in rows} for rows in (positives, negatives)])
        return np.zeros(90, np.float32), 0.0

    monkeypatch.setattr(fitting, "fit_svm", record_call)
    fitting.ActletFitter(tmp_path, clips, [], settings, 0).fit_group(("head", "any"))
    all_positives = set().union(*(positives for positives, _ in calls))
    assert len(calls) == 2
    assert len(all_positives) < len(load_samples(tmp_path, clips, "head", "any").trajectories)
    assert all(negatives == all_positives - positives for positives, negatives in calls)

    calls.clear()
    settings = replace(settings, max_negative_count=20)
    fitting.ActletFitter(tmp_path, clips, [], settings, 0).fit_group(("head", "any"))
    assert [len(negatives) for _, negatives in calls] == [20, 20]
