"""Expansion of a config into clip specifications, with every random parameter drawn."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import actlets_assets
from actlets_common.logging import get_logger
from mocap_synth.motion.capture_rate import get_listed_fps
from mocap_synth.motion.cmu.identification import CmuMatch, identify_cmu_file
from mocap_synth.motion.readers.bvh import read_bvh_header
from mocap_synth.spec import (
    VIEW_AZIMUTHS,
    BackgroundSpec,
    CameraSpec,
    CharacterSpec,
    ClipSpec,
    LightSpec,
    MotionSpec,
    OccluderSpec,
)

from ..config.limits import validate_clip_count
from ..config.loading import ConfigError
from ..config.schema import RenderConfig
from .draws import DECIMAL_COUNT, RandomDraws
from .motion_files import get_relative_path, get_root_directory
from .motion_index import describe_motions
from .selection import get_motions_root, match_overrides
from .serialization import serialize_parameters

logger = get_logger(__name__)

# For each `sampling` mode, the axes that get one clip per value. The other axes are drawn.
_ENUMERATED_AXES = {"random": (), "views": ("view",), "all": ("character", "background", "view")}
_POST_PROBABILITY = 0.4  # that an occluder is a tall, narrow post instead of a box
_MAX_LOGGED_PATH_COUNT = 10


@dataclass(frozen=True)
class PlannedClip:
    """A clip to render. `metadata` has the record fields that are known before rendering."""

    id: str
    spec: ClipSpec
    compression: int
    metadata: dict[str, Any]


@dataclass
class _FileOverrides:
    """The merged entries of `overrides` that match one motion, character or background file."""

    joint_map: dict[str, str] = field(default_factory=dict)
    up_axis: str | None = None
    fps: float | None = None
    is_photo: bool = False


@dataclass(frozen=True)
class _Motion:
    """A motion file and its identity."""

    clip_id_prefix: str
    path: Path
    relative_path: str
    description: str
    cmu_match: CmuMatch | None

    def get_trial_name(self) -> str:
        return self.cmu_match.trial.name if self.cmu_match and self.cmu_match.trial else ""

    def get_seed_key(self) -> str:
        """Return the relative path without its suffix, or the stem if it names the CMU trial.

        The database therefore gives the same clips in a flat directory as in its archives' layout.
        """
        if "/" not in self.relative_path or self.path.stem == self.get_trial_name():
            return self.path.stem
        return self.relative_path.rpartition(".")[0]


def count_clips_per_motion(config: RenderConfig) -> int:
    """Return the number of clips that `plan_clips` creates for each motion."""
    axis_values = _get_axis_values(config)
    return config.takes * prod(len(axis_values[axis]) for axis in _ENUMERATED_AXES[config.sampling])


def plan_clips(config: RenderConfig, motion_paths: dict[str, Path]) -> list[PlannedClip]:
    """Plan every clip of `motion_paths`, which maps clip ID prefixes to BVH paths."""
    validate_clip_count(len(motion_paths), count_clips_per_motion(config))
    _validate_unique_stems("characters", config.characters)
    _validate_unique_stems("backgrounds", config.backgrounds)
    root_path = get_motions_root(config)
    overrides = _merge_overrides(config)
    descriptions = describe_motions(
        motion_paths.values(),
        root_path,
        on_error=lambda error: logger.info("note: skipped an unreadable index: %s", error),
    )
    root_directory = get_root_directory(root_path)
    identified_motions = [
        _Motion(
            id_prefix,
            path,
            get_relative_path(path, root_directory),
            descriptions[path],
            identify_cmu_file(path),
        )
        for id_prefix, path in motion_paths.items()
    ]
    _log_corrected_rates(
        [motion for motion in identified_motions if not overrides[motion.path].fps]
    )
    clips = [
        clip
        for motion, take_number in product(identified_motions, range(1, config.takes + 1))
        for clip in _plan_take(config, motion, take_number, overrides)
    ]
    for clip_id, duplicate_count in Counter(clip.id for clip in clips).items():
        if duplicate_count > 1:
            raise ConfigError(
                f"{duplicate_count} clips would have the id {clip_id!r}. Rename a file."
            )
    return clips


def _get_axis_values(config: RenderConfig) -> dict[str, list[str]]:
    """Return the values of each sampling axis. The keys also seed the draws."""
    return {"character": config.characters, "background": config.backgrounds, "view": config.views}


def _validate_unique_stems(key: str, names: list[str]) -> None:
    [(stem, duplicate_count)] = Counter(Path(name).stem for name in names).most_common(1)
    if duplicate_count > 1:
        raise ConfigError(
            f"{key}: {duplicate_count} entries have the name {stem!r}. Rename the files."
        )


def _log_corrected_rates(motions: Sequence[_Motion]) -> None:
    """Log the `motions` whose declared frame rate is overridden by the table of CMU trials."""
    paths = [
        motion.relative_path
        for motion in motions
        if motion.cmu_match
        and motion.cmu_match.fps == 60
        and get_listed_fps(motion.cmu_match, read_bvh_header(motion.path).frame_time)
    ]
    if paths:
        remaining_count = len(paths) - _MAX_LOGGED_PATH_COUNT
        logger.info(
            "note: CMU motions that declare 120 fps are played at their capture rate of 60 fps: "
            "%s%s.",
            ", ".join(paths[:_MAX_LOGGED_PATH_COUNT]),
            f" and {remaining_count:,} more" if remaining_count > 0 else "",
        )


def _merge_overrides(config: RenderConfig) -> dict[Path, _FileOverrides]:
    """Merge the overrides that match each path. Later patterns take precedence."""
    overrides_by_path = defaultdict[Path, _FileOverrides](_FileOverrides)
    for pattern, matching_paths in match_overrides(config).items():
        override = config.overrides[pattern]
        for path in matching_paths:
            merged_overrides = overrides_by_path[path]
            merged_overrides.joint_map |= {
                joint: name for joint, name in override.joints.items() if name
            }
            merged_overrides.up_axis = override.up_axis or merged_overrides.up_axis
            merged_overrides.fps = override.fps or merged_overrides.fps
            if override.photo is not None:
                merged_overrides.is_photo = override.photo
    return overrides_by_path


def _plan_take(
    config: RenderConfig,
    motion: _Motion,
    take_number: int,
    overrides: dict[Path, _FileOverrides],
) -> Iterator[PlannedClip]:
    """Yield the clips of one take. Its views differ only in camera, motion blur and compression."""
    draws = RandomDraws(config.seed, motion.get_seed_key(), take_number)
    enumerated_axes = _ENUMERATED_AXES[config.sampling]
    axis_values = {
        axis: values if axis in enumerated_axes else [draws.draw_item(axis, values)]
        for axis, values in _get_axis_values(config).items()
    }
    motion_spec = _draw_motion(config, draws, motion.path, overrides[motion.path])
    light = _draw_light(config, draws)
    occluders = _draw_occluders(config, draws, axis_values["view"])
    id_prefix = motion.clip_id_prefix + ("" if take_number == 1 else f"-take{take_number}")
    for character, background, view in product(*axis_values.values()):
        view_draws = draws.create_child(view)
        spec = ClipSpec(
            motion=motion_spec,
            character=_draw_character(config, draws, character, overrides[Path(character)]),
            background=BackgroundSpec(
                heading=draws.draw_float("heading", (0, 360)),
                is_photo=overrides[Path(background)].is_photo,
                **actlets_assets.get_background_settings(background),
            ),
            camera=_draw_camera(config, draws, view),
            light=light,
            occluders=occluders,
            fps=config.fps,
            width=config.resolution[0],
            height=config.resolution[1],
            shutter=view_draws.draw_float("motion_blur", config.motion_blur),
            engine=config.engine,
            samples=config.samples,
            passes=list(config.passes),
        )
        compression = view_draws.draw_integer("compression", config.compression)
        labels = {
            "character": Path(character).stem,
            "background": Path(background).stem,
            "view": view,
        }
        metadata = {
            "motion": motion.path.stem,
            **labels,
            "take": take_number,
            **serialize_parameters(spec),
            "compression": compression,
            "description": motion.description,
            "subject": motion.cmu_match.subject if motion.cmu_match else "",
            "motion_path": motion.relative_path,
            "cmu_trial": motion.get_trial_name(),
        }
        clip_id = "-".join([id_prefix, *(labels[axis] for axis in enumerated_axes)])
        yield PlannedClip(clip_id, spec, compression, metadata)


def _draw_motion(
    config: RenderConfig, draws: RandomDraws, path: Path, overrides: _FileOverrides
) -> MotionSpec:
    return MotionSpec(
        str(path),
        joint_map=overrides.joint_map,
        up_axis=overrides.up_axis,
        fps=overrides.fps,
        tempo=draws.draw_float("tempo", config.tempo),
        mirror=draws.draw_fraction("mirror") < config.mirror,
        max_seconds=config.max_seconds,
        start_fraction=draws.draw_fraction("start"),
    )


def _draw_character(
    config: RenderConfig, draws: RandomDraws, name_or_path: str, overrides: _FileOverrides
) -> CharacterSpec:
    clothing = None
    if draws.draw_fraction("recolour") < config.recolour:
        clothing = [draws.draw_colour("upper"), draws.draw_colour("lower")]
    return CharacterSpec(
        actlets_assets.resolve_character_path(name_or_path),
        joint_map=overrides.joint_map,
        clothing=clothing,
    )


def _draw_light(config: RenderConfig, draws: RandomDraws) -> LightSpec:
    return LightSpec(
        brightness=draws.draw_float("brightness", config.lighting.brightness),
        warmth=draws.draw_float("warmth", config.lighting.warmth),
        sun_rotation=draws.draw_float("turn", config.lighting.turn),
    )


def _draw_camera(config: RenderConfig, draws: RandomDraws, view: str) -> CameraSpec:
    camera, view_draws = config.camera, draws.create_child(view)
    return CameraSpec(
        azimuth=_draw_azimuth(config, draws, view),
        elevation=view_draws.draw_float("elevation", camera.elevation),
        distance=view_draws.draw_float("distance", camera.distance) if camera.distance else None,
        focal_length=view_draws.draw_float("focal_length", camera.focal_length),
        motion=view_draws.draw_item("camera motion", camera.motion),
        framing=view_draws.draw_item("framing", camera.framing),
        fill=view_draws.draw_float("fill", camera.fill),
        shake_seed=view_draws.draw_integer("shake", (0, 2**31)),
    )


def _draw_azimuth(config: RenderConfig, draws: RandomDraws, view: str) -> float:
    view_azimuth = VIEW_AZIMUTHS[view] if view in VIEW_AZIMUTHS else float(view)
    offset = draws.create_child(view).draw_float("azimuth", config.camera.azimuth)
    return round(view_azimuth + offset, DECIMAL_COUNT)


def _draw_occluders(
    config: RenderConfig, draws: RandomDraws, views: list[str]
) -> list[OccluderSpec]:
    """Draw the occluders of a scene, and position them round-robin in front of its `views`."""
    occluders = []
    for index in range(draws.draw_integer("occluders", config.occluders)):
        occluder_draws = draws.create_child("occluder", index)
        is_post = occluder_draws.draw_fraction("kind") < _POST_PROBABILITY
        azimuth = _draw_azimuth(config, draws, views[index % len(views)])
        occluders.append(
            OccluderSpec(
                azimuth=occluder_draws.draw_float("azimuth", (azimuth - 20, azimuth + 20)),
                gap=occluder_draws.draw_float("gap", (0.1, 0.5)),
                width=occluder_draws.draw_float("width", (0.08, 0.25) if is_post else (0.4, 1.0)),
                height=occluder_draws.draw_float("height", (1.8, 3.0) if is_post else (0.4, 1.0)),
                colour=occluder_draws.draw_colour("colour"),
            )
        )
    return occluders
