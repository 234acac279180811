import numpy as np
import pytest

from actlets_common.video.source import Video
from actlets_recognition.features.channels.actlet import ActletChannel
from actlets_recognition.features.channels.bof import BagOfFeaturesChannel
from actlets_recognition.features.clip import Clip
from actlets_training.bank import Bank
from tests.support.video_variants import add_black_bars
from tests.support.videos import make_oscillating_square, write_video

FRAMES = make_oscillating_square((1, 0), seed=0, count=20, shape=(96, 128))


class AspectRatioSpyClip(Clip):
    def frames(self, **frame_format):
        frames = list(super().frames(**frame_format))
        self.aspect_ratio = np.divide(*frames[0].shape[::-1])
        return iter(frames)


@pytest.mark.parametrize("channel_name", ["actlet", "bof"])
@pytest.mark.parametrize(
    ("top", "side", "expected_aspect_ratio"),
    [(312, 0, 128 / 96), (0, 100, 128 / 96), (8, 0, 128 / 112)],
)
def test_paper_channels_crop_all_bars_but_a_standard_letterbox(
    tmp_path, channel_name, top, side, expected_aspect_ratio
):
    is_actlet = channel_name == "actlet"
    channel = ActletChannel(Bank.pretrained("paper")) if is_actlet else BagOfFeaturesChannel()
    clip = AspectRatioSpyClip(
        Video(write_video(tmp_path / "a.mp4", add_black_bars(FRAMES, top, side)))
    )
    channel.extract(clip)
    assert clip.aspect_ratio == pytest.approx(expected_aspect_ratio, abs=0.03)
