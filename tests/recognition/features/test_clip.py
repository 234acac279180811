import numpy as np

from actlets_common.video.source import Video
from actlets_recognition.features.clip import Clip
from tests.support.fake_channels import write_noise_clip
from tests.support.video_variants import add_black_bars
from tests.support.videos import write_video


def stack_frames(clip, height):
    return np.stack(list(clip.frames(height=height)))


def test_shared_result_is_computed_once_per_setting(tmp_path):
    clip = Clip(Video(write_noise_clip(tmp_path, seed=0)))
    assert clip.shared(stack_frames, 8) is clip.shared(stack_frames, 8)
    assert clip.shared(stack_frames, 4).shape == (2, 4, 4)


def test_mirrored_clip_is_flipped_horizontally(tmp_path):
    video = Video(write_noise_clip(tmp_path, seed=0))
    expected = stack_frames(Clip(video), 8)[..., ::-1]
    assert np.array_equal(stack_frames(Clip(video, mirrored=True), 8), expected)


def test_black_bars_are_removed_unless_trim_is_false(tmp_path):
    frames = add_black_bars([np.full((48, 64), 128, np.uint8)] * 4, top=12)
    clip = Clip(Video(write_video(tmp_path / "a.mp4", frames)))
    assert next(clip.frames()).min() > 100
    assert next(clip.frames(trim=False)).shape == (72, 64)
