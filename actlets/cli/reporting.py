"""Messages and exit statuses that several subcommands share."""

from collections.abc import Sized

import typer

from actlets_common.logging import get_logger
from actlets_common.text import format_count

logger = get_logger(__name__)


def exit_if_clips_failed(failures: Sized) -> None:
    """Exit with status 1 if the command skipped any clip. Each cause has already been logged."""
    if failures:
        logger.error("skipped %s that could not be read", format_count(len(failures), "clip"))
        raise typer.Exit(1)
