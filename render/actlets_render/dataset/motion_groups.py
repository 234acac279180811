"""The groups of clips that no split or hold-out may divide."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mocap_synth.motion.cmu.table import CmuTrial, find_named_trial, load_cmu_table
from mocap_synth.motion.fingerprint import split_fingerprint

from .records import Clip


def group_clips(clips: Sequence[Clip], *, by_performer: bool = False) -> list[list[Clip]]:
    """Group the clips of a motion, of its copies, and of both halves of a two-person take.

    With `by_performer`, a group also has every clip of its CMU subjects, of the subjects that have
    the same skeleton, and of their partners. The order of `clips` is preserved within each group.
    """
    if not clips:
        return []
    first_index_by_key: dict[Hashable, int] = {}
    edges = [
        (index, first_index_by_key.setdefault(key, index))
        for index, clip in enumerate(clips)
        for key in _generate_keys(clip, by_performer)
    ]
    graph = coo_array((np.ones(len(edges)), tuple(np.array(edges).T)), shape=(len(clips),) * 2)
    _, component_labels = connected_components(graph, directed=False)
    groups = defaultdict(list)
    for clip, component_label in zip(clips, component_labels, strict=True):
        groups[component_label].append(clip)
    return list(groups.values())


def _generate_keys(clip: Clip, by_performer: bool) -> Iterator[tuple[str, str]]:
    """Yield the (kind, value) pairs that link `clip` to every clip that has one of them."""
    yield "path", clip.get_motion_path()
    if clip.motion_checksum:
        yield "checksum", clip.motion_checksum
    for digest in split_fingerprint(str(getattr(clip, "motion_fingerprint", ""))):
        yield "fingerprint", digest
    if trial := _find_trial(clip):
        yield "take", trial.take
    if by_performer and (subject := clip.get_subject()):
        for related_subject in load_cmu_table().related_subjects.get(subject, [subject]):
            yield "subject", related_subject


def _find_trial(clip: Clip) -> CmuTrial | None:
    if clip.has_motion_identity():
        return load_cmu_table().trials.get(str(getattr(clip, "cmu_trial", "")))
    # The name is unconfirmed, but a false match only merges two groups, which causes no leakage.
    return find_named_trial(clip.motion)
