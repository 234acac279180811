"""Identification of a BVH file as a CMU trial, by its content. The file name is not sufficient.

The bone lengths identify the subject. The root's angles in the first half second identify the
trial, and are the same in every conversion, including the Daz one, which has a generic skeleton.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...errors import MotionError
from ..readers.bvh import BvhMotion, read_bvh_prefix
from .table import (
    SIGNATURE_FPS,
    SIGNATURE_FRAME_INDICES,
    CmuTrial,
    find_named_trial,
    load_cmu_table,
)

_ROOT_CHANNELS = ("zrotation", "yrotation", "xrotation")
_BONE_LENGTH_TOLERANCE = 0.003  # of the longest bone; skeletons differ by at least 0.009
_ANGLE_TOLERANCE = 0.11  # degrees: the table's and the file's values may both be rounded to 0.1
_MIN_SIGNATURE_ANGLE = 1.0  # degrees: any file without root rotation would match smaller ones
_FRAME_COUNT_TOLERANCE = 4  # at SIGNATURE_FPS: conversions add or drop a few frames
_FRAME_STEPS = (1, 2, 4)  # file frames per frame at SIGNATURE_FPS
_START_FRAME_INDICES = np.arange(-4, 2)  # of the first captured frame; 1 follows a T-pose
_READ_FRAME_COUNT = (
    int(_START_FRAME_INDICES[-1] + SIGNATURE_FRAME_INDICES[-1] * _FRAME_STEPS[-1]) + 1
)


@dataclass(frozen=True)
class CmuMatch:
    """A file's origin in the CMU database."""

    subject: str
    trial: CmuTrial | None  # None: the subject's skeleton, with unrecognized name and frames
    fps: int | None  # the capture rate if the header declares 120; None if ambiguous
    is_y_up: bool = False  # whether the file is known to have CMU's axes


def identify_cmu_file(path: Path) -> CmuMatch | None:
    """Identify the BVH file at `path` from its first frames. An invalid file has no match."""
    try:
        file_status = path.stat()
        return _identify_file_version(
            path, (file_status.st_ino, file_status.st_size, file_status.st_ctime_ns)
        )
    except (OSError, MotionError):
        return None


def identify_cmu_motion(bvh: BvhMotion, frame_count: int, file_name: str) -> CmuMatch | None:
    """Identify a file of `frame_count` frames, of which `bvh` may contain only a prefix."""
    subjects, named_trial = _match_skeleton(bvh), find_named_trial(file_name)
    if trial := _match_signature(bvh, frame_count, subjects):
        is_y_up = True
        trial = named_trial if named_trial and named_trial.original_name == trial.name else trial
    elif named_trial and named_trial.subject in subjects:
        # The trial has no signature, or the file was trimmed or resampled.
        max_frame_count = ((named_trial.frame_count or np.inf) + _FRAME_COUNT_TOLERANCE) * 4
        trial = named_trial if frame_count <= max_frame_count else None
        is_y_up = named_trial.frame_count is None and np.abs(bvh.offsets).max(0).argmax() == 1
    if trial:
        # A 60 fps trial that has been upsampled has twice the frames, so its header is correct.
        max_60_fps_frame_count = ((trial.frame_count or np.inf) + _FRAME_COUNT_TOLERANCE) * 2
        fps = 4 * SIGNATURE_FPS if frame_count > max_60_fps_frame_count else trial.capture_fps
        return CmuMatch(trial.subject, trial, fps, bool(is_y_up))
    if not subjects:
        return None
    trials = load_cmu_table().trials.values()
    capture_rates = {trial.capture_fps for trial in trials if trial.subject in subjects}
    return CmuMatch(
        min(subjects, key=int), None, capture_rates.pop() if len(capture_rates) == 1 else None
    )


def measure_bone_lengths(bvh: BvhMotion) -> np.ndarray:
    """Return the non-zero lengths (B,) between named joints, relative to the longest."""
    bone_lengths = np.linalg.norm(bvh.offsets[1:][[bool(name) for name in bvh.names[1:]]], axis=1)
    max_length = bone_lengths.max(initial=0)
    return bone_lengths[bone_lengths > _BONE_LENGTH_TOLERANCE * max_length] / max_length


def get_root_angles(bvh: BvhMotion, frame_indices: np.ndarray) -> np.ndarray:
    """Return the root's Z, Y and X Euler angles (T, 3) at `frame_indices` (T,), in degrees."""
    root_values = bvh.values.select_subtable(slice(frame_indices.max() + 1), len(bvh.channels[0]))
    return root_values[frame_indices][:, [bvh.channels[0].index(name) for name in _ROOT_CHANNELS]]


@lru_cache(maxsize=2**14)  # selection, indexes, planning and estimates all identify each file
def _identify_file_version(path: Path, file_version: tuple[int, ...]) -> CmuMatch | None:
    bvh, frame_count = read_bvh_prefix(path, _READ_FRAME_COUNT)
    return identify_cmu_motion(bvh, frame_count, path.stem)


def _match_skeleton(bvh: BvhMotion) -> list[str]:
    """Return the subjects that have the bone lengths of `bvh`, in any unit."""
    table, bone_lengths = load_cmu_table(), measure_bone_lengths(bvh)
    if len(bone_lengths) != table.bone_lengths.shape[1]:
        return []
    return table.subjects[
        np.abs(table.bone_lengths - bone_lengths).max(1) < _BONE_LENGTH_TOLERANCE
    ].tolist()


def _match_signature(bvh: BvhMotion, frame_count: int, subjects: list[str]) -> CmuTrial | None:
    """Return the original trial that has the root angles of `bvh`.

    The candidates are the trials of `subjects`, or if it is empty, those of `frame_count` frames.
    """
    if not set(_ROOT_CHANNELS) <= set(bvh.channels[0]):
        return None
    table = load_cmu_table()
    angles = get_root_angles(bvh, np.arange(min(len(bvh.values), _READ_FRAME_COUNT)))
    has_skeleton = np.isin(table.signature_subjects, list(map(int, subjects)))
    frame_steps = np.array(_FRAME_STEPS)[:, None]
    has_frame_count = (
        np.abs(table.signature_frame_counts - frame_count / frame_steps) <= _FRAME_COUNT_TOLERANCE
    )
    # Each candidate is a pair of a step and a trial.
    step_indices, trial_indices = np.nonzero(
        [has_skeleton] * len(frame_steps) if subjects else has_frame_count
    )
    last_frame_indices = table.signature_frame_counts[trial_indices, None] - 1
    frame_offsets = (
        np.minimum(SIGNATURE_FRAME_INDICES, last_frame_indices) * frame_steps[step_indices]
    )
    frame_indices = np.minimum(
        np.maximum(_START_FRAME_INDICES[:, None, None] + frame_offsets, 0), len(angles) - 1
    )
    expected_angles = table.signature_angles[trial_indices]
    revolutions = (angles[frame_indices] - expected_angles) / 360
    angle_errors = 360 * np.abs(revolutions - revolutions.round()).max((2, 3)).min(0)
    has_frame_count = has_frame_count[step_indices, trial_indices]
    is_distinctive = np.abs(expected_angles).max((1, 2)) > _MIN_SIGNATURE_ANGLE
    is_match = (angle_errors < _ANGLE_TOLERANCE) & (
        is_distinctive | has_skeleton[trial_indices] & has_frame_count
    )
    matches = zip(
        ~has_frame_count[is_match], angle_errors[is_match], trial_indices[is_match], strict=True
    )
    return table.signature_trials[min(matches)[2]] if is_match.any() else None
