"""The split of a dataset into training clips and held-out clips."""

import hashlib
from collections.abc import Sequence

from actlets_render.dataset.motion_groups import group_clips
from actlets_render.dataset.records import Clip

# Sufficient for evaluation. The other motions of a large dataset are used for training.
_MAX_HOLDOUT_MOTION_COUNT = 150


def split_clips(
    clips: Sequence[Clip], seed: int, motions_per_holdout: int = 6
) -> tuple[list[Clip], list[Clip]]:
    """Return the training and the held-out clips. All clips of a motion are in the same set.

    One of every `motions_per_holdout` motions is held out, and at least one if there are two.
    Copies of a motion, and the two halves of a two-person take, count as one motion.
    """

    def compute_sort_key(group: list[Clip]) -> tuple[bytes, str]:
        # One name per group, because the minimum of several hashes is biased towards large groups.
        motion_name, motion_path = min((clip.motion, clip.get_motion_path()) for clip in group)
        return hashlib.sha256(f"{seed} {motion_name}".encode()).digest(), motion_path

    groups = sorted(group_clips(clips), key=compute_sort_key)
    holdout_count = max(1, round(len(groups) / motions_per_holdout))
    holdout_groups = groups[: min(holdout_count, _MAX_HOLDOUT_MOTION_COUNT, len(groups) - 1)]
    holdout_clip_ids = {clip.id for group in holdout_groups for clip in group}
    return (
        [clip for clip in clips if clip.id not in holdout_clip_ids],
        [clip for clip in clips if clip.id in holdout_clip_ids],
    )
