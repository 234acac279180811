"""The Fisher channel: Fisher vectors of flow, motion boundary and edge patches."""

from collections.abc import Mapping, Sequence
from typing import override

import numpy as np

from actlets_training.features import motion_volume

from ..clip import Clip
from ..distances import compute_euclidean_distances
from ._mixture import FisherEncoder
from ._patches import sample_patches
from ._volume import VOLUME_REVISION, get_motion_volume
from .base import Arrays, Channel, ChannelOptions

# Each descriptor type has its own encoder. The keys prefix the codebook's array names.
_DESCRIPTOR_CHANNELS = {
    "flow": motion_volume.FLOW_CHANNELS,
    "boundaries": motion_volume.BOUNDARY_CHANNELS,
    "edges": motion_volume.EDGE_CHANNELS,
}
_PATCH_COUNT = 2000
_PCA_DIMENSION = 48
_GAUSSIAN_COUNT = 64
_SAMPLE_COUNT = 16_000
# Limits the number of clips that `learn` reads from disk.
_MAX_CLIP_COUNT = 400
# In the volume's uint8 units. A patch with a much smaller norm is not scaled to unit length.
_NORM_REGULARIZER = 30.0


class FisherChannel(Channel):
    """The concatenation of one Fisher vector per descriptor type."""

    name = "fisher"
    learns = True
    weighted = True

    @override
    def settings(self) -> Mapping[str, object]:
        return {"revision": 1, "volume": VOLUME_REVISION, "patches": _PATCH_COUNT}

    @override
    def get_learning_settings(self) -> Mapping[str, object]:
        return {
            "mixture_revision": 1,
            "size": _PCA_DIMENSION,
            "gaussians": _GAUSSIAN_COUNT,
            "samples": _SAMPLE_COUNT,
        }

    @override
    def extract(self, clip: Clip) -> Arrays:
        patches, positions = sample_patches(get_motion_volume(clip), _PATCH_COUNT)
        return {"patches": patches, "places": positions}  # Array names in the cache files.

    @override
    def learn(self, features: Sequence[Arrays], seed: int) -> Arrays:
        rng = np.random.default_rng(seed)
        clip_indices = rng.permutation(len(features))[:_MAX_CLIP_COUNT]
        samples = []
        for arrays in (features[index] for index in clip_indices):
            patch_indices = rng.permutation(_PATCH_COUNT)[: _SAMPLE_COUNT // len(clip_indices)]
            samples.append((arrays["patches"][patch_indices], arrays["places"][patch_indices]))
        patches, positions = map(np.concatenate, zip(*samples, strict=True))
        codebook: Arrays = {}
        for descriptor_type in _DESCRIPTOR_CHANNELS:
            descriptors = _compute_descriptors(patches, descriptor_type)
            encoder = FisherEncoder.fit(
                descriptors, positions, _PCA_DIMENSION, _GAUSSIAN_COUNT, seed
            )
            codebook |= encoder.to_codebook(descriptor_type)
        return codebook

    @override
    def encode(self, features: Arrays, codebook: Arrays) -> np.ndarray:
        vectors = []
        for descriptor_type in _DESCRIPTOR_CHANNELS:
            encoder = FisherEncoder.from_codebook(codebook, descriptor_type)
            descriptors = _compute_descriptors(features["patches"], descriptor_type)
            vectors.append(encoder.encode_descriptors(descriptors, features["places"]))
        return np.concatenate(vectors)

    @override
    def distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compute_euclidean_distances(a, b) ** 2


def create(options: ChannelOptions) -> FisherChannel:
    """Create the channel, which uses none of `options`."""
    return FisherChannel()


def _compute_descriptors(patches: np.ndarray, descriptor_type: str) -> np.ndarray:
    """Flatten the channels of `descriptor_type` into one L2-normalized row per patch."""
    descriptors = patches[..., _DESCRIPTOR_CHANNELS[descriptor_type]].astype(np.float32)
    descriptors = descriptors.reshape(len(patches), -1)
    squared_norms = np.einsum("ij,ij->i", descriptors, descriptors)
    descriptors /= np.sqrt(squared_norms + np.float32(_NORM_REGULARIZER**2))[:, None]
    return descriptors
