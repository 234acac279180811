import numpy as np
import pytest

from actlets_training.features.flow import FlowSettings, compute_optical_flow
from tests.support.synthetic_datasets import make_translating_frames


def compute_median_x_flow(frames):
    return [np.median(flow[..., 0]) for flow in compute_optical_flow(frames, FlowSettings())]


def test_displacement_is_divided_over_duplicate_frames():
    first_frame, second_frame, third_frame = make_translating_frames((3, 0), 3)
    frames = [first_frame] * 3 + [second_frame] * 2 + [third_frame] * 2
    assert compute_median_x_flow(frames) == pytest.approx([1, 1, 1, 1.5, 1.5, 0], abs=0.1)


def test_long_run_of_duplicate_frames_has_zero_flow():
    first_frame, second_frame = make_translating_frames((3, 0), 2)
    assert compute_median_x_flow([first_frame] * 10 + [second_frame]) == pytest.approx(
        [0] * 9 + [3], abs=0.1
    )
