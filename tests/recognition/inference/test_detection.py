import numpy as np
import pytest

from actlets_recognition.inference.detection import find_actlets
from tests.support.video_variants import add_black_bars, resize_frames
from tests.support.videos import write_video


@pytest.mark.parametrize("recipe", ["best", "paper"])
def test_coordinates_are_in_source_pixels(moving_block_frames, tmp_path, recipe):
    frames = add_black_bars(resize_frames(moving_block_frames, 320, 240), side=120)
    video_path = write_video(tmp_path / "a.mp4", frames)
    top_detection_by_time = {}
    for detection in find_actlets(video_path, recipe=recipe, threshold=-2):
        top_detection_by_time.setdefault(detection.time, detection)
    detections = top_detection_by_time.values()
    assert len(detections) >= 3
    # The block's centre starts at (154, 180) and moves right at 100 pixels per second.
    position_errors = [
        (detection.x - 154 - 100 * detection.time, detection.y - 180) for detection in detections
    ]
    assert (np.median(np.abs(position_errors), axis=0) < (30, 50)).all()
    x_displacements = [np.diff(detection.trajectory[[0, -1], 1]) for detection in detections]
    assert np.median(x_displacements) > 10
