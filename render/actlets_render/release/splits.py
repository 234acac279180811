"""Assigning clips to train, validation and test, so that no performer is in two splits."""

import hashlib
from collections.abc import Mapping, Sequence

from ..dataset.motion_groups import group_clips
from ..dataset.records import SPLITS, Clip, Split

_SPLIT_PRIORITY = ("train", "test", "validation")


def get_source_name(clip: Clip) -> str:
    """Name the unit that must stay within one split: the CMU subject, or else the motion."""
    subject = clip.get_subject()
    return f"subject {subject}" if subject else f"motion {get_motion_name(clip)}"


def get_motion_name(clip: Clip) -> str:
    """Return the motion's relative path without its suffix."""
    return clip.get_motion_path().rpartition(".")[0]


def hash_name(name: str) -> bytes:
    """Hash `name`. As a sort key, this gives a platform-independent pseudo-random order."""
    return hashlib.sha256(name.encode()).digest()


def split_clips(clips: Sequence[Clip], weights: Mapping[str, float]) -> dict[Split, list[Clip]]:
    """Partition `clips` in proportion to `weights`, without dividing a group of `group_clips`.

    Empty splits are omitted. With too few groups, splits are filled in order of decreasing
    weight; ties prefer train, then test.
    """
    groups = sorted(
        group_clips(clips, by_performer=True),
        key=lambda group: hash_name(min(map(get_source_name, group))),
    )
    largest_split, *other_splits = sorted(
        (split for split in _SPLIT_PRIORITY if weights[split]), key=lambda split: -weights[split]
    )
    clips_by_split: dict[str, list[Clip]] = {}
    for index, split in enumerate(other_splits[: len(groups) - 1]):
        target_clip_count = len(clips) * weights[split] / sum(weights.values())
        # Reserve one group for every remaining split.
        max_group_count = len(groups) - max(1, len(other_splits) - index)
        selected_indices = _select_groups(groups, target_clip_count, max_group_count)
        clips_by_split[split] = [
            clip for group_index in selected_indices for clip in groups[group_index]
        ]
        groups = [
            group for group_index, group in enumerate(groups) if group_index not in selected_indices
        ]
    clips_by_split[largest_split] = [clip for group in groups for clip in group]
    return {
        split: sorted(clips_by_split[split], key=lambda clip: hash_name(clip.id))
        for split in SPLITS
        if split in clips_by_split
    }


def _select_groups(
    groups: Sequence[Sequence[Clip]], target_clip_count: float, max_group_count: int
) -> set[int]:
    """Greedily select the indices of groups that fit the target, or else of the smallest group."""
    selected_indices: set[int] = set()
    clip_count = 0
    for index, group in enumerate(groups):
        if (
            len(selected_indices) < max_group_count
            and clip_count + len(group) <= target_clip_count + 0.5
        ):
            selected_indices.add(index)
            clip_count += len(group)
    return selected_indices or {min(range(len(groups)), key=lambda index: len(groups[index]))}
