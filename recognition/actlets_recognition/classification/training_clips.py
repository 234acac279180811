"""Removal of the training clips that do not show their class's action."""

from collections import Counter
from collections.abc import Sequence

from actlets_common.logging import get_logger

from ..features.extraction import ClipSource, ExtractionResult
from ..features.status import StatusChannel

logger = get_logger(__name__)


def select_training_clips(
    extraction: ExtractionResult, sources: Sequence[ClipSource], labels: Sequence[str]
) -> list[int]:
    """Return the indices of the clips to train on, and log the omitted clips.

    `extraction` must include `StatusChannel`. A clip whose status is not "ok" is omitted, unless
    such clips are the majority of its class, as in an intentional class of idle scenes.
    """
    features = extraction.get_features(StatusChannel(), sources)
    statuses = list(map(StatusChannel.get_status, features))
    clip_counts = Counter(labels)
    invalid_counts = Counter(
        label for label, status in zip(labels, statuses, strict=True) if status != "ok"
    )
    exempt_labels = [
        label
        for label, invalid_count in invalid_counts.items()
        if 2 * invalid_count > clip_counts[label]
    ]
    for label in exempt_labels:
        logger.warning(
            "%d of the %d clips of class %r have no motion or are too short. They are used for "
            "training, but `predict` returns scores and no label for such videos.",
            invalid_counts[label],
            clip_counts[label],
            label,
        )
    selected_indices = []
    for index, (source, label, status) in enumerate(zip(sources, labels, statuses, strict=True)):
        if status == "ok" or label in exempt_labels:
            selected_indices.append(index)
        else:
            logger.warning("%s: omitted from training, because status=%s", source.path, status)
    return selected_indices
