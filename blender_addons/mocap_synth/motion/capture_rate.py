"""Frame rate detection. Every CMU header declares 120 fps, but some trials were captured at 60."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..skeleton.limbs import Humanoid
from .cmu.identification import CmuMatch, identify_cmu_file
from .cmu.table import CMU_HEADER_FPS
from .readers.bvh import BvhHeader, BvhMotion

_CMU_JOINT_NAMES = {"LHipJoint", "lButtock"}
_LOW_CAPTURE_FPS = 60
_GRAVITY = 9.81 / 0.83  # adult leg lengths per second squared
_MAX_BODY_ACCELERATION = 3  # in g: free fall is 1, and appears as 4 at double speed
_HIP_ACCELERATION_THRESHOLD = 1.5  # in g: selects the candidate windows
_MAX_WINDOW_COUNT = 256
_FRAME_STRIDE = 2
_WINDOW_SAMPLE_COUNT = 7  # samples: 0.2 s at 60 fps, the flight time of a low jump
# Fractions of the body's mass that are assigned to a limb's root, middle and end joints.
_ARM_MASSES = (0.17, 0.025, 0.015)
_LEG_MASSES = (0.19, 0.07, 0.03)


def get_declared_fps(frame_time: float) -> float:
    """Convert `frame_time` in seconds to fps, allowing for headers that round 1/120 to 0.00833."""
    fps = 1 / frame_time
    return round(fps) if abs(fps - round(fps)) < 5e-4 * fps else fps


def get_listed_fps(match: CmuMatch | None, frame_time: float) -> float | None:
    """Return the bundled table's rate for `match`, or None unless `frame_time` is 1/120 s."""
    return match.fps if match and _declares_cmu_rate(frame_time) else None


def estimate_source_fps(path: Path, header: BvhHeader) -> float:
    """Estimate the capture rate of the file at `path` from its `header` and first frames."""
    listed_fps = get_listed_fps(identify_cmu_file(path), header.frame_time)
    return listed_fps or get_declared_fps(header.frame_time)


def detect_source_fps(
    match: CmuMatch | None,
    bvh: BvhMotion,
    body: Humanoid,
    height_axis: np.ndarray,
    first_frame: int,
) -> float:
    """Return the listed rate of a CMU trial, or else detect the rate from the header and frames.

    `height_axis` (3,) maps a position to its height in leg lengths. Frames before `first_frame`
    are ignored.
    """
    if listed_fps := get_listed_fps(match, bvh.frame_time):
        return listed_fps
    if _declares_cmu_rate(bvh.frame_time):
        has_cmu_joints = match is not None or not _CMU_JOINT_NAMES.isdisjoint(bvh.names)
        if has_cmu_joints and _has_excess_gravity(bvh, body, height_axis, first_frame):
            return _LOW_CAPTURE_FPS
    return get_declared_fps(bvh.frame_time)


def _declares_cmu_rate(frame_time: float) -> bool:
    return abs(frame_time * CMU_HEADER_FPS - 1) < 0.01


def _has_excess_gravity(
    bvh: BvhMotion, body: Humanoid, height_axis: np.ndarray, first_frame: int
) -> bool:
    """Return whether the centre of mass, at 120 fps, ever follows a parabola of over 3 g.

    For speed, full poses are computed only in windows where the hips accelerate downwards.
    """
    frame_indices = np.arange(first_frame, len(bvh.values), _FRAME_STRIDE)
    if len(frame_indices) < _WINDOW_SAMPLE_COUNT:
        return False
    hip_positions = bvh.compute_joint_trajectory(
        body.spine[0], slice(first_frame, None, _FRAME_STRIDE)
    )
    accelerations, _ = _fit_parabolas(
        sliding_window_view(hip_positions @ height_axis, _WINDOW_SAMPLE_COUNT)
    )
    window_count = min(_MAX_WINDOW_COUNT, np.sum(accelerations > _HIP_ACCELERATION_THRESHOLD))
    if not window_count:
        return False
    masses = np.zeros(len(bvh.names))
    for limbs, limb_masses in ((body.arms, _ARM_MASSES), (body.legs, _LEG_MASSES)):
        for limb in limbs:
            masses[[limb.root, limb.middle, limb.end]] = limb_masses
    windows = sliding_window_view(frame_indices, _WINDOW_SAMPLE_COUNT)[
        np.argsort(-accelerations)[:window_count]
    ]
    unique_frame_indices, inverse_indices = np.unique(windows, return_inverse=True)
    heights = bvh.compute_poses(unique_frame_indices)[0] @ height_axis @ masses
    accelerations, is_parabolic = _fit_parabolas(heights[inverse_indices].reshape(windows.shape))
    return bool((accelerations[is_parabolic] > _MAX_BODY_ACCELERATION).any())


def _fit_parabolas(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's downward acceleration in g, and whether its residual is small."""
    times = (
        (np.arange(_WINDOW_SAMPLE_COUNT) - _WINDOW_SAMPLE_COUNT // 2)
        * _FRAME_STRIDE
        / CMU_HEADER_FPS
    )
    (curvature, _, _), squared_residuals, *_ = np.polyfit(times, heights.T, 2, full=True)
    # A marker tracking error also gives a large curvature, but with a large residual.
    arc_height = -curvature * times[0] ** 2
    rms_residual = np.sqrt(squared_residuals / _WINDOW_SAMPLE_COUNT)
    return -2 * curvature / _GRAVITY, rms_residual < 0.07 * arc_height
