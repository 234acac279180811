import numpy as np
import pytest

from actlets_common.video.source import Video
from actlets_common.video.writer import open_video_writer

COLOURS = [(200, 40, 40, 255), (40, 200, 40, 255), (40, 40, 200, 255)]


@pytest.mark.parametrize("channel_count", [3, 4], ids=["rgb", "rgba"])
def test_colours_and_frame_rate_are_preserved_by_a_round_trip(tmp_path, channel_count):
    path = tmp_path / "a.mp4"
    with open_video_writer(path, fps=10, crf=18) as write_frame:
        for colour in COLOURS:
            write_frame(np.full((48, 64, channel_count), colour[:channel_count], np.uint8))
    frames = np.array(list(Video(path).frames(fps=10, colour=True)))
    assert frames.shape == (3, 48, 64, 3)
    np.testing.assert_allclose(frames.mean(axis=(1, 2)), np.array(COLOURS)[:, :3], atol=4)
