"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from .console import get_console
from .text import escape_controls


@contextmanager
def show_progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a progress bar, and yield a function that adds an increment, in units of `total`."""
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=get_console(),
        # rich would interpret escape sequences in redirected text.
        redirect_stdout=False,
        redirect_stderr=False,
    ) as progress:
        task_id = progress.add_task(escape_controls(description), total=total)
        yield lambda increment: progress.advance(task_id, increment)
