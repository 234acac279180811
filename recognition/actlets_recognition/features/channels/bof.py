"""The bag-of-features channel: a histogram of Harris3D points over a HOG/HOF vocabulary."""

from collections.abc import Mapping, Sequence
from typing import override

import numpy as np

from ...stip import DESCRIPTOR_DIMENSION, extract_stips
from ..clip import Clip
from ..distances import compute_chi_squared_distances
from ._sampling import sample_rows
from .base import Arrays, Channel, ChannelOptions

_FRAME_HEIGHT = 240
_FPS = 25
_SAMPLE_COUNT = 100_000
# With fewer than _SAMPLE_COUNT descriptors, the vocabulary shrinks in proportion.
_MAX_WORD_COUNT = 4000
_MIN_WORD_COUNT = 16
_KMEANS_EPOCH_COUNT = 3
_BATCH_SIZE = 1024


class BagOfFeaturesChannel(Channel):
    """The paper's baseline: k-means visual words, compared by chi-squared distance."""

    name = "bof"
    learns = True

    @override
    def settings(self) -> Mapping[str, object]:
        return {"revision": 1, "height": _FRAME_HEIGHT, "fps": _FPS}

    @override
    def get_learning_settings(self) -> Mapping[str, object]:
        return {
            "vocabulary_revision": 1,
            "words": _MAX_WORD_COUNT,
            "samples": _SAMPLE_COUNT,
            "passes": _KMEANS_EPOCH_COUNT,
        }

    @override
    def extract(self, clip: Clip) -> Arrays:
        # Stored models were fitted with standard letterboxes. Larger bars shrink the person.
        trim = not clip.video.black_bars.is_standard_letterbox
        points = extract_stips(clip.frames(height=_FRAME_HEIGHT, fps=_FPS, trim=trim))
        return {"descriptors": points.descriptors.astype(np.float16)}

    @override
    def learn(self, features: Sequence[Arrays], seed: int) -> Arrays:
        from sklearn.cluster import MiniBatchKMeans  # Slow to import, and only learning needs it.

        samples = sample_rows((arrays["descriptors"] for arrays in features), _SAMPLE_COUNT, seed)
        if not len(samples):
            return {"words": np.zeros((1, DESCRIPTOR_DIMENSION), np.float32)}
        word_count = max(
            len(samples) * _MAX_WORD_COUNT // _SAMPLE_COUNT, min(len(samples), _MIN_WORD_COUNT)
        )
        kmeans = MiniBatchKMeans(
            word_count,
            init="random",
            n_init=1,
            max_iter=_KMEANS_EPOCH_COUNT,
            batch_size=max(word_count, _BATCH_SIZE),
            max_no_improvement=None,
            reassignment_ratio=0,
            compute_labels=False,
            random_state=seed,
        )
        return {"words": kmeans.fit(samples.astype(np.float32)).cluster_centers_}

    @override
    def encode(self, features: Arrays, codebook: Arrays) -> np.ndarray:
        """Compute the (words,) histogram. It sums to 1, or to 0 if the clip has no points."""
        descriptors, words = features["descriptors"], codebook["words"]
        half_squared_norms = np.einsum("ij,ij->i", words, words) / 2
        word_counts = np.zeros(len(words), np.float32)
        for start in range(0, len(descriptors), _BATCH_SIZE):
            similarities = descriptors[start : start + _BATCH_SIZE].astype(np.float32) @ words.T
            similarities -= half_squared_norms
            word_counts += np.bincount(similarities.argmax(axis=1), minlength=len(words))
        return word_counts / max(len(descriptors), 1)

    @override
    def distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compute_chi_squared_distances(a, b)


def create(options: ChannelOptions) -> BagOfFeaturesChannel:
    """Create the channel, which uses none of `options`."""
    return BagOfFeaturesChannel()
