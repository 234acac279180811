"""`actlets detect`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import BankOption, RecipeOption


def detect(
    video: Annotated[Path, typer.Argument(help="A video, or a directory of frames.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The directory for overlay.mp4 and detections.json.")
    ],
    bank: BankOption = None,
    recipe: RecipeOption = None,
    threshold: Annotated[
        float,
        typer.Option(help="The minimum score. A higher value gives fewer detections."),
    ] = 0.0,
) -> None:
    """Detect actlets in a video: the joint, motion, position and time of each.

    \b
    Example:
      actlets detect clip.mp4 --out detections
    """
    from actlets_recognition.inference import detection_files

    result = detection_files.detect(video, out, bank=bank, recipe=recipe, threshold=threshold)
    print(f"{result.count:,} detections: {result.json}")
    print(f"Overlay: {result.overlay}")
