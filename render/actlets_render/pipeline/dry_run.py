"""Estimation of a render job's clips, time and disk usage, without writing files or rendering."""

import copy
import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from rich.filesize import decimal as format_size

from actlets_common.parallel.cpu import get_cpu_count
from actlets_common.text import escape_controls, format_count
from mocap_synth.errors import MotionError
from mocap_synth.motion.capture_rate import estimate_source_fps
from mocap_synth.motion.normalization import MAX_VIDEO_FRAME_COUNT
from mocap_synth.motion.readers.bvh import read_bvh, read_bvh_header
from mocap_synth.spec import ClipSpec

from ..config.limits import validate_clip_count
from ..config.schema import RenderConfig
from ..planning.costs import WORKER_STARTUP_SECONDS, Cost, estimate_clip_cost
from ..planning.plan import PlannedClip, count_clips_per_motion
from ..planning.rebuild import plan_dataset
from ..planning.selection import find_motions
from ..planning.sharding import Shard
from .manifest_store import ManifestStore
from .resume import find_complete_clips, validate_motion_set
from .scheduling import schedule_clips

_LABEL_COLUMNS = ("character", "background", "view")
_SECONDS_PER_UNIT = {"days": 86400, "hours": 3600, "minutes": 60}
_TAIL_BYTES = 2**14
# The accepted range of (declared frame count x bytes per line) / (bytes of frame data).
_PLAUSIBLE_SIZE_RATIOS = (0.7, 1.4)


@dataclass(frozen=True)
class ClipEstimate:
    """The frame count and the remaining cost of one clip. A complete clip has zero cost."""

    planned_clip: PlannedClip
    frame_count: int
    is_complete: bool
    cost: Cost


@dataclass(frozen=True)
class RenderEstimate:
    """The result of a dry run. `seconds` and `bytes` cover the clips that are not complete."""

    config: RenderConfig
    clips: list[ClipEstimate]
    failures: dict[str, str]  # error messages of unreadable motions, by clip ID
    worker_count: int
    seconds: float
    bytes: int
    free_bytes: int
    # The number of clips in the plan for each of `clips`. It exceeds 1 if they are a sample.
    clip_weight: float = 1

    @property
    def clip_count(self) -> int:
        """The number of clips in the plan."""
        return round(len(self.clips) * self.clip_weight)

    def __str__(self) -> str:
        return "\n".join([*_format_table(self.clips), "", *_format_summary(self)])


@dataclass(frozen=True)
class _MotionMetadata:
    frame_count: int
    fps: float
    file_bytes: int
    hierarchy_bytes: int


def estimate_render(
    config: RenderConfig,
    *,
    workers: int | None = None,
    save_blend: bool = False,
    shard: Shard | None = None,
    max_planned_clips: int | None = None,
) -> RenderEstimate:
    """Estimate the work of `render_dataset`, with the same validation of settings and output.

    A new dataset of over `max_planned_clips` clips is extrapolated from one clip per motion.
    """
    output_directory = Path(config.out).absolute()
    store = ManifestStore(output_directory, config.to_stored_dict())
    planned_config, clip_weight = config, 1.0
    if max_planned_clips and not store.records and not config.manifest:
        motion_count, clips_per_motion = len(find_motions(config)), count_clips_per_motion(config)
        validate_clip_count(motion_count, clips_per_motion)
        if clips_per_motion > 1 and motion_count * clips_per_motion > max_planned_clips:
            planned_config = config.model_copy(update={"sampling": "random", "takes": 1})
            clip_weight, shard = clips_per_motion / (shard.count if shard else 1), None
    planned_clips = plan_dataset(planned_config)
    validate_motion_set(store, config, planned_clips)
    if shard:
        planned_clips = schedule_clips(output_directory, planned_clips, shard, save_blend)
        planned_clips.sort(key=lambda clip: clip.id)
    # Only stored clips need input checksums, which require reading the motion files.
    stored_clips = [clip for clip in planned_clips if clip.id in store.records]
    complete_records = find_complete_clips(
        store, schedule_clips(output_directory, stored_clips, None, save_blend)
    )

    estimates, failures = [], {}
    read_metadata, correct_frame_count = cache(_read_motion_metadata), cache(_correct_frame_count)
    for clip in planned_clips:
        if record := complete_records.get(clip.id):
            estimates.append(ClipEstimate(clip, record.frames, is_complete=True, cost=Cost(0, 0)))
            continue
        path = Path(clip.spec.motion.path)
        try:
            _validate_frame_count(clip.spec, read_metadata(path))
            motion = correct_frame_count(path, read_metadata(path))
        except MotionError as error:
            failures[clip.id] = str(error)
            continue
        frame_count = _estimate_frame_count(clip.spec, motion)
        cost = estimate_clip_cost(clip, frame_count, motion.file_bytes, save_blend)
        estimates.append(ClipEstimate(clip, frame_count, is_complete=False, cost=cost))

    clip_cpu_seconds = [
        estimate.cost.cpu_seconds for estimate in estimates if not estimate.is_complete
    ]
    worker_count = min(workers or get_cpu_count(), math.ceil(len(clip_cpu_seconds) * clip_weight))
    existing_directory = next(filter(Path.exists, (output_directory, *output_directory.parents)))
    return RenderEstimate(
        config,
        estimates,
        failures,
        worker_count,
        seconds=_estimate_elapsed_seconds(
            clip_cpu_seconds, clip_weight, worker_count, config.engine
        ),
        bytes=round(clip_weight * sum(estimate.cost.output_bytes for estimate in estimates)),
        free_bytes=shutil.disk_usage(existing_directory).free,
        clip_weight=clip_weight,
    )


