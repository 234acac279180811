"""`actlets evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import (
    AppearanceModelOption,
    BankOption,
    ChannelsOption,
    NoCacheOption,
    RecipeOption,
    SchedulerOption,
    WorkersOption,
)
from .reporting import exit_if_clips_failed

if TYPE_CHECKING:
    from actlets_recognition.evaluation.accuracy import Accuracy
    from actlets_recognition.evaluation.paper_comparison import PaperResult
    from actlets_recognition.evaluation.runner import Evaluation


def evaluate(
    protocol: Annotated[
        str, typer.Argument(help="ucf-sports, youtube, jhmdb, weizmann or folder.")
    ],
    directory: Annotated[
        Path,
        typer.Argument(
            metavar="DIR",
            help="The unpacked dataset. For `folder`: DIR/<class>/<clip> or "
            "DIR/<class>/<group>/<clip>.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The directory for report.html and results.json.")
    ],
    bank: BankOption = None,
    recipe: RecipeOption = None,
    channels: ChannelsOption = None,
    appearance_model: AppearanceModelOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    no_cache: NoCacheOption = False,
) -> None:
    """Measure action recognition on a dataset of real video.

    Features are cached, so a second run is fast and an interrupted one resumes.

    \b
    Example:
      actlets evaluate youtube action_youtube_naudio --out results
    """
    from ..evaluation import evaluate

    evaluation = evaluate(
        protocol,
        directory,
        out,
        bank=bank,
        recipe=recipe,
        channels=channels,
        appearance_model=appearance_model,
        workers=workers,
        scheduler=scheduler,
        cache=not no_cache,
    )
    class_count = len(evaluation.classes)
    print(f"{evaluation.protocol.title}: {evaluation.clip_count} clips of {class_count} classes")
    if evaluation.partial_coverage:
        print(f"This is a partial copy: {evaluation.partial_coverage}")
    for result_key, accuracy in evaluation.accuracy.items():
        lower_bound, upper_bound = accuracy.interval
        interval_text = f"{lower_bound:.0f} to {upper_bound:.0f}"
        print(f"{result_key:<10} {accuracy.mean_class_accuracy:5.1f}%  ({interval_text})")
    _print_paper_comparison(evaluation)
    print(f"Report: {out / 'report.html'}")
    exit_if_clips_failed(evaluation.failures)


def _print_paper_comparison(evaluation: Evaluation) -> None:
    """Print each class's accuracy beside the paper's, if the paper used the same dataset."""
    from actlets_recognition.evaluation.paper_comparison import select_paper_results
    from actlets_recognition.evaluation.report import format_heading, sort_result_keys

    if not (paper_results := select_paper_results(evaluation)):
        return
    accuracies = {key: evaluation.accuracy[key] for key in sort_result_keys(evaluation)}
    columns: list[Accuracy | PaperResult] = [*accuracies.values(), *paper_results.values()]
    headings = [format_heading(key) for key in (*accuracies, *paper_results)]
    column_widths = [max(len(heading), len("100.00")) + 2 for heading in headings]
    name_width = max(map(len, evaluation.classes))
    column_widths[len(accuracies)] += 2

    def print_row(name: str, cells: list[str]) -> None:
        print(name.ljust(name_width) + "".join(map(str.rjust, cells, column_widths, strict=True)))

    evaluation_width = name_width + sum(column_widths[: len(accuracies)])
    paper_width = sum(column_widths[len(accuracies) :])
    print(f"\n{'This run':>{evaluation_width}}{'Ullah and Laptev, 2012':>{paper_width}}")
    print_row("", headings)
    for label in evaluation.classes:
        print_row(label, [f"{column.per_class[label]:.2f}" for column in columns])
    print_row("Average", [f"{column.mean_class_accuracy:.2f}" for column in columns])
    print()
