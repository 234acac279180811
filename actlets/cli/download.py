"""`actlets download`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from .reporting import logger


def download(
    name: Annotated[str, typer.Argument(help="cmu, ucf-sports, youtube, jhmdb or weizmann.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The directory to unpack into.  [default: data/NAME]"),
    ] = None,
    mirror: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Fetch the archives, by file name, from this http, https or file URL.",
        ),
    ] = None,
) -> None:
    """Fetch and unpack a public dataset. Run it again to resume.

    \b
    Example:
      actlets download cmu --out data/cmu
    """
    from actlets_common.downloads import download, find_dataset

    dataset_directory = download(name, out, mirror=mirror)
    logger.info("The dataset is complete in %s. Next:", dataset_directory)
    print(shlex.join(find_dataset(name).build_next_command(str(dataset_directory))))
