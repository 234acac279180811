"""Grouping of a user's clips. No group is divided between a training set and a test set."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from actlets_common.errors import DatasetError
from actlets_common.logging import get_logger

from ..features.extraction import ClipSource, ExtractionResult
from .copies import CopyMatch, find_copies
from .neighbours import find_neighbours
from .scenes import SceneLinks, label_components, link_scenes
from .signature import SignatureChannel

logger = get_logger(__name__)

# Stricter than the thresholds for grouping, because a false match would stop the command.
_MIN_CONFLICT_CORRELATION, _MIN_CONFLICT_OVERLAP_FRACTION = 0.95, 0.9
# Half a second of one person crossing a scene can correlate with another person at 0.94.
_SHORT_OVERLAP_FRAME_COUNT, _MIN_SHORT_CONFLICT_CORRELATION = 16, 0.98
_MAX_LOGGED_GROUP_COUNT, _MAX_LOGGED_CLIP_COUNT = 10, 4


@dataclass(frozen=True)
class Grouping:
    """The result of grouping clips by content. `notes` contain no paths."""

    # (clips,): each clip's group, identified by the index of its first clip.
    first_clip_indices: np.ndarray
    # The clip indices of each group that was created or extended by content, largest first.
    merged_groups: list[list[int]]
    notes: list[str]


def group_clips(
    extraction: ExtractionResult,
    sources: Sequence[ClipSource],
    labels: ArrayLike,
    given_groups: ArrayLike | None = None,
) -> Grouping:
    """Merge `given_groups` that contain copies of a clip or clips of one recording, and log them.

    `extraction` must include `SignatureChannel`. `labels` and `given_groups` are (sources,).
    Raise DatasetError if one clip has two labels.
    """
    clip_count = len(sources)
    classes, class_indices = np.unique(labels, return_inverse=True)
    given_indices = np.arange(clip_count)
    if given_groups is not None:
        given_indices = _find_first_indices(given_groups)
    signatures = extraction.get_features(SignatureChannel(), sources)
    neighbours = find_neighbours(signatures, class_indices)

    original_indices = _find_first_indices(
        [extraction.clips[source].content_digest for source in sources]
    )
    matches = [
        CopyMatch(original_index, index)
        for index, original_index in enumerate(original_indices.tolist())
        if original_index != index
    ]
    matches += find_copies(signatures, neighbours.copy_candidates)
    _validate_copy_labels(matches, sources, classes[class_indices].tolist())
    copy_pairs = np.array([(match.first_index, match.second_index) for match in matches], int)
    copy_pairs = copy_pairs.reshape(-1, 2)

    fixed_pairs = np.vstack([np.column_stack([given_indices, np.arange(clip_count)]), copy_pairs])
    links = link_scenes(neighbours, class_indices, given_indices, fixed_pairs)
    groups = _find_first_indices(
        label_components(np.vstack([fixed_pairs, links.pairs]), clip_count)
    )
    members_by_group = defaultdict(list)
    for index in np.flatnonzero(np.isin(groups, groups[groups != given_indices])).tolist():
        members_by_group[groups[index]].append(index)
    merged_groups = sorted(members_by_group.values(), key=len, reverse=True)

    notes = _describe_ungrouped_scenes(links, classes[class_indices])
    if merged_groups:
        notes.insert(
            0,
            f"Grouped {sum(map(len, merged_groups)):,} clips by content, as copies or clips of "
            f"one recording. The {clip_count:,} clips form {len(np.unique(groups)):,} group(s), "
            "and no group is split between training and testing",
        )
    grouping = Grouping(groups, merged_groups, notes)
    _log_grouping(grouping, sources)
    return grouping


def _find_first_indices(values: ArrayLike) -> np.ndarray:
    """Return, for each of the (N,) `values`, the index of its first occurrence."""
    _, first_indices, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first_indices[inverse]


def _validate_copy_labels(
    matches: Sequence[CopyMatch], sources: Sequence[ClipSource], labels: Sequence[object]
) -> None:
    conflicts = dict.fromkeys(
        (match.first_index, match.second_index)
        for match in matches
        if labels[match.first_index] != labels[match.second_index] and _is_same_clip(match)
    )
    if not conflicts:
        return
    lines = [
        f"{sources[second_index].path}: is the same clip as {sources[first_index].path}, "
        f"but in two classes ({labels[second_index]!r} and {labels[first_index]!r}). "
        "Remove one of them."
        for first_index, second_index in list(conflicts)[:_MAX_LOGGED_GROUP_COUNT]
    ]
    if len(conflicts) > len(lines):
        lines.append(f"There are {len(conflicts) - len(lines):,} more such pairs.")
    raise DatasetError("\n".join(lines))


def _is_same_clip(match: CopyMatch) -> bool:
    is_short = match.overlap_frame_count < _SHORT_OVERLAP_FRAME_COUNT
    min_correlation = _MIN_SHORT_CONFLICT_CORRELATION if is_short else _MIN_CONFLICT_CORRELATION
    return (
        match.correlation >= min_correlation
        and match.overlap_fraction >= _MIN_CONFLICT_OVERLAP_FRACTION
        and not match.is_mirrored  # A mirror image of "point left" is "point right".
    )


def _describe_ungrouped_scenes(links: SceneLinks, labels: np.ndarray) -> list[str]:
    notes = []
    if common_scene_clip_count := np.count_nonzero(links.is_in_common_scene):
        notes.append(
            f"{common_scene_clip_count:,} clips show a scene that several classes have in "
            "common. It is in both training and test sets, so the accuracy applies to that scene"
        )
    if links.is_in_split_class.any():
        names = ", ".join(map(str, np.unique(labels[links.is_in_split_class])))
        notes.append(
            "Classes whose clips may all be from one recording, so that their accuracy may not "
            f"apply to other recordings: {names}"
        )
    return notes


def _log_grouping(grouping: Grouping, sources: Sequence[ClipSource]) -> None:
    lines = []
    for members in grouping.merged_groups[:_MAX_LOGGED_GROUP_COUNT]:
        line = ", ".join(str(sources[index].path) for index in members[:_MAX_LOGGED_CLIP_COUNT])
        if len(members) > _MAX_LOGGED_CLIP_COUNT:
            line += f" and {len(members) - _MAX_LOGGED_CLIP_COUNT:,} more"
        lines.append(line)
    if (omitted_count := len(grouping.merged_groups) - len(lines)) > 0:
        lines.append(f"and {omitted_count:,} more group(s)")
    for index, note in enumerate(grouping.notes):
        logger.info("note: %s", note)
        for line in lines if index == 0 else ():
            logger.info("  %s", line)
