"""Sliding-window classification of a long video into a timeline of labelled segments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from actlets_common.errors import ActletsError
from actlets_common.logging import get_logger
from actlets_common.progress import show_progress
from actlets_common.video.source import Video

from ..classification.classifier import Prediction
from ..classification.model import Model, resolve_model
from ..features.extraction import compute_content_digest
from ..features.motion_detection import detect_changes, has_scene_motion, list_distinct_indices
from ..features.status import compute_status
from ..features.windows import iterate_windows
from .segmentation import Segment, compute_segments

logger = get_logger(__name__)

DEFAULT_WINDOW_SECONDS = 2.0
_MAX_THUMBNAIL_COUNT, _THUMBNAIL_HEIGHT_PIXELS = 64, 96


@dataclass(frozen=True, eq=False)
class Timeline:
    """The labelled segments of a video, which cover it without gaps."""

    video: Path
    video_digest: str = field(repr=False)
    segments: Sequence[Segment]
    # The mean over the windows with motion.
    overall_prediction: Prediction
    # (windows,) centre times in seconds, and (windows, classes), for the windows with motion.
    window_times: np.ndarray = field(repr=False)
    window_probabilities: np.ndarray = field(repr=False)
    # (time in seconds, downscaled frame) pairs.
    thumbnails: Sequence[tuple[float, np.ndarray]] = field(repr=False)

    @property
    def duration(self) -> float:
        """The video's duration in seconds."""
        return self.segments[-1].end


def timeline(
    model: Model | str | Path, video: str | Path, *, window: float = DEFAULT_WINDOW_SECONDS
) -> Timeline:
    """Classify windows of `window` seconds with 50% overlap, and merge them into segments."""
    if not 1 <= window <= 30:
        raise ActletsError(f"window must be from 1 to 30 seconds, got {window:g}")
    classifier = resolve_model(model).classifier
    video_source, encoder = Video(Path(video)), classifier.encoder
    motion_flags, centre_times, probability_rows = bytearray(), [], []
    thumbnails: list[tuple[float, np.ndarray]] = []
    thumbnail_stride, fps, distinct_frame_count = 1, 0.0, 0
    with show_progress("Seconds", None) as advance_progress, threadpool_limits(1):
        for window_index, clip in enumerate(iterate_windows(video_source, window, window / 2)):
            frames, fps = clip.sample_frames()
            centre_time, start_index = clip.start + len(frames) / fps / 2, round(clip.start * fps)
            overlap_count = len(motion_flags) - start_index
            distinct_frame_count += sum(
                index >= overlap_count for index in list_distinct_indices(frames)
            )
            if not has_scene_motion(frames, fps):
                # This also clears the flags that camera shake set in the overlap.
                motion_flags[start_index:] = bytes(len(frames))
            else:
                has_changed = detect_changes(frames, fps)
                if not has_changed.any():  # Slow motion is detected only over a longer lag.
                    has_changed[:] = True
                # For overlapping frames, keep the previous window's flags, which had more context.
                motion_flags += has_changed[overlap_count:].tobytes()
                centre_times.append(centre_time)
                vectors = encoder.encode_clip(clip)
                probability_rows.append(classifier.predict_probabilities([vectors])[0])
            if window_index % thumbnail_stride == 0:
                thumbnails.append((centre_time, _create_thumbnail(frames[len(frames) // 2])))
                if len(thumbnails) == _MAX_THUMBNAIL_COUNT:
                    thumbnails, thumbnail_stride = thumbnails[::2], 2 * thumbnail_stride
            advance_progress(window / 2)
    # Trailing frames that are too few for a window repeat the last flag.
    frame_count = round(clip.start * fps) + len(clip.sample_frames(extra_seconds=window)[0])
    motion_flags += motion_flags[-1:] * (frame_count - len(motion_flags))
    for warning in video_source.warnings:
        logger.warning("%s", warning)

    classes = classifier.classes
    window_times = np.array(centre_times)
    window_probabilities = np.reshape(probability_rows, (-1, len(classes)))
    motion_mask = np.frombuffer(motion_flags, bool)
    if probability_rows:
        mean_probabilities = window_probabilities.mean(axis=0)
    else:
        mean_probabilities = np.full(len(classes), 1 / len(classes))
    segments = compute_segments(
        motion_mask, fps, window_times, window_probabilities, classes, window
    )
    has_motion = any(segment.status == "ok" for segment in segments)
    status = compute_status(frame_count / fps, distinct_frame_count, has_motion)
    if status != "ok":
        segments = [Segment(0.0, segments[-1].end, None, None, status)]
    return Timeline(
        video=video_source.path,
        video_digest=compute_content_digest(video_source.path),
        segments=segments,
        overall_prediction=Prediction.from_probabilities(classes, mean_probabilities, status),
        window_times=window_times,
        window_probabilities=window_probabilities,
        thumbnails=thumbnails,
    )


def _create_thumbnail(frame: np.ndarray) -> np.ndarray:
    scale = _THUMBNAIL_HEIGHT_PIXELS / len(frame)
    return cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
