"""Detection of the planned clips that a dataset already contains, undamaged and up to date."""

import json
from collections.abc import Sequence
from copy import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import actlets_assets
from actlets_common.errors import DatasetError
from actlets_common.io.checksums import compute_checksum_or_empty
from actlets_common.parallel.threads import map_in_threads
from mocap_synth.spec import ClipSpec

from ..config.schema import RenderConfig
from ..dataset.layout import get_clip_path, get_clip_suffixes
from ..dataset.records import Clip
from ..dataset.seal import SEAL_KEY, apply_seal
from ..planning.plan import PlannedClip
from ..planning.serialization import serialize_overrides
from .compatibility import OUTPUT_CONFLICT_HINT
from .manifest_store import ManifestStore

# These do not affect a clip's files, so a change updates only its record.
_LABEL_KEYS = ("description", "subject", "motion_path", "cmu_trial")
# Only these are compared in a record without a seal, as the user may have edited the others.
_INPUT_KEYS = {"motion_checksum", "inputs", "fps"}
_CHECKSUM_THREAD_COUNT = 4


def add_input_metadata(clips: Sequence[PlannedClip]) -> list[PlannedClip]:
    """Return `clips` with `motion_checksum` and `inputs`, which identify an outdated clip."""
    get_checksum = cache(lambda path: compute_checksum_or_empty(Path(path)))

    def serialize_inputs(spec: ClipSpec) -> dict[str, Any]:
        asset_paths = {"character": spec.character.path, "background": spec.background.path}
        user_asset_checksums = {
            key: get_checksum(path)
            for key, path in asset_paths.items()
            if actlets_assets.ASSET_DIRECTORY not in Path(path).parents
        }
        return {
            "motion_checksum": get_checksum(spec.motion.path),
            "inputs": user_asset_checksums | serialize_overrides(spec),
        }

    return [replace(clip, metadata=clip.metadata | serialize_inputs(clip.spec)) for clip in clips]


def find_complete_clips(store: ManifestStore, clips: Sequence[PlannedClip]) -> dict[str, Clip]:
    """Return the updated records of the clips that need no rendering, by ID. Hashes their files."""
    stored_clips = [clip for clip in clips if clip.id in store.records]
    if not stored_clips:
        return {}
    results = map_in_threads(
        partial(_verify_clip, store),
        stored_clips,
        description="Checking clips",
        thread_count=_CHECKSUM_THREAD_COUNT,
    )
    return {record.id: record for _, record in results if record}


def validate_motion_set(
    store: ManifestStore, config: RenderConfig, clips: Sequence[PlannedClip]
) -> None:
    """Raise DatasetError if `motions` has changed to a path that lacks the dataset's motions."""
    stored_motions_path = store.header.config.get("motions") if store.header else config.motions
    if stored_motions_path == config.motions:
        return
    stored_clips = add_input_metadata([clip for clip in clips if clip.id in store.records])
    checksums = {clip.id: clip.metadata["motion_checksum"] for clip in stored_clips}
    if any(checksums.get(record.id) != record.motion_checksum for record in store.records.values()):
        raise DatasetError(
            f"{store.directory}: contains clips of other motions "
            f"({stored_motions_path or 'the starter motions'}). {OUTPUT_CONFLICT_HINT}"
        )


def _verify_clip(store: ManifestStore, clip: PlannedClip) -> Clip | None:
    """Return the clip's updated record, or None if the clip must be rendered again."""
    stored_fields = store.records[clip.id].model_dump()
    expected_fields = json.loads(json.dumps(clip.metadata))  # normalizes the types to those of JSON
    is_sealed = SEAL_KEY in stored_fields
    compared_keys = expected_fields.keys() - _LABEL_KEYS if is_sealed else _INPUT_KEYS
    if any(stored_fields.get(key) != expected_fields[key] for key in compared_keys):
        return None
    checksums = {
        suffix[1:]: compute_checksum_or_empty(get_clip_path(store.directory, clip.id, suffix))
        for suffix in get_clip_suffixes(bool(clip.spec.passes))
    }
    if checksums != stored_fields["checksums"] or not all(checksums.values()):
        return None
    if clip.spec.blend_path and not Path(clip.spec.blend_path).is_file():
        return None
    if is_sealed:
        return Clip(
            **apply_seal(stored_fields | {key: expected_fields[key] for key in _LABEL_KEYS})
        )
    # Without a seal, nothing else would detect a wrong `frames`, which the readers reject.
    with np.load(get_clip_path(store.directory, clip.id, ".npz"), allow_pickle=False) as tracks:
        frame_count = len(tracks["height_px"])
    return Clip(**expected_fields | stored_fields | {"frames": frame_count})
