"""`actlets render` as Python functions, which take settings as keyword arguments."""

import json
from collections.abc import Callable, Mapping
from inspect import getfullargspec
from pathlib import Path

from actlets_render.config.loading import ConfigError, find_default_config_file, load_config
from actlets_render.config.schema import RenderConfig
from actlets_render.config.suggestions import describe_unknown_key
from actlets_render.pipeline.dry_run import RenderEstimate, estimate_render
from actlets_render.pipeline.job import RenderReport, render_dataset
from actlets_render.planning.sharding import Shard


def render(
    *,
    config: str | Path | RenderConfig | None = None,
    workers: int | None = None,
    blender: str | Path | None = None,
    shard: str | None = None,
    scheduler: str | None = None,
    save_blend: bool = False,
    **settings: object,
) -> RenderReport:
    """Render the missing clips. `settings`, such as `out` and `motions`, override `config`."""
    return render_dataset(
        _resolve_config(render, config, settings),
        workers=workers,
        blender=None if blender is None else str(blender),
        save_blend=save_blend,
        shard=None if shard is None else Shard.parse(shard),
        scheduler=scheduler,
    )


def plan_render(
    *,
    config: str | Path | RenderConfig | None = None,
    workers: int | None = None,
    shard: str | None = None,
    save_blend: bool = False,
    **settings: object,
) -> RenderEstimate:
    """Estimate the clips, time and disk space of `render`, without writing anything."""
    parsed_shard = None if shard is None else Shard.parse(shard)
    render_config = _resolve_config(plan_render, config, settings)
    return estimate_render(
        render_config, workers=workers, save_blend=save_blend, shard=parsed_shard
    )


def _resolve_config(
    caller: Callable[..., object],
    config: str | Path | RenderConfig | None,
    settings: Mapping[str, object],
) -> RenderConfig:
    source_name, assignments = f"actlets.{caller.__name__}", []
    for key, value in settings.items():
        if key.partition(".")[0] not in RenderConfig.model_fields:
            raise ConfigError(
                f"{source_name}: {describe_unknown_key((key,), getfullargspec(caller).kwonlyargs)}"
            )
        assignments.append(f"{key}={json.dumps(value, default=str, ensure_ascii=False)}")
    return load_config(
        find_default_config_file() if config is None else config, assignments, source=source_name
    )
