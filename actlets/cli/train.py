"""`actlets train`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import SchedulerOption, WorkersOption
from .reporting import exit_if_clips_failed


def train(
    dataset: Annotated[Path, typer.Argument(help="A directory that `actlets render` created.")],
    out: Annotated[
        Path, typer.Option(metavar="BANK", help="The file to write. The report is BANK.html.")
    ],
    recipe: Annotated[
        str, typer.Option(help="The recipe: best, which needs PyTorch, or paper.")
    ] = "best",
    seed: Annotated[int, typer.Option(min=0, help="The random seed.")] = 0,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Train a bank of actlets on a rendered dataset.

    An interrupted run resumes when the command is run again. To learn actions from your own
    videos, use `actlets fit`.

    \b
    Example:
      actlets train dataset --out my.bank
    """
    from actlets_training.train import train_bank

    result = train_bank(
        dataset, out, recipe=recipe, seed=seed, workers=workers, scheduler=scheduler
    )
    actlets = result.bank.actlets
    print(f"{len(actlets)} actlets: {out}")
    if precisions := actlets.compute_mean_precision():
        mean_precision, chance_precision = precisions
        print(
            f"Mean average precision on held-out clips: {mean_precision:.1%} "
            f"(chance {chance_precision:.1%})"
        )
    print(f"Report: {result.report}")
    exit_if_clips_failed(result.failures)
