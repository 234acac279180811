"""Temporal segmentation of a video from the class probabilities of sliding windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..features.status import Status

# A shorter interval without motion is merged into the surrounding action.
_MIN_PAUSE_SECONDS = 1.0
# Penalty for a label change, as a probability sustained for the duration of one window.
_TRANSITION_PENALTY = 0.15


@dataclass(frozen=True)
class Segment:
    """A time interval in seconds. `label` and `score` are None unless `status` is "ok"."""

    start: float
    end: float
    label: str | None
    score: float | None
    status: Status


def compute_segments(
    motion_mask: np.ndarray,
    fps: float,
    window_times: np.ndarray,
    window_probabilities: np.ndarray,
    classes: Sequence[str],
    window_seconds: float,
) -> list[Segment]:
    """Partition a video into labelled segments and segments without motion.

    `motion_mask` is (frames,) boolean. `window_times` is the (windows,) centre times in seconds,
    and `window_probabilities` is (windows, classes).
    """
    action_mask = np.full(len(motion_mask), len(window_times) > 0)
    for has_motion, start_index, stop_index in _find_runs(motion_mask):
        if not has_motion and stop_index - start_index >= _MIN_PAUSE_SECONDS * fps:
            action_mask[start_index:stop_index] = False

    def create_segment(
        start_index: int, stop_index: int, label: str | None, score: float | None
    ) -> Segment:
        status: Status = "no_motion" if label is None else "ok"
        return Segment(
            round(start_index / fps, 2), round(stop_index / fps, 2), label, score, status
        )

    segments = []
    for is_action, start_index, stop_index in _find_runs(action_mask):
        if not is_action:
            segments.append(create_segment(start_index, stop_index, None, None))
            continue
        frame_times = (np.arange(start_index, stop_index) + 0.5) / fps
        time_range = [frame_times[0] - window_seconds, frame_times[-1] + window_seconds]
        window_slice = slice(*np.searchsorted(window_times, time_range))
        probabilities = interpolate_probabilities(
            frame_times, window_times[window_slice], window_probabilities[window_slice]
        )
        frame_labels = _decode_labels(probabilities, _TRANSITION_PENALTY * window_seconds * fps)
        for class_index, run_start, run_stop in _find_runs(frame_labels):
            score = round(float(probabilities[run_start:run_stop, class_index].mean()), 4)
            segments.append(
                create_segment(
                    start_index + run_start, start_index + run_stop, classes[class_index], score
                )
            )
    return segments


def interpolate_probabilities(
    times: np.ndarray, window_times: np.ndarray, window_probabilities: np.ndarray
) -> np.ndarray:
    """Interpolate (windows, classes) probabilities linearly at `times`, giving (times, classes)."""
    return np.column_stack(
        [np.interp(times, window_times, column) for column in window_probabilities.T]
    )


def _decode_labels(probabilities: np.ndarray, transition_cost: float) -> np.ndarray:
    """Find the labels that maximise total probability minus transition costs (Viterbi)."""
    path_scores = np.zeros(probabilities.shape[1])
    best_previous_labels = np.zeros(len(probabilities), int)
    is_transition = np.zeros(probabilities.shape, bool)
    for frame_index, frame_probabilities in enumerate(probabilities):
        best_previous_labels[frame_index] = path_scores.argmax()
        transition_score = path_scores.max() - transition_cost
        is_transition[frame_index] = path_scores < transition_score
        path_scores = np.maximum(path_scores, transition_score) + frame_probabilities
    labels, label = np.zeros(len(probabilities), int), path_scores.argmax()
    for frame_index in reversed(range(len(probabilities))):
        labels[frame_index] = label
        if is_transition[frame_index, label]:
            label = best_previous_labels[frame_index]
    return labels


def _find_runs(values: np.ndarray) -> list[tuple[int, int, int]]:
    """Return (value, start index, exclusive stop index) for each run of equal values."""
    runs, start = [], 0
    for value, run in groupby(values.tolist()):
        stop = start + len(list(run))
        runs.append((value, start, stop))
        start = stop
    return runs
