"""Normalization of a recorded motion: Z up, unit leg length, resampled to the video frame rate."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import MotionError
from ..math.rotations import (
    FORWARD,
    LEFT,
    UP,
    build_rotation,
    build_swing_rotation,
    compute_norms,
    dot,
    find_nearest_axis,
    normalize_vectors,
)
from ..math.signals import compute_speed
from ..skeleton.anatomy import BodyPose, Poses, compute_body_pose
from ..skeleton.limbs import Humanoid, JointMatchError, find_humanoid
from ..spec import MotionSpec
from .capture_rate import detect_source_fps
from .cmu.identification import identify_cmu_motion
from .posture import AXES, compute_body_axis, compute_lateral_axes, infer_up_axis, is_straight_pose
from .readers.bvh import BvhMotion, read_bvh

MAX_VIDEO_FRAME_COUNT = 100_000

_INITIAL_FRAME_COUNT = 24
_SAMPLE_FRAME_COUNT = 48
_MAX_INITIAL_SPEED = 6.0  # leg lengths per second, of a limb that starts from a standing pose
_MIN_DROPOUT_DISPLACEMENT = 0.3  # leg lengths that the hips move in one frame


@dataclass(frozen=True)
class NormalizedMotion:
    """A motion with Z up, a mean heading of -Y, and lengths in leg lengths."""

    body: Humanoid
    poses: Poses
    body_pose: BodyPose
    fps: float
    source_fps: float
    start_seconds: float  # offset into the recording


def load_motion(spec: MotionSpec, fps: float) -> NormalizedMotion:
    """Read, normalize and resample the motion of `spec` to `fps`, or raise MotionError."""
    path = Path(spec.path)
    bvh = read_bvh(path)
    last_frame = len(bvh.values) - 1
    sample_poses, initial_poses = _sample_poses(bvh)
    try:
        body = find_humanoid(bvh.names, bvh.parents, sample_poses.positions, spec.joint_map)
    except JointMatchError as error:
        raise MotionError(f"{path}: {error}") from error
    leg_length = compute_leg_length(body, sample_poses)

    start_frame, first_valid_frame = _find_start_frames(
        initial_poses, body, leg_length, bvh.frame_time
    )
    if dropout_end_frame := _find_dropout_end(bvh, body, leg_length):
        start_frame = first_valid_frame = dropout_end_frame
    reference_pose = _select_reference_pose(
        bvh, body, initial_poses[:1] if first_valid_frame else None
    )
    cmu_match = identify_cmu_motion(bvh, len(bvh.values), path.stem)
    up_axis = spec.up_axis or ("y" if cmu_match and cmu_match.is_y_up else None)
    up = AXES[up_axis] if up_axis else infer_up_axis(body, sample_poses, reference_pose, leg_length)
    source_fps = spec.fps or detect_source_fps(
        cmu_match, bvh, body, up / leg_length, first_valid_frame
    )

    frame_indices = _select_frames(spec, fps, source_fps, last_frame - start_frame)
    positions, rotations = bvh.compute_poses(
        np.maximum(start_frame + frame_indices, first_valid_frame)
    )
    poses = Poses(positions / leg_length, rotations)
    if reference_pose:
        reference_up = find_nearest_axis(compute_body_axis(body, reference_pose)[0])
        reference_pose = reference_pose.apply_rotation(build_swing_rotation(reference_up, UP))
    if spec.mirror:
        body, poses, up = body.swap_sides(), _mirror_poses(poses), up * [-1, 1, 1]
        reference_pose = reference_pose and _mirror_poses(reference_pose)
    poses = poses.apply_rotation(_compute_world_alignment(body, poses, up))
    neutral_poses = reference_pose or _estimate_neutral_poses(body, poses)
    contact_weights = _compute_contact_weights(body, poses, fps / spec.tempo)
    body_pose = compute_body_pose(body, poses, neutral_poses, contact_weights)
    return NormalizedMotion(
        body, poses, body_pose, fps, source_fps, float(frame_indices[0] / source_fps)
    )


def compute_leg_length(body: Humanoid, poses: Poses) -> float:
    """Return the median length of thigh plus shin, in the unit of `poses`."""
    thigh_lengths = [compute_norms(poses.compute_offset(leg.root, leg.middle)) for leg in body.legs]
    shin_lengths = [compute_norms(poses.compute_offset(leg.middle, leg.end)) for leg in body.legs]
    return float(np.median(np.mean(thigh_lengths, axis=0) + np.mean(shin_lengths, axis=0)))


def _sample_poses(bvh: BvhMotion) -> tuple[Poses, Poses]:
    """Return evenly spaced poses, excluding frame 0, and the poses of the initial frames."""
    last_frame = len(bvh.values) - 1
    sample_indices = np.linspace(min(1, last_frame), last_frame, _SAMPLE_FRAME_COUNT).round()
    initial_indices = np.arange(min(_INITIAL_FRAME_COUNT, last_frame + 1))
    poses = Poses(*bvh.compute_poses(np.concatenate([sample_indices, initial_indices])))
    return poses[:_SAMPLE_FRAME_COUNT], poses[_SAMPLE_FRAME_COUNT:]


def _select_frames(
    spec: MotionSpec, fps: float, source_fps: float, interval_count: int
) -> np.ndarray:
    """Return each video frame's fractional source frame, in [0, `interval_count`]."""
    frame_step = source_fps * spec.tempo / fps
    frame_count = available_frame_count = int(interval_count / frame_step + 1e-3) + 1
    if spec.max_seconds:
        frame_count = min(available_frame_count, max(1, round(spec.max_seconds * fps)))
    if frame_count > MAX_VIDEO_FRAME_COUNT:
        raise MotionError(
            f"{Path(spec.path)}: gives {frame_count} frames; "
            f"the limit is {MAX_VIDEO_FRAME_COUNT} per clip"
        )
    start_index = int(spec.start_fraction * (available_frame_count - frame_count + 1))
    return (np.arange(frame_count) + start_index) * frame_step


