"""Selection and ordering of the clips that one run renders."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

from ..dataset.layout import get_clip_path
from ..planning.plan import PlannedClip
from ..planning.sharding import Shard
from .resume import add_input_metadata


def schedule_clips(
    output_directory: Path, clips: Sequence[PlannedClip], shard: Shard | None, save_blend: bool
) -> list[PlannedClip]:
    """Return the clips of `shard`, largest motion file first, with their input checksums.

    That order balances the shards, and keeps a long clip from delaying the end of a run.
    """
    sorted_clips = sorted(clips, key=lambda clip: (-_get_motion_bytes(clip), clip.id))
    shard_clips = add_input_metadata((shard or Shard()).select_items(sorted_clips))
    if save_blend:
        return [_add_blend_path(output_directory, clip) for clip in shard_clips]
    return shard_clips


def _get_motion_bytes(clip: PlannedClip) -> int:
    path = Path(clip.spec.motion.path)
    return path.stat().st_size if path.exists() else 0


def _add_blend_path(output_directory: Path, clip: PlannedClip) -> PlannedClip:
    path = get_clip_path(output_directory, clip.id, ".blend")
    return replace(clip, spec=replace(clip.spec, blend_path=str(path)))
