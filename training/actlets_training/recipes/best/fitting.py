"""The resumable training loop of the network."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim import AdamW, Optimizer

from actlets_common.logging import get_logger
from actlets_common.parallel.cpu import get_cpu_count
from actlets_common.progress import show_progress

from .batches import BatchSampler
from .checkpoint import load_checkpoint, save_checkpoint
from .model import TrainableNetwork
from .settings import BestSettings

logger = get_logger(__name__)

_CHECKPOINT_INTERVAL_SECONDS = 60.0
# The fractions of a run over which the learning rate rises at the start and decays at the end.
_WARMUP_FRACTION, _DECAY_FRACTION = 0.03, 0.7
_LEARNING_RATE_SCALES = {"muon": 1, "adamw": 0.5}


class _Muon(Optimizer):
    """Momentum with orthogonalized updates (Jordan et al., 2024).

    torch.optim.Muon rejects convolution weights and uses bfloat16, which most CPUs only emulate.
    """

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override, unused-ignore]
        (group,) = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 0.1)
            update = weights.grad.lerp(momentum, 0.9).flatten(1)
            update = update / (update.norm() + 1e-12)
            for _ in range(5):  # Newton-Schulz iterations
                gram_matrix = update @ update.T
                update = (
                    3.4445 * update
                    + (2.0315 * gram_matrix @ gram_matrix - 4.775 * gram_matrix) @ update
                )
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(update.view(weights.shape), alpha=group["lr"])


def fit_network(
    batches: BatchSampler,
    settings: BestSettings,
    checkpoint_path: Path,
    *,
    seed: int,
    thread_count: int | None,
) -> dict[str, np.ndarray]:
    """Train a network and return its parameters. Resume from `checkpoint_path` if it exists."""
    torch.set_num_threads(thread_count or get_cpu_count())
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = TrainableNetwork(settings).to(device)
    convolution_weights = [parameter for parameter in model.parameters() if parameter.ndim == 4]
    other_parameters = [parameter for parameter in model.parameters() if parameter.ndim != 4]
    optimizers = {
        "muon": _Muon(convolution_weights, settings.weight_decay),
        "adamw": AdamW(other_parameters, weight_decay=0),
    }
    batch_count, start_index = len(batches), 0
    if checkpoint_path.exists():
        start_index = load_checkpoint(checkpoint_path, model, optimizers)
        logger.info("Resuming at batch %s of %s.", f"{start_index:,}", f"{batch_count:,}")
    last_save_time = time.monotonic()
    with show_progress(f"Training on the {device.type} device", batch_count) as advance_progress:
        advance_progress(start_index)
        for batch_index in range(start_index, batch_count):
            progress_fraction = (batch_index + 0.5) / batch_count
            schedule_factor = min(
                progress_fraction / _WARMUP_FRACTION, 1, (1 - progress_fraction) / _DECAY_FRACTION
            )
            learning_rate = settings.learning_rate * schedule_factor
            model.zero_grad()
            model.compute_losses(batches[batch_index]).sum().backward()
            for name, optimizer in optimizers.items():
                optimizer.param_groups[0]["lr"] = learning_rate * _LEARNING_RATE_SCALES[name]
                optimizer.step()
            elapsed_seconds = time.monotonic() - last_save_time
            if elapsed_seconds >= _CHECKPOINT_INTERVAL_SECONDS or batch_index + 1 == batch_count:
                save_checkpoint(checkpoint_path, model, optimizers, batch_index + 1)
                last_save_time = time.monotonic()
            advance_progress(1)
    return model.export_parameters()
