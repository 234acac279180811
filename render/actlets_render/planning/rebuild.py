"""Planning of a run: the clips of a config, or exactly those that its `manifest` lists.

A dataset may be the result of several runs, shards and deletions, which no other keys can express.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, ValidationError

from actlets_common.io.checksums import compute_checksum_or_empty
from actlets_common.logging import get_logger
from mocap_synth.spec import ClipSpec

from ..config.loading import ConfigError
from ..config.schema import Override, RenderConfig
from ..dataset.limits import MAX_MANIFEST_BYTES, validate_file
from ..dataset.records import Clip, parse_record
from .motion_files import get_relative_path, get_root_directory, normalize_motion_id
from .plan import PlannedClip, plan_clips
from .selection import find_motions, get_motions_root

logger = get_logger(__name__)

_LABEL_KEYS = ("character", "background", "view")


class RecordedOverrides(NamedTuple):
    """The overrides with which a clip was rendered."""

    motion: Override
    character: Override
    background: Override


class _ListedClip(Clip):
    take: int = Field(default=1, ge=1, le=1000)


def plan_dataset(config: RenderConfig) -> list[PlannedClip]:
    """Plan every clip that `config` selects."""
    if not config.manifest:
        return plan_clips(config, find_motions(config))
    records = _read_records(Path(config.manifest))
    clips = []
    # Only the listed takes are planned, because take counts may differ widely between motions.
    for take_count, (motion_paths, group_records) in sorted(
        _group_by_take_count(config, records).items()
    ):
        candidate_clips = plan_clips(config.model_copy(update={"takes": take_count}), motion_paths)
        candidates_by_id = {clip.id: clip for clip in candidate_clips}
        for record in group_records:
            clip = candidates_by_id.get(record.id)
            if not clip or any(clip.metadata[key] != getattr(record, key) for key in _LABEL_KEYS):
                raise ConfigError(
                    f"{config.manifest}: lists the clip {record.id}, which these settings do not "
                    "produce. Use its dataset's settings, or add --set manifest=null."
                )
            clips.append((replace(clip, spec=_apply_overrides(clip.spec, record)), record))
    if not clips:
        raise ConfigError(f"{config.manifest}: lists no clip of the selected motions")
    return list(_filter_by_input_checksums(config, clips))


def parse_overrides(record: Clip) -> RecordedOverrides:
    """Parse the overrides in the `inputs` of `record`."""
    inputs = record.inputs
    try:
        return RecordedOverrides(
            Override(
                joints=inputs.get("joint_map", {}),
                up_axis=inputs.get("up_axis"),
                fps=inputs.get("fps"),
            ),
            Override(joints=inputs.get("character_joint_map", {})),
            Override(photo=inputs.get("background_is_photo")),
        )
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise ConfigError(f"the manifest has invalid `inputs` for {record.id}: {cause}") from error


def list_modified_inputs(records: Iterable[Clip]) -> list[str]:
    """List the names of the input files for which `records` have more than one checksum."""
    checksums = _collect_input_checksums(records)
    return sorted(
        name for (_, name), file_checksums in checksums.items() if len(file_checksums) > 1
    )


def _read_records(path: Path) -> list[_ListedClip]:
    if not path.is_file():
        raise ConfigError(f"manifest: {path} is not a file")
    validate_file(path, MAX_MANIFEST_BYTES)
    with path.open("rb") as lines:
        records = (
            parse_record(_ListedClip, line, f"{path}, line {line_number}")
            for line_number, line in enumerate(lines, start=1)
            if line.strip()
        )
        return list({record.id: record for record in records}.values())


def _group_by_take_count(
    config: RenderConfig, records: Sequence[_ListedClip]
) -> dict[int, tuple[dict[str, Path], list[_ListedClip]]]:
    """Group the selected motions and their records by the motion's highest listed take."""
    records_by_motion = defaultdict(list)
    for record in records:
        records_by_motion[normalize_motion_id(record.get_motion_path())].append(record)
    root_path = get_motions_root(config)
    root_directory = get_root_directory(root_path)
    groups: dict[int, tuple[dict[str, Path], list[_ListedClip]]] = defaultdict(lambda: ({}, []))
    for id_prefix, path in find_motions(config).items():
        motion_id = normalize_motion_id(get_relative_path(path, root_directory))
        if motion_records := records_by_motion.pop(motion_id, None):
            motion_paths, group_records = groups[max(record.take for record in motion_records)]
            motion_paths[id_prefix] = path
            group_records += motion_records
    if records_by_motion and not (config.select or config.subjects or config.mentions):
        motion_path = next(iter(records_by_motion.values()))[0].get_motion_path()
        raise ConfigError(
            f"{config.manifest}: lists the motion {motion_path}, which is not in {root_path}. "
            "Pass the directory that contains it as --motions."
        )
    return groups


def _apply_overrides(spec: ClipSpec, record: Clip) -> ClipSpec:
    """Add the overrides of `record` to `spec`. The config's joints, axis and fps have priority."""

    def merge_joints(override: Override, joint_map: Mapping[str, str]) -> dict[str, str]:
        return {joint: name for joint, name in {**override.joints, **joint_map}.items() if name}

    overrides = parse_overrides(record)
    motion = replace(
        spec.motion,
        joint_map=merge_joints(overrides.motion, spec.motion.joint_map),
        up_axis=spec.motion.up_axis or overrides.motion.up_axis,
        fps=spec.motion.fps or overrides.motion.fps,
    )
    joint_map = merge_joints(overrides.character, spec.character.joint_map)
    background = spec.background
    if overrides.background.photo:
        background = replace(background, is_photo=True)
    character = replace(spec.character, joint_map=joint_map)
    return replace(spec, motion=motion, character=character, background=background)


def _get_input_checksums(record: Clip) -> dict[tuple[str, str], str]:
    """Return the recorded checksums by kind and name of the input. Bundled assets have none."""
    checksums = {
        ("motion", record.get_motion_path()): record.motion_checksum,
        ("character", record.character): record.inputs.get("character"),
        ("background", record.background): record.inputs.get("background"),
    }
    return {key: str(checksum) for key, checksum in checksums.items() if checksum}


def _collect_input_checksums(records: Iterable[Clip]) -> dict[tuple[str, str], set[str]]:
    checksums = defaultdict(set)
    for record in records:
        for key, checksum in _get_input_checksums(record).items():
            checksums[key].add(checksum)
    return checksums


def _filter_by_input_checksums(
    config: RenderConfig, clips: Sequence[tuple[PlannedClip, Clip]]
) -> Iterator[PlannedClip]:
    """Yield the clips whose input files have the checksums in their records.

    Raise ConfigError for a file whose checksum is in no record.
    """
    get_checksum = cache(lambda path: compute_checksum_or_empty(Path(path)))
    listed_checksums = _collect_input_checksums(record for _, record in clips)
    for clip, record in clips:
        mismatched_path = None
        for (kind, name), expected_checksum in _get_input_checksums(record).items():
            path = getattr(clip.spec, kind).path
            if get_checksum(path) not in listed_checksums[kind, name]:
                raise ConfigError(
                    f"{path}: differs from the file that {config.manifest} lists, whose SHA-256 is "
                    f"{expected_checksum}. To render it regardless, add --set manifest=null."
                )
            if get_checksum(path) != expected_checksum:
                mismatched_path = path
        if mismatched_path:
            logger.info(
                "note: skipped %s: it was rendered from another version of %s.",
                clip.id,
                mismatched_path,
            )
        else:
            yield clip
