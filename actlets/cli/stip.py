"""`actlets stip`."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from actlets_common.errors import ActletsError

from .options import WorkersOption
from .reporting import logger

if TYPE_CHECKING:
    from actlets_recognition.stip import Stips


def stip(
    videos: Annotated[
        list[Path], typer.Argument(metavar="VIDEO", help="Video files, or directories of frames.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The text file to create.")],
    height: Annotated[
        int | None,
        typer.Option(
            min=16, max=2560, help="Scale the frames and positions to this height in pixels."
        ),
    ] = None,
    workers: WorkersOption = None,
) -> None:
    """Write Harris3D points with HOG/HOF in STIP's text format.

    \b
    Example:
      actlets stip walk.avi run.mp4 --out points.txt
    """
    from actlets_common.parallel.factory import open_executor
    from actlets_recognition.stip import write_stips

    # An earlier output cannot be distinguished from a file that STIP itself wrote.
    if out.exists() or out.is_symlink():
        raise ActletsError(f"{out}: already exists. Pass another --out, or delete the file.")
    video_paths = list(dict.fromkeys(videos))
    names_by_path = {
        path: path.resolve().name if path.is_dir() else path.stem for path in video_paths
    }
    name_counts = Counter(names_by_path.values())
    point_counts: list[int] = []

    def iterate_results() -> Iterator[tuple[str, Stips]]:
        extract_points = partial(_extract_points, height=height)
        for path, result in executor.map(extract_points, video_paths, description="Videos"):
            if isinstance(result, ActletsError):
                logger.error("%s", result)
                continue
            stips, warnings = result
            for warning in warnings:
                logger.warning("%s", warning)
            point_counts.append(len(stips))
            yield names_by_path[path] if name_counts[names_by_path[path]] == 1 else str(path), stips
        if not point_counts:
            raise ActletsError(f"no video could be read, so {out} was not written")

    with open_executor(workers) as executor:
        write_stips(out, iterate_results())
    logger.info(
        f"Wrote {sum(point_counts)} points from {len(point_counts)} of {len(video_paths)} "
        f"videos to {out}"
    )
    if len(point_counts) < len(video_paths):
        raise typer.Exit(1)


def _extract_points(video_path: Path, height: int | None) -> tuple[Stips, list[str]]:
    from actlets_common.video.source import Video
    from actlets_recognition.stip import extract_video_stips

    video = Video(video_path)
    return extract_video_stips(video, height=height), video.warnings
