"""Rendering of a dataset, or of one shard of it."""

from collections.abc import Sequence
from contextlib import closing
from copy import replace
from dataclasses import dataclass
from pathlib import Path

import actlets_assets
from actlets_common.errors import ActletsError, DatasetError
from actlets_common.logging import get_logger
from actlets_common.parallel.cpu import get_cpu_count
from actlets_common.parallel.executor import Executor, unwrap_result
from actlets_common.parallel.factory import open_executor
from actlets_common.progress import show_progress

from ..config.schema import RenderConfig
from ..dataset.layout import HEADER_NAME
from ..planning.plan import PlannedClip
from ..planning.rebuild import plan_dataset
from ..planning.sharding import Shard
from .blender.devices import report_renderer
from .blender.environment import ensure_blender_environment
from .blender.process import BlenderOptions
from .clip_task import ClipResult, ClipTask, query_software
from .manifest_store import ManifestStore, open_manifest_store
from .resume import find_complete_clips, validate_motion_set
from .scheduling import schedule_clips

logger = get_logger(__name__)

# By engine, the time without a frame after which a Blender process is considered hung.
FRAME_TIMEOUT_SECONDS = {"raster": 180, "eevee": 1800, "cycles": 7200}


@dataclass(frozen=True)
class RenderReport:
    """The result of `render_dataset`."""

    folder: Path  # the output directory
    rendered: int  # the number of clips that this run rendered
    frame_count: int  # the total over those clips
    kept: int  # the number of clips that were already complete
    failures: dict[str, str]  # error messages by clip ID
    missing_count: int  # the number of planned clips, of all shards, not yet in the dataset


def render_dataset(
    config: RenderConfig,
    *,
    workers: int | None = None,
    blender: str | None = None,
    save_blend: bool = False,
    shard: Shard | None = None,
    scheduler: str | None = None,
) -> RenderReport:
    """Render the clips that are missing from `config.out`, damaged or out of date.

    An invalid input file fails only the clips that use it.
    """
    output_directory = Path(config.out).absolute()
    planned_clips = plan_dataset(config)
    clips = schedule_clips(output_directory, planned_clips, shard, save_blend)
    clip_ids = [clip.id for clip in clips]
    frame_count, failures = 0, dict[str, str]()
    with (
        open_executor(workers, scheduler) as executor,
        open_manifest_store(output_directory, config.to_stored_dict(), clip_ids) as store,
    ):
        validate_motion_set(store, config, planned_clips)
        complete_records = find_complete_clips(store, clips)
        pending_clips = [clip for clip in clips if clip.id not in complete_records]
        if pending_clips or not store.header:
            max_process_count = 1 if scheduler else workers or get_cpu_count()
            process_count = max(1, min(max_process_count, len(pending_clips)))
            options = BlenderOptions(
                executable=blender,
                needs_opengl=config.engine != "cycles" or bool(config.passes),
                thread_count=1 if workers or scheduler else get_cpu_count() // process_count,
                timeout_seconds=FRAME_TIMEOUT_SECONDS[config.engine],
                engine=config.engine,
                device=config.device,
            )
            required_paths = _list_required_paths(store, pending_clips)
            software = _start_blender_processes(executor, options, process_count, required_paths)
            task = ClipTask(output_directory, options, software)
            if store.records and not store.header:
                complete_clips = [clip for clip in clips if clip.id in complete_records]
                _validate_by_trial_render(executor, task, store, complete_clips)
            store.update_header(software, planned_clips)
            frame_count, failures = _render_clips(
                executor, task, store, pending_clips, required_paths
            )
        for record in complete_records.values():
            if record != store.records[record.id]:
                store.update_record(record)

    planned_ids = {clip.id for clip in planned_clips}
    if orphaned_ids := store.records.keys() - (planned_ids - failures.keys()):
        logger.info(
            "note: clips from earlier runs that are retained although their motions are missing, "
            "invalid or not selected: %s, such as %s.",
            f"{len(orphaned_ids):,}",
            min(orphaned_ids),
        )
    return RenderReport(
        folder=output_directory,
        rendered=len(pending_clips) - len(failures),
        frame_count=frame_count,
        kept=len(complete_records),
        failures=failures,
        missing_count=len(planned_ids - store.records.keys()),
    )


def _list_required_paths(store: ManifestStore, clips: Sequence[PlannedClip]) -> list[Path]:
    """Return the paths that must exist on a cluster worker for it to render `clips`."""
    input_directories = {
        Path(input_spec.path).parent
        for clip in clips
        for input_spec in (clip.spec.motion, clip.spec.character, clip.spec.background)
    }
    # The run's registration is unique, so it proves that the worker has the same file system.
    return [
        store.registration.path,
        actlets_assets.ASSET_DIRECTORY,
        *sorted(filter(Path.is_dir, input_directories)),
    ]


def _start_blender_processes(
    executor: Executor, options: BlenderOptions, process_count: int, required_paths: list[Path]
) -> dict[str, str]:
    """Start the processes concurrently, and return the first one's version and renderer."""
    if not options.executable and not executor.is_distributed:
        # On the main thread, so that a signal can interrupt the installation.
        ensure_blender_environment()
    results = executor.run_tasks(
        query_software, [options] * process_count, required_paths=required_paths
    )
    software, warnings = unwrap_result(dict(results)[0])
    for warning in warnings:
        logger.warning("%s", warning)
    report_renderer(options.engine, options.device, software, is_local=not executor.is_distributed)
    return software


def _validate_by_trial_render(
    executor: Executor, task: ClipTask, store: ManifestStore, complete_clips: list[PlannedClip]
) -> None:
    """Check the settings of a dataset that has no header, by reproducing one clip's files."""
    header_path = store.directory / HEADER_NAME
    trial_task = replace(task, output_directory=store.registration.staging_directory)
    trial_clips = complete_clips[-1:]  # the one with the smallest motion file, if any
    results = [result for _, result in executor.run_tasks(trial_task, trial_clips)]
    if not any(
        isinstance(result, ClipResult)
        and result.record.checksums == store.records[result.record.id].checksums
        for result in results
    ):
        raise DatasetError(
            f"{header_path}: is missing or damaged, and these settings do not reproduce the "
            "existing clips. Use the dataset's original settings, or choose another --out."
        )
    logger.info("note: %s was missing or damaged, and is being recreated.", header_path)


def _render_clips(
    executor: Executor,
    task: ClipTask,
    store: ManifestStore,
    clips: list[PlannedClip],
    required_paths: list[Path],
) -> tuple[int, dict[str, str]]:
    """Render and record `clips`. Return the total frame count, and error messages by clip ID."""
    frame_count, failures = 0, {}
    logged_messages = set()  # many clips use one file, so its errors and notes repeat
    with (
        show_progress("Rendering clips", len(clips)) as advance_progress,
        closing(executor.run_tasks(task, clips, required_paths=required_paths)) as results,
    ):
        for index, result in results:
            if isinstance(result, ActletsError):
                failures[clips[index].id] = str(result)
                log_message, messages = logger.error, [str(result)]
            else:
                store.add_record(result.record)
                frame_count += result.record.frames
                log_message, messages = logger.info, [f"note: {note}" for note in result.notes]
            for message in messages:
                if message not in logged_messages:
                    logged_messages.add(message)
                    log_message("%s", message)
            advance_progress(1)
    return frame_count, failures
