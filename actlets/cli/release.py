"""`actlets release`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import ThreadsOption


def release(
    dataset: Annotated[Path, typer.Argument(help="A directory that `actlets render` created.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty directory.")],
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The title.  [default: actlets-dataset]")
    ] = None,
    version: Annotated[
        str | None, typer.Option(metavar="X.Y.Z", help="The version.  [default: 1.0.0]")
    ] = None,
    licence: Annotated[
        str | None,
        typer.Option(
            "--licence", "--license", metavar="TEXT", help="Your licence for the release."
        ),
    ] = None,
    about: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="YAML with any of: name, version, licence, description, creator, url, citation, "
            "date, splits, and the licences of your own motions, characters and backgrounds.",
        ),
    ] = None,
    workers: ThreadsOption = None,
) -> None:
    """Package a dataset for publication.

    A release contains WebDataset shards in splits that share no CMU subject, COCO keypoints, a
    dataset card with credits, Croissant metadata and checksums.

    \b
    Example:
      actlets release dataset --out release --version 1.0.0 --licence CC-BY-4.0
    """
    from actlets_render.release.build import release_dataset

    report = release_dataset(
        dataset, out, about=about, name=name, version=version, licence=licence, workers=workers
    )
    split_summary = ", ".join(
        f"{split} {clip_count}" for split, clip_count in report.splits.items()
    )
    print(f"{report.name} {report.version} is in {report.folder}. Clips: {split_summary}.")
