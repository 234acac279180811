import numpy as np
import pytest

from actlets_training.data.trajectories import VIEWS, extract_trajectories
from tests.support.synthetic_datasets import JOINT_NAMES, make_tracks


def make_static_positions(frame_count=20):
    return np.full((frame_count, len(JOINT_NAMES), 2), 30.0)


def extract_head_and_wrists(tracks):
    return extract_trajectories(tracks, ("head", "left_wrist", "right_wrist"), 15, (100, 80))


def test_displacements_are_divided_by_character_height():
    positions = make_static_positions()
    positions[:, JOINT_NAMES.index("left_wrist")] += np.arange(20)[:, None] * [2, -1]
    trajectories = extract_head_and_wrists(make_tracks(positions, height_px=50))
    assert trajectories.displacements.shape == (5, 3, 15, 2)
    assert np.allclose(trajectories.displacements[:, 1], [0.04, -0.02])
    assert not trajectories.displacements[:, [0, 2]].any()
    assert trajectories.centres[2, 1] == pytest.approx([49, 20.5])


@pytest.mark.parametrize(
    ("view_angle", "expected_view", "expected_validity"),
    [
        (-40, "front", [True, True, True]),
        (50, "left", [True, True, False]),
        (-130, "right", [True, False, True]),
        (270, "right", [True, False, True]),
        ([179, -179] * 10, "back", [True, True, True]),
    ],
)
def test_view_angle_determines_view_and_far_side(view_angle, expected_view, expected_validity):
    trajectories = extract_head_and_wrists(make_tracks(make_static_positions(), view_angle))
    assert {VIEWS[index] for index in trajectories.view_indices} == {expected_view}
    assert (trajectories.is_valid == expected_validity).all()


def test_view_changes_when_character_rotates():
    tracks = make_tracks(make_static_positions(60), np.linspace(0, 110, 60))
    view_indices = extract_head_and_wrists(tracks).view_indices
    assert (VIEWS[view_indices[0]], VIEWS[view_indices[-1]]) == ("front", "left")


def test_trajectory_that_leaves_image_is_invalid():
    positions = make_static_positions()
    positions[17, JOINT_NAMES.index("head"), 1] = 85
    is_valid = extract_head_and_wrists(make_tracks(positions)).is_valid
    assert is_valid[:, 0].tolist() == [True, True, False, False, False]


@pytest.mark.parametrize("frame_count", [1, 15])
def test_short_clip_has_no_trajectories(frame_count):
    trajectories = extract_head_and_wrists(make_tracks(make_static_positions(frame_count)))
    assert trajectories.displacements.shape == (0, 3, 15, 2)
