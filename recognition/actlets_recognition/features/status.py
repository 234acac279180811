"""The status of a clip: whether it is long enough, and has enough motion, to be classified."""

from collections.abc import Mapping
from itertools import batched
from typing import Literal, cast

import numpy as np

from actlets_training.features import motion_volume

from .channels import Arrays, Channel
from .clip import Clip
from .motion_detection import has_scene_motion, list_distinct_indices

type Status = Literal["ok", "no_motion", "too_short"]

# Accuracy on shorter clips is far below their scores. docs/own-videos.md has the measurements.
MIN_SECONDS, MIN_FRAME_COUNT = 0.45, 5
# Videos are processed in chunks of this duration, which bounds memory use.
CHUNK_SECONDS = 10


def compute_status(duration_seconds: float, distinct_frame_count: int, has_motion: bool) -> Status:
    """Return the status of a clip. `distinct_frame_count` excludes repetitions from resampling."""
    if duration_seconds < MIN_SECONDS:
        return "too_short"
    if not has_motion:
        return "no_motion"
    return "too_short" if distinct_frame_count < MIN_FRAME_COUNT else "ok"


def format_status(status: Status) -> str:
    """Return `status` as display text, such as "no motion"."""
    return status.replace("_", " ")


class StatusChannel(Channel):
    """Extracted and cached with the feature channels, but never part of a kernel."""

    name = "status"

    def settings(self) -> Mapping[str, object]:
        return {"revision": 1, "min_seconds": MIN_SECONDS, "min_frame_count": MIN_FRAME_COUNT}

    def extract(self, clip: Clip) -> Arrays:
        """Compute `status`, a 0-dimensional string array."""
        fps = motion_volume.FPS
        frames = clip.frames(height=motion_volume.FRAME_HEIGHT, fps=fps)
        frame_count, distinct_frame_count, has_motion = 0, 0, False
        for chunk in batched(frames, CHUNK_SECONDS * fps, strict=False):
            frame_count += len(chunk)
            distinct_frame_count += len(list_distinct_indices(chunk))
            has_motion = has_motion or has_scene_motion(chunk, fps)
        status = compute_status(frame_count / fps, distinct_frame_count, has_motion)
        return {"status": np.array(status)}

    @staticmethod
    def get_status(features: Arrays) -> Status:
        """Return the status in the result of `extract`."""
        return cast(Status, features["status"].item())
