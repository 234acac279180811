"""Checkpoints of the network and its optimizers, as safetensors files."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from actlets_common.io.atomic import write_bytes


def save_checkpoint(
    path: Path, model: nn.Module, optimizers: Mapping[str, Optimizer], batch_count: int
) -> None:
    """Write the training state after `batch_count` batches to `path` atomically."""
    tensors = {f"model/{key}": tensor for key, tensor in model.state_dict().items()}
    for name, optimizer in optimizers.items():
        for parameter_index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{name}/{parameter_index}/{key}": value for key, value in state.items()}
    tensors["batch_count"] = torch.tensor(batch_count)
    contiguous_tensors = {key: tensor.cpu().contiguous() for key, tensor in tensors.items()}
    write_bytes(path, safetensors.torch.save(contiguous_tensors))


def load_checkpoint(path: Path, model: nn.Module, optimizers: Mapping[str, Optimizer]) -> int:
    """Restore `model` and `optimizers` from `path`, and return the number of completed batches."""
    # load_file would map the file, which the next checkpoint then could not replace on Windows.
    tensors = safetensors.torch.load(path.read_bytes())
    model.load_state_dict(_select_by_prefix(tensors, "model/"))
    for name, optimizer in optimizers.items():
        state_dict = optimizer.state_dict()
        for key, tensor in _select_by_prefix(tensors, f"{name}/").items():
            parameter_index, state_key = key.split("/")
            state_dict["state"].setdefault(int(parameter_index), {})[state_key] = tensor
        optimizer.load_state_dict(state_dict)
    return int(tensors["batch_count"])


def _select_by_prefix(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {
        key.removeprefix(prefix): tensor
        for key, tensor in tensors.items()
        if key.startswith(prefix)
    }
