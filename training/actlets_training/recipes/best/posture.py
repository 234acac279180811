"""Posture targets: the pose in body coordinates, invariant to the view and to mirroring.

Regressing them makes the network's features similar for one action in different views.
"""

import numpy as np

from .settings import FIRST_PAIRED_INDEX, JOINTS, PELVIS_INDEX

# Four 3D vectors per joint: position, velocity, past offset and future offset.
POSTURE_DIMENSION = 4 * 3 * len(JOINTS)
# In frames at the motion volume's rate: the half-width of the central difference for velocities,
# and the time to the past and future positions.
_VELOCITY_FRAME_COUNT, _CONTEXT_FRAME_COUNT = 2, 6
# These scale metres, and the square roots of metres per frame, to about unit magnitude.
_POSITION_GAIN, _VELOCITY_GAIN = 4.0, 6.0
_UNPAIRED_JOINTS = slice(FIRST_PAIRED_INDEX)
_LEFT_JOINTS = slice(FIRST_PAIRED_INDEX, None, 2)
_RIGHT_JOINTS = slice(FIRST_PAIRED_INDEX + 1, None, 2)


def compute_postures(world_positions: np.ndarray, frame_indices: np.ndarray) -> np.ndarray:
    """Return the (S, 4, J, 3) postures at the (S,) `frame_indices`.

    `world_positions` is (T, J, 3), in metres, with Z up. The result's axes point forwards, outwards
    from the body's midplane, and up.
    """

    def get_positions(frame_offset: int) -> np.ndarray:
        return world_positions[(frame_indices + frame_offset).clip(0, len(world_positions) - 1)]

    current_positions = get_positions(0)
    left_indices = [JOINTS.index("left_shoulder"), JOINTS.index("left_knee")]
    right_to_left = (
        current_positions[:, left_indices] - current_positions[:, np.add(left_indices, 1)]
    )
    lateral_axis = right_to_left[..., :2].swapaxes(1, 2) @ (1, 0.3)
    x, y = (lateral_axis / (np.linalg.norm(lateral_axis, axis=1, keepdims=True) + 1e-6)).T
    zero, one = np.zeros_like(x), np.ones_like(x)
    body_axes = np.array([[y, -x, zero], [x, y, zero], [zero, zero, one]]).T

    def to_body_coordinates(frame_offset: int) -> np.ndarray:
        """Express joints relative to the pelvis, and the pelvis to its position at offset 0."""
        positions = get_positions(frame_offset)
        offsets = positions - positions[:, PELVIS_INDEX, None]
        offsets[:, PELVIS_INDEX] = positions[:, PELVIS_INDEX] - current_positions[:, PELVIS_INDEX]
        return offsets @ body_axes

    position = to_body_coordinates(0)
    displacement = to_body_coordinates(_VELOCITY_FRAME_COUNT) - to_body_coordinates(
        -_VELOCITY_FRAME_COUNT
    )
    velocity = displacement / (2 * _VELOCITY_FRAME_COUNT)
    velocity /= np.sqrt(np.linalg.norm(velocity, axis=2, keepdims=True) + 0.005)
    velocity *= _VELOCITY_GAIN / _POSITION_GAIN
    past_offset = to_body_coordinates(-_CONTEXT_FRAME_COUNT) - position
    future_offset = to_body_coordinates(_CONTEXT_FRAME_COUNT) - position
    postures = np.stack([position, velocity, past_offset, future_offset], axis=1)
    postures[:, :, _RIGHT_JOINTS, 1] *= -1
    postures[:, :, _UNPAIRED_JOINTS, 1] = np.abs(postures[:, :, _UNPAIRED_JOINTS, 1])
    return (postures * _POSITION_GAIN).astype(np.float32)


def reverse_postures(postures: np.ndarray) -> np.ndarray:
    """Return the (S, 4, J, 3) postures of the time-reversed motion."""
    reversed_postures = postures[::-1, [0, 1, 3, 2]]
    reversed_postures[:, 1] *= -1
    reversed_postures[:, 1, _UNPAIRED_JOINTS, 1] *= -1  # These components are absolute values.
    return reversed_postures


def encode_posture_targets(postures: np.ndarray) -> np.ndarray:
    """Convert (S, 4, J, 3) postures to (S, POSTURE_DIMENSION), sorting left and right values."""
    left_postures, right_postures = postures[:, :, _LEFT_JOINTS], postures[:, :, _RIGHT_JOINTS]
    parts = (
        postures[:, :, _UNPAIRED_JOINTS],
        np.minimum(left_postures, right_postures),
        np.maximum(left_postures, right_postures),
    )
    return np.concatenate(parts, axis=2).reshape(len(postures), -1).clip(-8, 8)
