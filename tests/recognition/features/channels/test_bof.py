import numpy as np
import pytest

from actlets_recognition.features.channels._sampling import sample_rows
from actlets_recognition.features.channels.bof import BagOfFeaturesChannel


def test_histogram_counts_nearest_words():
    words = np.float32([[0, 0], [1, 0], [5, 5]])
    descriptors = np.float16([[0.4, 0], [0.6, 0], [2, 1], [1, 0]] * 600)
    histogram = BagOfFeaturesChannel().encode({"descriptors": descriptors}, {"words": words})
    assert histogram.tolist() == [0.25, 0.75, 0]


@pytest.mark.parametrize(
    ("point_count", "expected_word_count"), [(0, 1), (1, 2), (100, 16), (1000, 80)]
)
def test_vocabulary_size_scales_with_the_point_count(point_count, expected_word_count):
    rng, channel = np.random.default_rng(0), BagOfFeaturesChannel()
    features = [
        {"descriptors": rng.random((row_count, 162)).astype(np.float16)}
        for row_count in (point_count, 0, point_count)
    ]
    codebook = channel.learn(features, seed=0)
    assert {name: array.shape for name, array in codebook.items()} == {
        "words": (expected_word_count, 162)
    }
    assert np.array_equal(codebook["words"], channel.learn(features, seed=0)["words"])
    assert not channel.encode(features[1], codebook).any()


def test_rows_are_sampled_uniformly_without_replacement():
    samples = sample_rows(np.split(np.arange(40_000)[:, None], 80), 2000, seed=0).ravel()
    assert len(set(samples)) == 2000
    assert np.bincount(samples // 10_000) == pytest.approx([500] * 4, rel=0.15)
