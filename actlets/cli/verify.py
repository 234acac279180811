"""`actlets verify`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ThreadsOption
from .reporting import logger


def verify(
    directory: Annotated[
        Path, typer.Argument(metavar="DATASET_OR_RELEASE", help="The directory to verify.")
    ],
    workers: ThreadsOption = None,
) -> None:
    """Check the integrity of a dataset or a release.

    Checksums must match, every video must decode, frames must match tracks, and tracks must match
    cameras. It prints a line for each problem, and modifies no file.

    \b
    Example:
      actlets verify dataset
    """
    from actlets_render.release.verify import verify_dataset

    result = verify_dataset(directory, workers=workers)
    for note in result.notes:
        logger.info("note: %s", note)
    for problem in result.problems:
        print(problem.message)
    if not result.is_valid:
        logger.error(f"{directory} is corrupt. Problems: {len(result.problems)}. {result.remedy}")
        raise typer.Exit(1)
    print(f"{directory} is valid. Clips: {result.clip_count:,}. Frames: {result.frame_count:,}.")
