"""The trainable PyTorch implementation of the network, and its losses."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .batches import Batch
from .layers import Layer, define_layers
from .posture import POSTURE_DIMENSION
from .settings import JOINT_TYPE_INDICES, JOINT_TYPES, BestSettings

# Most positions contain no joint, so the unweighted heat map loss is small relative to the others.
_HEAT_MAP_LOSS_WEIGHT, _REGRESSION_LOSS_WEIGHT = 20.0, 5.0
_INITIAL_HEAT_MAP_BIAS = -3.5


class _NormalizedConvolution(nn.Module):
    """A convolution with batch normalization, on (B, T, rows, columns, channels) tensors."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        # A layer is either temporal or spatial, and a 2D convolution trains faster on a CPU.
        self.is_temporal = layer.kernel_size[0] > 1
        axes = slice(0, 2) if self.is_temporal else slice(1, 3)
        geometry = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
        self.convolution = nn.Conv2d(
            layer.input_channel_count,
            layer.output_channel_count,
            *(triple[axes] for triple in geometry),  # type: ignore[arg-type, unused-ignore]
            bias=False,
        )
        self.norm = nn.BatchNorm2d(layer.output_channel_count)
        if layer.is_residual:
            nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, values: Tensor) -> Tensor:
        batch_size, step_count, row_count, column_count, _ = values.shape
        planes = values.flatten(2, 3) if self.is_temporal else values.flatten(0, 1)
        outputs = self.norm(self.convolution(planes.permute(0, 3, 1, 2))).permute(0, 2, 3, 1)
        if self.is_temporal:
            return outputs.unflatten(2, (row_count, column_count))
        return outputs.unflatten(0, (batch_size, step_count))

    def fold_batch_norm(self) -> tuple[Tensor, Tensor]:
        """Return the weights and biases of the equivalent convolution without normalization."""
        norm = self.norm
        assert norm.running_var is not None and norm.running_mean is not None
        scale = norm.weight / torch.sqrt(norm.running_var + norm.eps)
        weights = self.convolution.weight.permute(2, 3, 1, 0) * scale
        return weights, norm.bias - norm.running_mean * scale


class TrainableNetwork(nn.Module):
    """The layers of `Network`, with batch normalization and an auxiliary posture head."""

    def __init__(self, settings: BestSettings) -> None:
        super().__init__()
        self.settings = settings
        self.layers = layers = define_layers(settings)
        self.backbone = nn.ModuleDict(
            {layer.name: _NormalizedConvolution(layer) for layer in layers.backbone}
        )
        heads = {
            head.name: nn.Linear(head.input_channel_count, head.output_channel_count)
            for head in layers.heads
        }
        nn.init.constant_(heads[layers.joint_head.name].bias, _INITIAL_HEAT_MAP_BIAS)
        self.heads = nn.ModuleDict(heads)
        # This head only provides an auxiliary loss, so it is not exported.
        self.posture_head = nn.Linear(layers.top_down.output_channel_count, POSTURE_DIMENSION)

    def forward(self, volumes: Tensor) -> Tensor:
        """Map (B, steps, cells, cells, 32) volumes to (B, T, rows, columns, 2 width) features."""
        fine_features = self._apply_layers(self.layers.fine, volumes)
        coarse_features = self._apply_layers(self.layers.coarse, fine_features)
        top_down_features = self.backbone[self.layers.top_down.name](coarse_features)
        _, _, row_count, column_count, _ = fine_features.shape
        repeated_features = top_down_features[:, :, :, None, :, None].expand(
            -1, -1, -1, 2, -1, 2, -1
        )
        upsampled_features = repeated_features.flatten(4, 5).flatten(2, 3)[
            :, :, :row_count, :column_count
        ]
        return functional.relu(
            self.backbone[self.layers.lateral.name](fine_features) + upsampled_features
        )

    def compute_losses(self, batch: Batch) -> Tensor:
        """Return the four weighted losses: heat map, cluster, pose and posture."""
        device = next(self.parameters()).device

        def to_tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        joint_head, cluster_head, pose_head = (self.heads[head.name] for head in self.layers.heads)
        features = self(to_tensor(batch.volumes))
        heat_map_loss = functional.binary_cross_entropy_with_logits(
            joint_head(features), to_tensor(batch.heat_maps)
        )

        indices = to_tensor(batch.output_indices)[..., None].expand(-1, -1, -1, features.shape[-1])
        joint_features = features.flatten(2, 3).gather(2, indices)
        is_valid = to_tensor(batch.is_valid)
        joint_weights = is_valid / is_valid.sum().clamp(min=1)
        logits_by_type = cluster_head(joint_features).unflatten(-1, (len(JOINT_TYPES), -1))
        logits = logits_by_type[:, :, range(len(JOINT_TYPE_INDICES)), JOINT_TYPE_INDICES]
        cross_entropy = -(to_tensor(batch.labels) * logits.log_softmax(-1)).sum(-1)

        def compute_regression_loss(head: nn.Module, targets: np.ndarray) -> Tensor:
            predictions = head(joint_features)
            expanded_targets = to_tensor(targets)[:, :, None].expand_as(predictions)
            errors = functional.smooth_l1_loss(
                predictions, expanded_targets, reduction="none", beta=0.2
            )
            return _REGRESSION_LOSS_WEIGHT * (errors.mean(-1) * joint_weights).sum()

        settings = self.settings
        losses = [
            _HEAT_MAP_LOSS_WEIGHT * heat_map_loss,
            (cross_entropy * joint_weights).sum(),
            settings.pose_weight * compute_regression_loss(pose_head, batch.poses),
            settings.posture_weight * compute_regression_loss(self.posture_head, batch.postures),
        ]
        return torch.stack(losses)

    @torch.no_grad()
    def export_parameters(self) -> dict[str, np.ndarray]:
        """Return the parameters of the equivalent `Network`."""
        parameters = {}
        for layer in (*self.layers.backbone, *self.layers.heads):
            if layer.name in self.backbone:
                weights, biases = self.backbone[layer.name].fold_batch_norm()
            else:
                weights, biases = self.heads[layer.name].weight.T, self.heads[layer.name].bias
            weights = weights.reshape(layer.weights_shape)
            parameters[layer.weights_key] = weights.cpu().numpy().copy()
            parameters[layer.biases_key] = biases.cpu().numpy().copy()
        return parameters

    def _apply_layers(self, layers: tuple[Layer, ...], values: Tensor) -> Tensor:
        for layer in layers:
            outputs = self.backbone[layer.name](values)
            values = functional.relu(outputs + values if layer.is_residual else outputs)
        return values
