"""Links between clips of one recording, inferred from the similarity of their scenes."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .neighbours import Neighbours

# Clips above both thresholds show the same view, whatever their classes.
_MIN_VIEW_SCENE_SIMILARITY, _MIN_VIEW_LAYOUT_SIMILARITY = 0.7, 0.65
# Clips of one class have a lower threshold, if they are more similar than to any other class.
_MIN_CLASS_SCENE_SIMILARITY, _MIN_CLASS_MARGIN = 0.35, 0.03


@dataclass(frozen=True)
class SceneLinks:
    """The pairs of clips to group, and the scenes that were deliberately left ungrouped."""

    pairs: np.ndarray  # (links, 2)
    # (clips,): whether the clip is in a scene that has the majority of several classes.
    is_in_common_scene: np.ndarray
    # (clips,): whether the clip's class would have had one group, so that links were dropped.
    is_in_split_class: np.ndarray


def link_scenes(
    neighbours: Neighbours, labels: np.ndarray, given_groups: np.ndarray, fixed_pairs: np.ndarray
) -> SceneLinks:
    """Select the pairs of clips that appear to be from one recording.

    `labels` and `given_groups` are (clips,) indices. `fixed_pairs` (pairs, 2) are always linked.
    """
    pairs, similarities = neighbours.scene_pairs, neighbours.scene_similarities
    clip_count = len(labels)
    is_same_view = (similarities >= _MIN_VIEW_SCENE_SIMILARITY) & (
        neighbours.layout_similarities >= _MIN_VIEW_LAYOUT_SIMILARITY
    )
    views = label_components(pairs[is_same_view], clip_count)
    class_counts = _count_clips(views, labels)
    # A scene that most clips of several classes have in common does not leak a label.
    majority_counts = (2 * class_counts > np.maximum(np.bincount(labels), 1)).sum(axis=1)
    is_single_class = np.count_nonzero(class_counts, axis=1) == 1
    is_in_common_scene = (majority_counts > 1)[views]

    other_class_similarities = neighbours.other_class_similarities[pairs].max(axis=1)
    is_class_specific = (
        (labels[pairs[:, 0]] == labels[pairs[:, 1]])
        & (similarities >= _MIN_CLASS_SCENE_SIMILARITY)
        & (similarities >= other_class_similarities + _MIN_CLASS_MARGIN)
    )
    # A given group may be a person in every class, so one false link would merge many clips.
    joins_given_groups = (np.bincount(given_groups) > 1)[given_groups][pairs].all(axis=1)
    is_linked = np.where(
        joins_given_groups,
        is_same_view & is_single_class[views[pairs[:, 0]]],
        is_class_specific | (is_same_view & ~is_in_common_scene[pairs[:, 0]]),
    )

    # A class with one group cannot be tested. Only a view that is unique to it justifies that.
    is_unique_scene = ~joins_given_groups & (other_class_similarities < _MIN_VIEW_SCENE_SIMILARITY)
    is_conclusive = is_same_view & is_unique_scene

    def label_groups(is_selected: np.ndarray) -> np.ndarray:
        return label_components(np.vstack([fixed_pairs, pairs[is_selected]]), clip_count)

    def count_groups(groups: np.ndarray) -> np.ndarray:
        """Return the (clips,) number of groups in each clip's class."""
        return np.count_nonzero(_count_clips(groups, labels), axis=0)[labels]

    is_splittable = count_groups(label_groups(is_linked & is_conclusive)) > 1
    is_in_split_class = is_splittable & (count_groups(label_groups(is_linked)) == 1)
    # Drop the weakest links of such a class's group until it splits.
    for min_similarity in (*np.linspace(_MIN_CLASS_SCENE_SIMILARITY, 1, 27), np.inf):
        groups = label_groups(is_linked)
        unsplit_groups = groups[is_splittable & (count_groups(groups) == 1)]
        if not len(unsplit_groups):
            break
        is_retained = is_conclusive | (is_unique_scene & (similarities >= min_similarity))
        is_linked &= is_retained | ~np.isin(groups[pairs[:, 0]], unsplit_groups)
    return SceneLinks(pairs[is_linked], is_in_common_scene, is_in_split_class)


def label_components(pairs: np.ndarray, clip_count: int) -> np.ndarray:
    """Return each clip's component index in the graph whose (edges, 2) are `pairs`."""
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(clip_count, clip_count))
    return connected_components(graph, directed=False)[1]


def _count_clips(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the (groups, classes) clip counts."""
    return coo_array((np.ones(len(labels), np.int32), (groups, labels))).toarray()
