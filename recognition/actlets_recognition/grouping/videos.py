"""Groups for the splitters of scikit-learn."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from actlets_common.parallel.factory import open_executor

from ..features.cache import open_feature_cache
from ..features.extraction import ClipSource, extract_features
from .groups import group_clips
from .signature import SignatureChannel


def group_videos(
    videos: Sequence[str | Path] | np.ndarray,
    labels: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    workers: int | None = 1,
    cache: bool = True,
) -> np.ndarray:
    """Return (videos,) group IDs that merge copies, clips of one recording, and `groups`.

    `labels` and `groups` are (videos,). Raise ActletsError if a video is unreadable or has two
    labels. `workers` is the number of processes, or None for one per core.
    """
    sources = [ClipSource(Path(path)) for path in np.ravel(np.asarray(videos, object))]
    if not sources:
        raise ValueError("videos must be a non-empty list of paths, got 0 paths")
    for name, values in {"labels": labels, "groups": groups}.items():
        if values is not None and np.shape(values) != (len(sources),):
            raise ValueError(f"{name} must have shape ({len(sources)},), got {np.shape(values)}")
    with (
        open_executor(workers) as executor,
        open_feature_cache(executor, persistent=cache) as feature_cache,
    ):
        extraction = extract_features(sources, [SignatureChannel()], feature_cache, executor)
        if extraction.failures:
            raise next(iter(extraction.failures.values()))
        return group_clips(extraction, sources, labels, groups).first_clip_indices
