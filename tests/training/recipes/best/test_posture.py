import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from actlets_training.recipes.best.posture import (
    compute_postures,
    encode_posture_targets,
    reverse_postures,
)
from actlets_training.recipes.best.settings import JOINTS

FRAME_INDICES = np.arange(21)
LEFT_RIGHT_PERMUTATION = [0, 1, *(index ^ 1 for index in range(2, len(JOINTS)))]


def make_random_walk_body(step_sigma=0.01):
    """Return the (T, J, 3) positions of a body that faces +x, with its left side towards +y."""
    rng = np.random.default_rng(0)
    positions = step_sigma * rng.standard_normal((len(FRAME_INDICES), len(JOINTS), 3)).cumsum(0)
    positions[:, 2::2, 1] += 0.2
    positions[:, 3::2, 1] -= 0.2
    return positions


def compute_targets(positions):
    return encode_posture_targets(compute_postures(positions, FRAME_INDICES))


def test_targets_are_invariant_to_heading_translation_and_mirroring():
    positions = make_random_walk_body()
    expected_targets = compute_targets(positions)
    transformed_positions = positions @ Rotation.from_euler("z", 2.1).as_matrix() + (3, -4, 0)
    assert compute_targets(transformed_positions) == pytest.approx(expected_targets, abs=1e-3)
    mirrored_positions = positions[:, LEFT_RIGHT_PERMUTATION] * (1, -1, 1)
    assert compute_targets(mirrored_positions) == pytest.approx(expected_targets, abs=1e-3)
    assert compute_targets(positions * (1, 1, -1)) != pytest.approx(expected_targets, abs=0.1)


def test_reversed_postures_equal_postures_of_reversed_motion():
    positions = make_random_walk_body()
    reversed_postures = reverse_postures(compute_postures(positions, FRAME_INDICES))
    assert reversed_postures == pytest.approx(
        compute_postures(positions[::-1], FRAME_INDICES), abs=1e-4
    )


def test_axes_point_forwards_and_outwards():
    positions, wrist_index = make_random_walk_body(step_sigma=0), JOINTS.index("right_wrist")
    positions[0, wrist_index] = positions[0, JOINTS.index("pelvis")] + (0.5, -0.25, 0)
    offset = compute_postures(positions, FRAME_INDICES[:1])[0, 0, wrist_index]
    assert offset / abs(offset[0]) == pytest.approx([1, 0.5, 0], abs=1e-4)
