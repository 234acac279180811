"""`actlets evaluate` as a Python function."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from actlets_common.parallel.factory import open_executor
from actlets_recognition.evaluation.protocols import open_protocol
from actlets_recognition.evaluation.report import write_report
from actlets_recognition.evaluation.results_directory import replace_results
from actlets_recognition.evaluation.runner import Evaluation, evaluate_protocol
from actlets_recognition.features.selection import resolve_channels


def evaluate(
    protocol: str,
    folder: str | Path,
    out: str | Path | None = None,
    *,
    bank: str | Path | None = None,
    recipe: str | None = None,
    channels: Sequence[str] | None = None,
    appearance_model: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
) -> Evaluation:
    """Evaluate `channels` on the dataset in `folder`, and write the report to `out` if given."""
    dataset_directory = Path(folder)
    evaluation_protocol = open_protocol(protocol, dataset_directory)
    resolved_channels = resolve_channels(
        channels, recipe=recipe, bank=bank, appearance_model=appearance_model
    )
    with (
        nullcontext() if out is None else replace_results(Path(out)),
        open_executor(workers, scheduler, input_paths=[dataset_directory]) as executor,
    ):
        evaluation = evaluate_protocol(
            evaluation_protocol, resolved_channels, executor, cache=cache
        )
        if out is not None:
            write_report(evaluation, Path(out))
    return evaluation
