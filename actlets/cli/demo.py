"""`actlets demo`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import BlenderOption, WorkersOption


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new directory for the results.")],
    workers: WorkersOption = None,
    blender: BlenderOption = None,
) -> None:
    """Render, train and classify on the bundled motions, and write a page of the results.

    \b
    Example:
      actlets demo --out demo
    """
    from ..demo import run_demo

    print(run_demo(out, workers=workers, blender=blender).absolute())
