"""The detector of the `best` recipe: a network that is evaluated densely over a video."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from ...bank import Bank, BankError
from ...features import motion_volume
from ..protocols import FeatureMaps, Responses
from .layers import OUTPUT_STRIDE
from .network import Network, get_parameter_shapes
from .settings import JOINT_TYPES, BestSettings

# The actlet probability that corresponds to a score of 0.
_DETECTION_THRESHOLD = 0.1
_MAX_ACTIVATION = 1e8
_SPAN_FRAME_COUNT = OUTPUT_STRIDE * motion_volume.STEP_FRAME_COUNT


class NeuralDetector:
    """A `FeatureMapDetector`. A score is the log of an actlet's probability over the threshold."""

    frame_height: int = motion_volume.FRAME_HEIGHT
    fps: float = motion_volume.FPS
    output_stride: int = OUTPUT_STRIDE

    def __init__(self, network: Network) -> None:
        self.network = network
        self.feature_count = network.layers.coarse[-1].output_channel_count

    def responses(self, frames: Iterable[np.ndarray]) -> Iterator[Responses]:
        network, start_frame_index = self.network, 0
        for chunk in network.compute_activations(motion_volume.iterate_volume_steps(frames)):
            _, row_count, column_count, channel_count = chunk.head_features.shape
            grid = np.stack(np.meshgrid(np.arange(column_count), np.arange(row_count)), axis=2)
            centres = (grid.reshape(-1, 2) + 0.5 / OUTPUT_STRIDE) / (column_count, row_count)
            for features in chunk.head_features.reshape(-1, len(centres), channel_count):
                probabilities = network.predict_actlets(features).reshape(len(centres), -1)
                scores = np.log(np.maximum(probabilities, 1e-12) / _DETECTION_THRESHOLD)
                pixel_heights = network.predict_heights(features) * motion_volume.CELL_PIXELS
                heights = pixel_heights / motion_volume.FRAME_HEIGHT
                yield Responses(
                    start_frame_index,
                    start_frame_index + _SPAN_FRAME_COUNT,
                    centres,
                    heights,
                    scores,
                )
                start_frame_index += _SPAN_FRAME_COUNT

    def compute_feature_maps(self, volume_steps: Iterable[np.ndarray]) -> Iterator[FeatureMaps]:
        for chunk in self.network.compute_activations(volume_steps):
            joint_probabilities = self.network.predict_joints(chunk.head_features)
            yield FeatureMaps(chunk.volume, chunk.coarse_features, joint_probabilities)

    def create_untrained(self, seed: int) -> Self:
        return type(self)(Network.create_untrained(self.network.settings, seed))

    def get_reference_frame(self, responses: Responses) -> float:
        """Return the middle frame of the span's first volume step."""
        return responses.start + motion_volume.STEP_FRAME_COUNT // 2

    def compute_anchors(self, paths: np.ndarray) -> np.ndarray:
        """Return the middle points: the network locates a joint at one frame."""
        return paths[:, paths.shape[1] // 2].copy()


def create_detector(bank: Bank) -> NeuralDetector:
    """Validate the settings and weights of `bank`, and create its detector."""
    settings = bank.parse_settings(BestSettings)
    output_count = len(JOINT_TYPES) * settings.cluster_count
    if len(bank.actlets) != output_count:
        raise BankError(
            f"{bank.source}: the bank is corrupt (it has {len(bank.actlets)} actlets, but its "
            f"network has {output_count} outputs)"
        )
    bank.validate_parameters(get_parameter_shapes(settings))
    network = Network(settings, bank.parameters)
    if not _has_bounded_activations(network):
        raise BankError(
            f"{bank.source}: the bank is corrupt (its weights are too large: activations exceed "
            f"{_MAX_ACTIVATION:g})"
        )
    return NeuralDetector(network)


def _has_bounded_activations(network: Network) -> bool:
    """Test whether the activations for a noise volume can be squared and summed in float32."""
    shape = (4, 8, 8, motion_volume.CHANNEL_COUNT)
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    with np.errstate(all="ignore"):
        (chunk,) = network.compute_activations(noise)
        probabilities = network.predict_actlets(chunk.head_features)
        activations = (chunk.coarse_features, chunk.head_features, probabilities)
        return all(values.max() < _MAX_ACTIVATION for values in activations)
