"""Nearest-neighbour search among clips, which limits all later comparisons to O(clips) pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..features.channels import Arrays
from .copies import compute_temporal_differences

_LAYOUT_SIZE = 16
_LAYOUT_WEIGHT = 0.2
_BLOCK_ROW_COUNT = 256
_SCENE_NEIGHBOUR_COUNT = 24
# Each clip has at least this many copy candidates by scene, and as many by motion. Small
# datasets have more, up to a total of `_TARGET_PAIR_COUNT` pairs.
_MIN_CANDIDATE_COUNT, _TARGET_PAIR_COUNT = 5, 4000


@dataclass(frozen=True)
class Neighbours:
    """Pairs of clip indices, with the smaller index first. A similarity is at most 1."""

    scene_pairs: np.ndarray  # (pairs, 2)
    # Of colours and, with less weight, of layout.
    scene_similarities: np.ndarray  # (pairs,)
    # Of the mean images: high only if the camera's view is the same.
    layout_similarities: np.ndarray  # (pairs,)
    # Each clip's maximum scene similarity to a clip of another class.
    other_class_similarities: np.ndarray  # (clips,)
    copy_candidates: np.ndarray  # (candidates, 2)


def find_neighbours(signatures: Sequence[Arrays], labels: np.ndarray) -> Neighbours:
    """Find the clips with the most similar scenes and motion. `labels` is (clips,)."""
    histograms, layouts, motion_maps = _build_descriptors(signatures)
    clip_count = len(labels)
    candidate_count = max(_MIN_CANDIDATE_COUNT, _TARGET_PAIR_COUNT // clip_count)
    pairs, similarities, other_class_similarities, candidates = [], [], [], []
    for start_index in range(0, clip_count, _BLOCK_ROW_COUNT):
        rows = slice(start_index, start_index + _BLOCK_ROW_COUNT)
        layout_block = _correlate_images(layouts[rows], layouts)
        histogram_block = histograms[rows] @ histograms.T
        scene_block = (1 - _LAYOUT_WEIGHT) * histogram_block + _LAYOUT_WEIGHT * layout_block
        motion_block = _correlate_images(motion_maps[rows], motion_maps)
        pairs.append(_select_nearest_pairs(scene_block, start_index, _SCENE_NEIGHBOUR_COUNT))
        cells = pairs[-1][:, 0] - start_index, pairs[-1][:, 1]
        similarities.append([scene_block[cells], layout_block[cells]])
        is_other_class = labels[rows, None] != labels
        other_class_similarities.append(scene_block.max(axis=1, where=is_other_class, initial=0))
        candidates.append(_select_nearest_pairs(scene_block, start_index, candidate_count))
        candidates.append(
            _select_nearest_pairs(motion_block + layout_block, start_index, candidate_count)
        )
    unique_pairs, indices = np.unique(np.sort(np.vstack(pairs)), axis=0, return_index=True)
    scene_similarities, layout_similarities = np.hstack(similarities)[:, indices]
    return Neighbours(
        unique_pairs,
        scene_similarities,
        layout_similarities,
        np.concatenate(other_class_similarities),
        np.unique(np.sort(np.vstack(candidates)), axis=0),
    )


def _build_descriptors(signatures: Sequence[Arrays]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each clip's histogram, mean image and mean absolute motion, with unit norms."""
    histograms, layouts, motion_maps = [], [], []
    for signature in signatures:
        thumbnails = signature["thumbnails"]
        histograms.append(signature["histogram"])
        layouts.append(_normalize_image(thumbnails.mean(axis=0, dtype=np.float32)))
        motion_maps.append(
            _normalize_image(np.abs(compute_temporal_differences(thumbnails)).sum(axis=0))
        )
    return np.array(histograms, np.float32), np.array(layouts), np.array(motion_maps)


def _normalize_image(image: np.ndarray) -> np.ndarray:
    image = cv2.resize(image, (_LAYOUT_SIZE, _LAYOUT_SIZE), interpolation=cv2.INTER_AREA)
    image = image - cv2.GaussianBlur(image, (0, 0), 3)
    return image / (np.linalg.norm(image) + 1e-2)


def _correlate_images(queries: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Return the (queries, images) correlations, with each query mirrored if that is greater."""
    direct_correlations = np.tensordot(queries, images, ((1, 2), (1, 2)))
    mirrored_correlations = np.tensordot(queries[..., ::-1], images, ((1, 2), (1, 2)))
    return np.maximum(direct_correlations, mirrored_correlations)


def _select_nearest_pairs(
    similarities: np.ndarray, start_index: int, neighbour_count: int
) -> np.ndarray:
    """Return (pairs, 2) clip indices: `start_index` + row, and its `neighbour_count` nearest."""
    neighbour_count = min(neighbour_count + 1, similarities.shape[1])
    columns = np.argpartition(similarities, -neighbour_count, axis=1)[:, -neighbour_count:]
    pairs = np.column_stack(
        [np.repeat(start_index + np.arange(len(columns)), neighbour_count), columns.ravel()]
    )
    return pairs[pairs[:, 0] != pairs[:, 1]]
