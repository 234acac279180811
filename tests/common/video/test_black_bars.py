import cv2
import numpy as np
import pytest

from actlets_common.video.black_bars import BlackBars
from actlets_common.video.source import Video
from tests.support.video_variants import (
    add_black_bars,
    make_codec_configurer,
    write_frame_directory,
)
from tests.support.videos import make_oscillating_square, write_video

FRAMES = make_oscillating_square((1, 0), seed=0, count=8, shape=(96, 128))
BLACK_FRAME = np.zeros_like(FRAMES[0])


@pytest.mark.parametrize("write_clip", [write_video, write_frame_directory])
@pytest.mark.parametrize(("top", "side"), [(16, 0), (64, 0), (0, 100), (12, 16)])
def test_trim_removes_black_bars(tmp_path, write_clip, top, side):
    path = write_clip(tmp_path / "a.mp4", add_black_bars(FRAMES, top, side))
    frame = next(Video(path).frames(height=48, trim=True))
    assert len(frame) == 48
    assert frame.shape[1] == pytest.approx(64, abs=2)
    assert frame.min() > 30
    assert next(Video(path).frames()).shape == (96 + 2 * top, 128 + 2 * side)


def test_bars_are_detected_after_a_fade_in(tmp_path):
    frames = add_black_bars([BLACK_FRAME] * 5 + FRAMES, top=16)
    video = Video(write_video(tmp_path / "a.mp4", frames))
    assert video.black_bars.top_fraction == pytest.approx(16 / 128, abs=0.01)


@pytest.mark.parametrize(
    "frames",
    [
        [np.where(frame > 200, frame, 0) for frame in FRAMES],
        [BLACK_FRAME] * len(FRAMES),
        add_black_bars([frame[16:-16] for frame in FRAMES], top=16) * 5 + FRAMES * 5,
    ],
    ids=["black background", "all black", "bars in the first half only"],
)
def test_other_black_regions_are_not_bars(tmp_path, frames):
    path = write_video(tmp_path / "a.mp4", frames, configure=make_codec_configurer(gop_size=20))
    assert Video(path).black_bars == BlackBars()


def _pad_frames(frames, width, height, x, y):
    row_count, column_count = frames[0].shape
    padding = [(y, height - row_count - y), (x, width - column_count - x)]
    return [np.pad(frame, padding) for frame in frames]


def _compute_mean_absolute_error(actual_image, expected_image):
    return np.abs(
        cv2.resize(actual_image, expected_image.shape[::-1]).astype(int) - expected_image
    ).mean()


@pytest.mark.parametrize("gain", [1, 0.25], ids=["bright", "dark"])
@pytest.mark.parametrize(
    ("width", "height", "x", "y"),
    [
        (1280, 720, 576, 312),
        (128, 720, 0, 312),
        (1280, 96, 576, 0),
        (1280, 160, 576, 32),
        (128, 128, 0, 32),
        (160, 96, 0, 0),
        (640, 480, 0, 0),
        (640, 480, 501, 37),
        (2560, 1440, 1203, 1301),
        (128, 2400, 0, 1000),
    ],
)
def test_trim_removes_padding_of_any_size_on_any_side(tmp_path, width, height, x, y, gain):
    frames = [(frame * gain).astype(np.uint8) for frame in FRAMES[:3]]
    path = write_video(tmp_path / "a.mp4", _pad_frames(frames, width, height, x, y))
    frame = next(Video(path).frames(height=96, trim=True))
    assert frame.shape == pytest.approx((96, 128), abs=1)
    # The background is noise, so an offset of one pixel gives an error of 10 * gain.
    assert _compute_mean_absolute_error(frame, frames[0]) < 8 * gain + 1


def test_padding_is_removed_from_a_scene_with_a_black_edge(tmp_path):
    frames = [frame.copy() for frame in FRAMES]
    for frame in frames:
        frame[:30, :100] = 0
    path = write_video(tmp_path / "a.mp4", _pad_frames(frames, 640, 400, 200, 100))
    assert next(Video(path).frames(height=96, trim=True)).shape == (96, 128)


def _make_gain_map(lighting_name):
    y, x = np.mgrid[-1:1:96j, -1:1:128j]
    return {
        "underexposed": np.full_like(x, 0.2),
        "spotlight": np.exp(-8 * (x**2 + y**2)),
        "hard spotlight": x**2 + y**2 < 0.4,
        "gradient": np.clip(x + 0.3, 0, 1),
        "light band": np.clip(1.5 - 2 * np.abs(y), 0, 1),
        "night skyline": y > 0.3 * np.sin(9 * x),
        "lit doorway": np.where((abs(x - 0.3) < 0.2) & (abs(y) < 0.6), 1, 0.15 + 0.1 * x),
    }[lighting_name]


@pytest.mark.parametrize(
    "lighting_name",
    [
        *("underexposed", "spotlight", "hard spotlight", "gradient", "light band"),
        *("night skyline", "lit doorway"),
    ],
)
def test_dark_scene_is_not_cropped(tmp_path, lighting_name):
    frames = [(frame * _make_gain_map(lighting_name)).astype(np.uint8) for frame in FRAMES]
    assert Video(write_video(tmp_path / "a.mp4", frames)).black_bars == BlackBars()
