"""`actlets view`."""

from pathlib import Path
from typing import Annotated

import typer

from .reporting import exit_if_clips_failed, logger


def view(
    dataset: Annotated[Path, typer.Argument(help="A dataset, or a release of one.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The page's directory.  [default: DATASET-view]"),
    ] = None,
) -> None:
    """Write a static HTML page for browsing a dataset offline.

    The page filters the clips, plays them with their tracks, and charts their distribution. A
    second run updates the page.

    \b
    Example:
      actlets view dataset --out page
    """
    from actlets_common.text import format_count
    from actlets_render.viewer.page import view_dataset

    report = view_dataset(dataset, out)
    logger.info(f"The page shows {format_count(report.clip_count, 'clip')}. Open it in a browser:")
    print(report.page)
    exit_if_clips_failed(report.failures)
