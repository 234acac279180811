"""A static page for browsing a dataset or a release, which needs no server."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from actlets_common.errors import ActletsError, DatasetError
from actlets_common.html import write_page
from actlets_common.io.atomic import remove_partial_files, write_text
from actlets_common.io.outputs import prepare_output_directory
from actlets_common.logging import get_logger
from actlets_common.parallel.cpu import get_cpu_count
from actlets_common.parallel.threads import map_in_threads
from mocap_synth.character.joints import BONES

from ..dataset import overlay
from ..dataset.reader import Dataset
from ..dataset.records import Clip, ReleasedClip
from .clip_assets import ANGLE_BIN_DEGREES, ASSET_SUFFIXES, write_clip_assets

logger = get_logger(__name__)

MAX_CLIP_COUNT = 200_000
_CACHE_REVISION = 2  # Increment when the assets or statistics of an unchanged clip change.
_EMPTY_LABEL = "(none)"
_ASSET_NAME_PATTERN = re.compile(r"[0-9a-f]{20}\.(js|jpg|mp4)")


@dataclass(frozen=True)
class ViewReport:
    """The result of `view_dataset`."""

    page: Path
    clip_count: int  # clips on the page
    failures: dict[str, str]  # error message by the id of an omitted clip


def view_dataset(dataset: str | Path, out: str | Path | None = None) -> ViewReport:
    """Write `out`/index.html; `out` defaults to DATASET-view. A rerun reads only changed clips."""
    source_dataset = Dataset.open(dataset)
    if not source_dataset.clips:
        raise DatasetError(f"{source_dataset.directory}: contains no clips")
    if len(source_dataset.clips) > MAX_CLIP_COUNT:
        raise DatasetError(
            f"{source_dataset.directory}: contains {len(source_dataset.clips):,} clips; "
            f"the viewer's limit is {MAX_CLIP_COUNT:,}"
        )
    source_directory = source_dataset.directory.resolve()
    default_directory = source_directory.parent / f"{source_directory.name}-view"
    output_directory = Path(out) if out else default_directory
    try:
        prepare_output_directory(output_directory, "view")
    except OSError as error:
        raise ActletsError(
            f"{output_directory}: {error.strerror}. Choose another --out."
        ) from error

    assets_directory = output_directory / "clips"
    entries, failures = _update_assets(source_dataset, assets_directory)
    page_path = output_directory / "index.html"
    path_prefix = f"{source_dataset.directory}{os.sep}"
    write_page(
        page_path,
        "actlets_render.viewer",
        "viewer.html",
        name=source_directory.name.encode(errors="replace").decode(),
        header=source_dataset.header,
        config=source_dataset.header.get_public_config(),
        # The page may be published, so its paths are relative to the dataset.
        failures=[message.replace(path_prefix, "", 1) for message in failures.values()],
        data={"clips": entries, "angleBinDegrees": ANGLE_BIN_DEGREES, **_get_overlay_style()},
    )
    _remove_stale_assets(assets_directory, {entry["key"] for entry in entries})
    return ViewReport(page_path, len(entries), failures)


def _update_assets(
    dataset: Dataset, assets_directory: Path
) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """Write the missing assets, and return the page's entries and the errors by clip id."""
    cache_path = assets_directory / ".statistics.json"
    remove_partial_files(assets_directory)
    cached_statistics: dict[str, Any] = {}
    with suppress(FileNotFoundError, ValueError):
        cached_statistics = json.loads(cache_path.read_bytes())
    statistics: dict[str, Any] = {}

    def build_entry(clip: Clip) -> dict[str, Any] | str:
        """Return the clip's entry, or the error message if the clip is unreadable."""
        cache_key = _compute_cache_key(dataset, clip)
        asset_paths = (assets_directory / f"{cache_key}{suffix}" for suffix in ASSET_SUFFIXES)
        if cache_key in cached_statistics and all(path.is_file() for path in asset_paths):
            statistics[cache_key] = cached_statistics[cache_key]
        else:
            try:
                statistics[cache_key] = write_clip_assets(
                    dataset, clip, assets_directory / cache_key
                )
            except ActletsError as error:
                logger.error("%s", error)
                return str(error)
        return {"key": cache_key, **_get_clip_attributes(clip), **statistics[cache_key]}

    try:
        results = map_in_threads(
            build_entry, dataset.clips, description="Reading clips", thread_count=get_cpu_count()
        )
    finally:
        write_text(cache_path, json.dumps(statistics))
    entries = [result for _, result in results if isinstance(result, dict)]
    errors = {clip.id: result for clip, result in results if isinstance(result, str)}
    return entries, errors


def _remove_stale_assets(assets_directory: Path, current_keys: set[str]) -> None:
    for path in assets_directory.iterdir():
        if _ASSET_NAME_PATTERN.fullmatch(path.name) and path.stem not in current_keys:
            path.unlink()


def _compute_cache_key(dataset: Dataset, clip: Clip) -> str:
    """Compute a URL-safe file stem that changes with the clip's record and files."""
    if isinstance(clip, ReleasedClip):
        paths = [dataset.directory / clip.shard]
    else:
        paths = [dataset.get_display_path(clip, suffix) for suffix in (".mp4", ".npz")]
    file_stats = [path.stat() for path in paths if path.is_file()]
    file_versions = [(stat.st_size, stat.st_mtime_ns) for stat in file_stats]
    identity = repr((_CACHE_REVISION, clip.model_dump_json(), file_versions))
    return hashlib.sha256(identity.encode()).hexdigest()[:20]


def _get_clip_attributes(clip: Clip) -> dict[str, Any]:
    return {
        "id": clip.id,
        # In a filter, the empty string matches every clip.
        "character": clip.character or _EMPTY_LABEL,
        "background": clip.background or _EMPTY_LABEL,
        "view": clip.view or _EMPTY_LABEL,
        "frameCount": clip.frames,
        "fps": clip.fps,
        "subject": clip.get_subject(),
        # These two manifest keys are optional.
        "description": str(getattr(clip, "description", "") or clip.motion),
        "split": str(getattr(clip, "split", "")),
    }


def _get_overlay_style() -> dict[str, Any]:
    return {
        "joints": overlay.SKELETON_JOINTS,
        "bones": BONES,
        "trailJoints": overlay.TRAIL_JOINTS,
        "trailFrameCount": overlay.TRAIL_FRAME_COUNT,
        "colours": {**overlay.SIDE_COLOURS, "centre": overlay.CENTRE_COLOUR},
    }
