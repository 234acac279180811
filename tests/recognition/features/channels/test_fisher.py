import numpy as np
import pytest

from actlets_common.video.source import Video
from actlets_recognition.features.channels._mixture import FisherEncoder
from actlets_recognition.features.channels._patches import sample_patches
from actlets_recognition.features.channels.fisher import FisherChannel
from actlets_recognition.features.clip import Clip
from tests.support.videos import make_oscillating_square, write_video


def test_fisher_vector_matches_the_numerical_log_likelihood_gradient():
    rng = np.random.default_rng(0)
    descriptors, positions = rng.normal(size=(400, 5)), rng.normal(size=(400, 1))
    encoder = FisherEncoder.fit(descriptors, positions, pca_dimension=2, gaussian_count=3, seed=0)
    descriptors, positions = descriptors[:30] + 0.5, positions[:30]
    points = np.hstack([(descriptors - encoder.descriptor_mean) @ encoder.projection, positions])
    stds = np.sqrt(encoder.variances.astype(float))

    def compute_log_likelihood(delta):
        means, scales = encoder.means + delta[:, :3], stds + delta[:, 3:]
        densities = np.exp(-0.5 * ((points[:, None] - means) / scales) ** 2) / scales
        return np.log(densities.prod(axis=2) @ encoder.weights).sum()

    deltas = 1e-5 * np.eye(18).reshape(18, 3, 6)
    gradient = np.array(
        [compute_log_likelihood(delta) - compute_log_likelihood(-delta) for delta in deltas]
    ).reshape(3, 6)
    gradient *= np.hstack([stds, stds / 2**0.5]) / np.sqrt(encoder.weights)[:, None]
    expected = np.sign(gradient) * np.sqrt(np.abs(gradient) / np.abs(gradient).sum())
    actual = encoder.encode_descriptors(descriptors, positions)
    assert actual == pytest.approx(expected.ravel(), abs=1e-3)


def test_patches_cover_the_moving_region_and_half_are_mirrored():
    volume = np.zeros((20, 30, 40, 32), np.uint8)
    volume[8:14, 20:24, 5:9, [0, 10]] = 90
    patches, positions = sample_patches(volume, 400)
    moves_right, moves_left = (patches[..., channel].any(axis=(1, 2, 3)) for channel in (0, 4))
    assert (moves_right.sum(), moves_left.sum()) == (200, 200)
    assert patches.max() == 90
    assert np.abs(positions[:, :2].mean(axis=0)).max() < 0.5


def test_features_and_codebook_have_the_stored_array_names(tmp_path):
    path = write_video(tmp_path / "a.mp4", make_oscillating_square((1, 0), seed=0, count=10))
    channel = FisherChannel()
    features = channel.extract(Clip(Video(path)))
    assert list(features) == ["patches", "places"]
    assert list(channel.learn([features], seed=0)) == [
        f"{prefix}_{name}"
        for prefix in ("flow", "boundaries", "edges")
        for name in ("centre", "projection", "weights", "means", "variances")
    ]
