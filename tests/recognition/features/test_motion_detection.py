from itertools import islice

import cv2
import numpy as np
import pytest

from actlets_common.video.source import Video
from actlets_recognition.features.motion_detection import has_scene_motion
from tests.support.static_scenes import DISTURBANCES, make_static_frames


@pytest.mark.parametrize("artifact", DISTURBANCES)
def test_camera_artifact_is_not_motion(artifact):
    assert not has_scene_motion(make_static_frames(artifact, 60), fps=25)


@pytest.mark.parametrize("artifact", DISTURBANCES)
def test_small_object_is_motion_despite_a_camera_artifact(artifact):
    frames = make_static_frames(artifact)
    for index, frame in enumerate(frames):
        cv2.circle(frame, (80, round(60 + 8 * np.sin(index / 4))), 4, 255, cv2.FILLED)
    assert has_scene_motion(frames, fps=25)


@pytest.mark.parametrize("pixels_per_second", [2, 50])
def test_object_on_a_plain_background_is_not_camera_motion(pixels_per_second):
    frames = [np.full((120, 160), 60, np.uint8) for _ in range(50)]
    texture = make_static_frames("none", 1)[0][:80, :40]
    for index, frame in enumerate(frames):
        left = 10 + index * pixels_per_second // 25
        frame[20:100, left : left + 40] = texture
    assert has_scene_motion(frames, fps=25)


@pytest.mark.parametrize("shape", [(8, 8), (480, 30), (30, 480), (48, 64, 3)])
def test_any_frame_shape_is_accepted(shape):
    frames = list(np.random.default_rng(0).integers(0, 256, (8, *shape), np.uint8))
    assert isinstance(has_scene_motion(frames, fps=15), bool)
    assert not has_scene_motion([frames[0].copy() for _ in frames], fps=15)


def test_real_close_ups_have_motion(real_data_directory):
    paths = sorted((real_data_directory / "everyday").glob("*/*/*.mp4"))[::4]
    motion_flags = [
        has_scene_motion(list(islice(Video(path).frames(height=120, fps=15), 60)), fps=15)
        for path in paths
    ]
    assert np.mean(motion_flags) >= 0.98
