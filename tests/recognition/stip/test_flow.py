import cv2
import numpy as np
import pytest

from actlets_recognition.stip import flow
from tests.support.stip_inputs import make_smooth_noise


@pytest.mark.parametrize("shape", [(120, 160), (33, 47)])
def test_flow_matches_opencv_lucas_kanade(shape):
    first_frame = make_smooth_noise(shape)
    rotation = cv2.getRotationMatrix2D((20, 20), 2, 1.01)
    second_frame = cv2.warpAffine(first_frame, rotation, shape[::-1], borderMode=cv2.BORDER_REFLECT)
    frames, pyramid = [first_frame, second_frame], []
    for _ in range(flow.LEVEL_COUNT):
        pyramid.append(
            np.array([np.pad(frame, flow.PADDING_PIXELS, mode="reflect") for frame in frames])
        )
        frames = [cv2.pyrDown(frame) for frame in frames]
    grid_indices = np.ndindex(shape[0] // 5, shape[1] // 5)
    blocks = np.array([(1, row, column) for row, column in grid_indices], np.int32)
    centres = (blocks[:, :0:-1] * 5 + 2.5).astype(np.float32)
    termination_criteria = (cv2.TERM_CRITERIA_COUNT, 1, 0)
    tracked_centres, _, _ = cv2.calcOpticalFlowPyrLK(
        first_frame,
        second_frame,
        centres,
        None,
        winSize=(5, 5),
        maxLevel=3,
        criteria=termination_criteria,
    )
    displacements = flow.FlowGrid(pyramid).track_blocks(blocks)
    errors = np.abs(displacements - (tracked_centres - centres)).max(axis=1)
    assert np.percentile(errors, 95) < 0.02