def _find_start_frames(
    initial_poses: Poses, body: Humanoid, leg_length: float, frame_time: float
) -> tuple[int, int]:
    """Return the frame at which the recording starts, and the first frame with a captured pose.

    Both are 0, unless the file begins with a T-pose or its rest pose, followed by a discontinuity.
    CMU's Daz conversion interpolates that discontinuity over five frames.
    """
    first_pose = initial_poses[:1]
    left_axis = compute_lateral_axes(body, first_pose)[1][0]
    is_t_pose = is_straight_pose(body, first_pose) and all(
        sign * normalize_vectors(first_pose.compute_offset(start, end))[0] @ left_axis > 0.9
        for arm, sign in zip(body.arms, (1, -1), strict=True)
        for start, end in ((arm.root, arm.middle), (arm.middle, arm.end))
    )
    is_rest_pose = np.allclose(first_pose.rotations, np.eye(3), atol=1e-3)
    displacements = compute_norms(np.diff(initial_poses.positions, axis=0)).max(1) / leg_length
    repeat_count = int(np.cumprod(displacements < 1e-6).sum())
    if repeat_count == len(displacements) or not (is_t_pose or is_rest_pose):
        return 0, 0
    median_displacement = (
        np.median(displacements[repeat_count + 1 :]) if len(displacements) > repeat_count + 1 else 0
    )
    max_displacement = max(
        3 * median_displacement + 0.03, min(_MAX_INITIAL_SPEED * frame_time, 0.3)
    )
    transition_count = int(np.cumprod(displacements[repeat_count:] > max_displacement).sum())
    return (repeat_count + 1, repeat_count + transition_count) if transition_count else (0, 0)


def _find_dropout_end(bvh: BvhMotion, body: Humanoid, leg_length: float) -> int:
    """Return the first frame after a dropout at the start of the recording, or 0 without one.

    Some CMU trials have only zeros from frame 1 until tracking starts, at a discontinuity.
    """
    frame_indices = range(1, len(bvh.values))
    end_frame = next((frame for frame in frame_indices if bvh.values[np.array([frame])].any()), 0)
    if end_frame < 2:
        return 0
    hip_positions = bvh.compute_poses(np.array([end_frame - 1, end_frame]))[0][:, body.spine[0]]
    return (
        end_frame
        if np.linalg.norm(hip_positions[1] - hip_positions[0])
        > _MIN_DROPOUT_DISPLACEMENT * leg_length
        else 0
    )


def _select_reference_pose(
    bvh: BvhMotion, body: Humanoid, calibration_pose: Poses | None
) -> Poses | None:
    """Return the first straight pose among `calibration_pose` and the rest pose, or None."""
    if calibration_pose and is_straight_pose(body, calibration_pose):
        return calibration_pose
    rest_pose = Poses(*bvh.compute_rest_pose())
    return rest_pose if is_straight_pose(body, rest_pose) else None


def _mirror_poses(poses: Poses) -> Poses:
    reflection = np.diag([-1.0, 1, 1])
    return Poses(poses.positions @ reflection, reflection @ poses.rotations @ reflection)


def _compute_world_alignment(body: Humanoid, poses: Poses, up: np.ndarray) -> np.ndarray:
    """Return the rotation (3, 3) that maps `up` to Z and the mean heading to -Y."""
    to_z_up = build_swing_rotation(up, UP)
    left_axis = to_z_up @ np.sum(compute_lateral_axes(body, poses), axis=(0, 1))
    return build_rotation(UP, np.arctan2(left_axis @ FORWARD, left_axis @ LEFT)) @ to_z_up


def _estimate_neutral_poses(body: Humanoid, poses: Poses) -> Poses:
    """Return the most upright third of `poses`, each rotated to make its trunk vertical."""
    axes = compute_body_axis(body, poses)
    frame_indices = np.argsort(-dot(axes, UP + normalize_vectors(axes)))[: max(1, len(axes) // 3)]
    trunk_vectors = (
        poses.compute_midpoint(body.arms)[frame_indices]
        - poses.compute_midpoint(body.legs)[frame_indices]
    )
    corrections = build_swing_rotation(trunk_vectors, UP)
    positions = np.einsum("tij,tkj->tki", corrections, poses.positions[frame_indices])
    return Poses(positions, corrections[:, None] @ poses.rotations[frame_indices])


def _compute_contact_weights(body: Humanoid, poses: Poses, fps: float) -> np.ndarray:
    """Return weights (T, 2), high where an ankle is stationary, low and below a vertical shin."""
    ankle_positions = poses.positions[:, [leg.end for leg in body.legs]]
    shin_vectors = normalize_vectors(
        poses.positions[:, [leg.middle for leg in body.legs]] - ankle_positions
    )
    uprightness = np.clip(shin_vectors[..., 2], 0, 1) ** 8
    heights = ankle_positions[..., 2] + 10 * (uprightness < 0.2)
    clearances = np.maximum(heights - np.quantile(heights, 0.01, axis=0), 0)
    speeds = compute_speed(ankle_positions, fps)
    return uprightness * np.exp(-((clearances / 0.03) ** 2)) / (1 + (speeds / 0.1) ** 2)
