"""Contact of the hands with the floor. Captured wrists rarely bend as far as a supporting hand."""

from functools import lru_cache

import numpy as np

from ..character.model import Character
from ..math.rotations import UP, build_swing_rotation, compute_norms, normalize_vectors
from .pose_builder import PoseBuilder

_MIN_WRIST_HEIGHT = 0.025  # metres


def bend_wrists(builder: PoseBuilder) -> None:
    """Rotate each hand about its wrist, at most to the horizontal, to keep it above the floor."""
    heads = builder.compute_heads()
    for side, arm in enumerate(builder.character.body.arms):
        fingertip, dorsal_axis = _measure_hand(builder.character, side)
        rotations, hand_length = builder.rotations[arm.end], compute_norms(fingertip)
        directions = rotations @ normalize_vectors(fingertip)
        max_descents = np.maximum(heads[arm.end][:, 2] - _MIN_WRIST_HEIGHT / 2, 0)
        frames = np.flatnonzero(-directions[:, 2] * hand_length > max_descents)
        if not len(frames):
            continue
        # Fingers that point straight down give no heading, and the wrist extends.
        headings = (directions[frames] + 0.5 * rotations[frames] @ dorsal_axis) * [1, 1, 0]
        sines = max_descents[frames, None] / hand_length
        # Interpolating from the original heading keeps the onset of the contact continuous.
        cosines, original_headings = np.sqrt(1 - sines**2), directions[frames] * [1, 1, 0]
        increments = cosines - compute_norms(original_headings)[:, None]
        horizontal_directions = normalize_vectors(
            original_headings + increments * normalize_vectors(headings)
        )
        swings = build_swing_rotation(
            directions[frames], cosines * horizontal_directions - sines * UP
        )
        rotations[frames] = swings @ rotations[frames]


def raise_wrists(builder: PoseBuilder) -> None:
    """Bend each arm where its wrist is below the floor."""
    heads = builder.compute_heads()
    for arm in builder.character.body.arms:
        depths = np.maximum(_MIN_WRIST_HEIGHT - heads[arm.end][:, 2], 0)
        if depths.any():
            builder.solve_limb_ik(arm, heads[arm.end] + depths[:, None] * UP)


@lru_cache(maxsize=24)
def _measure_hand(character: Character, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the wrist-to-fingertip vector (3,) and the back of the hand's normal (3,), at rest."""
    arm, (bones, points) = character.body.arms[side], character.hull
    is_hand = character.bone_parts[bones] == character.bone_parts[arm.end]
    offsets = np.vstack([points[is_hand] - character.heads[arm.end], np.zeros(3)])
    return offsets[compute_norms(offsets).argmax()], character.rest_pose.arms[side].end[0] @ UP
