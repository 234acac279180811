"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

BankOption = Annotated[
    Path | None,
    typer.Option(help="A bank from `actlets train`.  [default: the recipe's pretrained bank]"),
]
RecipeOption = Annotated[
    str | None, typer.Option(help="The method: best or paper.  [default: the bank's, or best]")
]
ChannelsOption = Annotated[
    str | None,
    typer.Option(help="Comma-separated: actlet, fisher, bof, appearance.  [default: the recipe's]"),
]
AppearanceModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A DINOv2 model's name or directory.  [default: facebook/dinov2-small]"
    ),
]
WorkersOption = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Worker processes.  [default: one per core]")
]
ThreadsOption = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Clips to check in parallel.  [default: one per core]"),
]
NoCacheOption = Annotated[
    bool, typer.Option("--no-cache", help="Neither read nor write the feature cache.")
]
BlenderOption = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="A Blender executable to use instead of the bpy module."),
]


def _require_cluster_extra(address: str | None) -> str | None:
    if address is not None:
        from actlets_common.extras import require_extra

        require_extra("cluster", "--scheduler")
    return address


SchedulerOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        callback=_require_cluster_extra,
        help="Use the workers of this Dask scheduler, or scheduler file, instead of local ones.",
    ),
]