def _read_motion_metadata(path: Path) -> _MotionMetadata:
    """Read only the header: parsing the frames of all CMU motions would take minutes."""
    header = read_bvh_header(path)
    fps = estimate_source_fps(path, header)
    return _MotionMetadata(header.frame_count, fps, path.stat().st_size, len(header.hierarchy))


def _correct_frame_count(path: Path, motion: _MotionMetadata) -> _MotionMetadata:
    """Return `motion` with the parsed frame count, if the declared one contradicts `file_bytes`."""
    with path.open("rb") as file:
        file.seek(max(0, motion.file_bytes - _TAIL_BYTES))
        last_line = file.read().rstrip().rpartition(b"\n")[2]
    size_ratio = motion.frame_count * len(last_line) / (motion.file_bytes - motion.hierarchy_bytes)
    if _PLAUSIBLE_SIZE_RATIOS[0] <= size_ratio <= _PLAUSIBLE_SIZE_RATIOS[1]:
        return motion
    return copy.replace(motion, frame_count=len(read_bvh(path).values))


def _validate_frame_count(spec: ClipSpec, motion: _MotionMetadata) -> None:
    if (frame_count := _estimate_frame_count(spec, motion)) > MAX_VIDEO_FRAME_COUNT:
        raise MotionError(
            f"{spec.motion.path}: declares {motion.frame_count:,} frames, which give "
            f"{frame_count:,} video frames; the limit is {MAX_VIDEO_FRAME_COUNT:,} per clip"
        )


def _estimate_frame_count(spec: ClipSpec, motion: _MotionMetadata) -> int:
    source_frames_per_frame = (spec.motion.fps or motion.fps) * spec.motion.tempo / spec.fps
    # Most files start with a calibration pose, which is not rendered.
    interval_count = max(0, motion.frame_count - 2)
    frame_count = int(interval_count / source_frames_per_frame + 1e-3) + 1
    if spec.motion.max_seconds:
        return min(frame_count, max(1, round(spec.motion.max_seconds * spec.fps)))
    return frame_count


def _estimate_elapsed_seconds(
    clip_cpu_seconds: list[float], clip_weight: float, worker_count: int, engine: str
) -> float:
    if not clip_cpu_seconds:
        return 0
    core_count = min(worker_count, get_cpu_count())
    cpu_seconds_per_core = clip_weight * sum(clip_cpu_seconds) / core_count
    return WORKER_STARTUP_SECONDS[engine] + max(cpu_seconds_per_core, *clip_cpu_seconds)


def _format_table(clips: list[ClipEstimate]) -> Iterator[str]:
    rows = [["clip", *_LABEL_COLUMNS, "frames", "state", "description"]] + [
        [
            clip.planned_clip.id,
            *(clip.planned_clip.metadata[column] for column in _LABEL_COLUMNS),
            f"{clip.frame_count:6}",
            "done" if clip.is_complete else "to do",
            clip.planned_clip.metadata["description"],
        ]
        for clip in clips
    ]
    rows = [list(map(escape_controls, row)) for row in rows]
    column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, column_widths, strict=True)).rstrip()


def _format_summary(estimate: RenderEstimate) -> Iterator[str]:
    config, clips = estimate.config, estimate.clips
    motion_count = len({clip.planned_clip.spec.motion.path for clip in clips})
    complete_clips = [clip for clip in clips if clip.is_complete]
    pending_clips = [clip for clip in clips if not clip.is_complete]
    width, height = config.resolution
    passes_suffix = f", with {', '.join(config.passes)}" if config.passes else ""
    format_totals = partial(_format_totals, clip_weight=estimate.clip_weight)
    if estimate.clip_weight != 1:
        yield "The table has one sample clip per motion. The totals are extrapolated from it."
    motion_source = escape_controls(config.motions or "the starter set")
    yield f"Motions:    {motion_count:,} from {motion_source}"
    video_format = f"{width}x{height} at {config.fps:g} fps"
    yield f"Plan:       {format_totals(clips)} of {video_format}{passes_suffix}"
    yield f"Done:       {format_totals(complete_clips)}, in {escape_controls(config.out)}"
    yield f"To render:  {format_totals(pending_clips)}"
    if estimate.worker_count:
        duration = _format_duration(estimate.seconds)
        workers_text = format_count(estimate.worker_count, f"{config.engine} worker")
        yield f"Time:       about {duration} on {workers_text}, without a GPU"
        warning = ", which is not enough" if estimate.bytes > estimate.free_bytes else ""
        free_space_text = f"{format_size(estimate.free_bytes)} is free{warning}"
        yield f"Disk:       about {format_size(estimate.bytes)}; {free_space_text}"


def _format_totals(clips: list[ClipEstimate], clip_weight: float) -> str:
    clip_count = round(clip_weight * len(clips))
    frame_count = round(clip_weight * sum(clip.frame_count for clip in clips))
    return f"{format_count(clip_count, 'clip')}, {format_count(frame_count, 'frame')}"


def _format_duration(seconds: float) -> str:
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if (value := seconds / unit_seconds) >= 2:
            return f"{value:.1f} {unit}" if value < 10 else f"{value:.0f} {unit}"
    return f"{seconds:.0f} seconds"
