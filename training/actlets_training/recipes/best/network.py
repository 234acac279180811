"""The numpy implementation of the network, for inference without PyTorch."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, softmax

from ...features.motion_volume import NORMALIZATION_SCALE
from .layers import OUTPUT_STRIDE, REFERENCE_HEIGHT_CELLS, Layer, define_layers
from .settings import JOINT_TYPES, BestSettings

# In output steps: the size of a chunk, and the temporal context that it needs on either side.
_CHUNK_STEP_COUNT, _CONTEXT_STEP_COUNT = 32, 3


@dataclass(frozen=True, eq=False)
class Activations:
    """The features of T output steps on a grid of (rows, columns) positions."""

    volume: np.ndarray  # the steps of the motion volume that the output steps cover
    coarse_features: np.ndarray  # (T, ceil(rows / 2), ceil(columns / 2), 2 width)
    head_features: np.ndarray  # (T, rows, columns, 2 width) the input of the heads


class Network:
    """A network whose `parameters` have the names and shapes of `get_parameter_shapes`."""

    def __init__(self, settings: BestSettings, parameters: Mapping[str, np.ndarray]) -> None:
        self.settings = settings
        self.parameters = parameters
        self.layers = define_layers(settings)

    @classmethod
    def create_untrained(cls, settings: BestSettings, seed: int) -> Self:
        """Create a network with zero-mean Gaussian filters at He's scale, and zero biases."""
        rng = np.random.default_rng(seed)
        layers = define_layers(settings)
        parameters = {}
        for layer in (*layers.backbone, *layers.heads):
            weights = rng.standard_normal(layer.weights_shape, np.float32)
            weights -= weights.mean(axis=(0, 1, 2, 3))
            weights *= np.sqrt(2 * layer.output_channel_count / weights.size)
            parameters[layer.weights_key] = weights
            parameters[layer.biases_key] = np.zeros(layer.output_channel_count, np.float32)
        return cls(settings, parameters)

    def compute_activations(self, volume_steps: Iterable[np.ndarray]) -> Iterator[Activations]:
        """Yield the activations of a volume's (rows, columns, 32) steps, in constant memory.

        The concatenated chunks equal the result of a single pass over the volume.
        """
        step_buffer: list[np.ndarray] = []
        context_step_count = 0  # output steps at the start of `step_buffer` that are not yielded
        for step in volume_steps:
            if (
                len(step_buffer)
                == (context_step_count + _CHUNK_STEP_COUNT + _CONTEXT_STEP_COUNT) * OUTPUT_STRIDE
            ):
                yield self._compute_chunk(
                    np.stack(step_buffer),
                    slice(context_step_count, context_step_count + _CHUNK_STEP_COUNT),
                )
                step_buffer, context_step_count = (
                    step_buffer[-2 * _CONTEXT_STEP_COUNT * OUTPUT_STRIDE :],
                    _CONTEXT_STEP_COUNT,
                )
            step_buffer.append(step)
        yield self._compute_chunk(np.stack(step_buffer), slice(context_step_count, None))

    def predict_joints(self, features: np.ndarray) -> np.ndarray:
        """Map (..., 2 width) head features to (..., joint types) probabilities."""
        return expit(self._apply_linear(self.layers.joint_head, features))

    def predict_actlets(self, features: np.ndarray) -> np.ndarray:
        """Map (..., 2 width) head features to (..., joint types, clusters) probabilities.

        A value is the probability of the joint times that of the cluster given the joint.
        """
        logits = self._apply_linear(self.layers.cluster_head, features)
        logits = logits.reshape(*logits.shape[:-1], len(JOINT_TYPES), -1)
        return self.predict_joints(features)[..., None] * softmax(logits, axis=-1)

    def predict_heights(self, features: np.ndarray) -> np.ndarray:
        """Map (..., 2 width) head features to (...) standing body heights, in cells."""
        log_ratios = self._apply_linear(self.layers.pose_head, features)[..., 0]
        return REFERENCE_HEIGHT_CELLS * np.exp(log_ratios.clip(-3, 3))

    def _compute_chunk(self, volume: np.ndarray, output_step_slice: slice) -> Activations:
        fine_features = self._apply_layers(
            self.layers.fine, volume * np.float32(NORMALIZATION_SCALE)
        )
        coarse_features = self._apply_layers(self.layers.coarse, fine_features)[output_step_slice]
        fine_features = fine_features[output_step_slice]
        _, row_count, column_count, _ = fine_features.shape
        features = self._apply_convolution(self.layers.lateral, fine_features)
        top_down_features = self._apply_convolution(self.layers.top_down, coarse_features)
        features += top_down_features.repeat(2, axis=1).repeat(2, axis=2)[
            :, :row_count, :column_count
        ]
        chunk_volume = volume[output_step_slice.start * OUTPUT_STRIDE :][
            : len(fine_features) * OUTPUT_STRIDE
        ]
        return Activations(chunk_volume, coarse_features, np.maximum(features, 0, out=features))

    def _apply_layers(self, layers: Iterable[Layer], values: np.ndarray) -> np.ndarray:
        for layer in layers:
            outputs = self._apply_convolution(layer, values)
            if layer.is_residual:
                outputs += values
            values = np.maximum(outputs, 0, out=outputs)
        return values

    def _apply_convolution(self, layer: Layer, values: np.ndarray) -> np.ndarray:
        if any(layer.padding):
            padded_values = np.pad(values, [(padding, padding) for padding in (*layer.padding, 0)])
            window_shape = [2 * padding + 1 for padding in layer.padding]
            windows = sliding_window_view(padded_values, window_shape, axis=(0, 1, 2))  # type: ignore[call-overload, unused-ignore]
            slices = [slice(None, None, step) for step in (*layer.stride, 1, *layer.dilation)]
            taps = np.moveaxis(windows[tuple(slices)], 3, -1)
            values = taps.reshape(*taps.shape[:3], -1)
        return self._apply_linear(layer, values)

    def _apply_linear(self, layer: Layer, values: np.ndarray) -> np.ndarray:
        weights = self.parameters[layer.weights_key].reshape(-1, layer.output_channel_count)
        outputs = values.reshape(-1, len(weights)) @ weights
        outputs += self.parameters[layer.biases_key]
        return outputs.reshape(*values.shape[:-1], layer.output_channel_count)


def get_parameter_shapes(settings: BestSettings) -> dict[str, tuple[int, ...]]:
    """Return the shapes by name. Weights are (time, rows, columns, in channels, out channels)."""
    layers = define_layers(settings)
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in (*layers.backbone, *layers.heads):
        shapes[layer.weights_key] = layer.weights_shape
        shapes[layer.biases_key] = (layer.output_channel_count,)
    return shapes
