"""`actlets render`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import BlenderOption, SchedulerOption, WorkersOption
from .reporting import logger

# The maximum number of clips that --dry-run plans individually, which takes about 3 seconds.
_MAX_PLANNED_CLIP_COUNT = 10_000


def render(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The config.  [default: render_config.yaml]")
    ] = None,
    motions: Annotated[
        Path | None, typer.Option(metavar="DIR", help="BVH files.  [default: the starter motions]")
    ] = None,
    subjects: Annotated[
        list[str] | None,
        typer.Option("--subject", metavar="N", help="Only this CMU subject, or a range: 5-9."),
    ] = None,
    mentions: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="Only motions whose description contains WORD."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The dataset's directory.  [default: dataset]"),
    ] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="raster, cycles or eevee.  [default: raster]")
    ] = None,
    workers: WorkersOption = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a setting; VALUE is YAML."),
    ] = None,
    blender: BlenderOption = None,
    shard: Annotated[
        str | None,
        typer.Option(
            metavar="I/N", help="Only shard I of N. I runs from 0 to N-1, or from 1 to N."
        ),
    ] = None,
    scheduler: SchedulerOption = None,
    save_blend: Annotated[
        bool, typer.Option("--save-blend", help="Save each clip's scene as clips/ID.blend.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only print the plan, with its time and disk space.")
    ] = False,
) -> None:
    """Render motion capture as annotated video.

    A second run renders the clips that are missing or corrupt.

    \b
    Example:
      actlets render --motions cmu --out dataset --set seed=3 --set "passes=[mask, depth]"
      actlets render --motions cmu --mentions jump --dry-run
    """
    from actlets_common.text import format_count
    from actlets_render.config.loading import find_default_config_file, load_config
    from actlets_render.pipeline.dry_run import estimate_render
    from actlets_render.planning.sharding import Shard

    from ..rendering import render

    option_overrides = {"motions": motions, "out": out, "engine": engine}
    selection_overrides = {"subjects": subjects, "mentions": mentions}
    render_config = load_config(
        config or find_default_config_file(), settings or (), option_overrides | selection_overrides
    )
    if dry_run:
        estimate = estimate_render(
            render_config,
            workers=workers,
            save_blend=save_blend,
            shard=None if shard is None else Shard.parse(shard),
            max_planned_clips=_MAX_PLANNED_CLIP_COUNT,
        )
        print(estimate)
        for error_message in dict.fromkeys(estimate.failures.values()):
            logger.error("%s", error_message)
        raise typer.Exit(bool(estimate.failures))
    if not render_config.motions:
        logger.info(
            "Rendering the bundled starter motions, which are synthetic. For real ones, run\n"
            "`actlets download cmu`, and then pass its directory as --motions."
        )
    report = render(
        config=render_config,
        workers=workers,
        blender=blender,
        save_blend=save_blend,
        shard=shard,
        scheduler=scheduler,
    )
    logger.info(
        "Rendered %s (%s) into %s%s.",
        format_count(report.rendered, "clip"),
        format_count(report.frame_count, "frame"),
        report.folder,
        f", which already contained {format_count(report.kept, 'clip')}" if report.kept else "",
    )
    if shard:
        logger.info(
            "Clips still missing from this directory, over all shards: %d.", report.missing_count
        )
    if report.failures:
        logger.info("%s failed. See the errors above.", format_count(len(report.failures), "clip"))
        raise typer.Exit(1)
