from fractions import Fraction

import numpy as np
import pytest

from actlets_common.video.source import Video, VideoError
from tests.support.video_variants import make_codec_configurer, write_hdr_video
from tests.support.videos import (
    decode_frame_numbers,
    make_noise_frames,
    make_numbered_frames,
    write_video,
)

enable_b_frames = make_codec_configurer(max_b_frames=2)


@pytest.mark.parametrize("fps", [None, 25])
@pytest.mark.parametrize(
    ("file_name", "options"),
    [
        ("a.mp4", {}),
        ("a.MOV", {"pix_fmt": "yuv420p10le"}),
        ("a.avi", {}),
        ("a.avi", {"configure": enable_b_frames}),
        ("a.avi", {"codec": "libx264", "configure": enable_b_frames}),
        ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("a.mpg", {"configure": enable_b_frames}),
        ("a.webm", {}),
        ("a.mkv", {}),
        ("a.ts", {}),
        ("a.gif", {}),
        ("café 100%d: take [1].mp4", {}),
    ],
)
def test_every_format_preserves_frame_order_and_brightness(tmp_path, file_name, options, fps):
    video = Video(write_video(tmp_path / file_name, make_numbered_frames(30), **options))
    assert decode_frame_numbers(video.frames(fps=fps)) == list(range(30))
    assert video.warnings == []


def test_frames_are_scaled_to_the_requested_height(tmp_path):
    video = Video(write_video(tmp_path / "a.mp4", make_numbered_frames(3)))
    assert {frame.shape for frame in video.frames(height=24)} == {(24, 32)}
    assert {frame.shape for frame in video.frames(height=96, colour=True)} == {(96, 128, 3)}


@pytest.mark.parametrize(
    ("fps", "expected_numbers"), [(50, [0, 2, 4, 6, 8]), (10, [0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 4])]
)
@pytest.mark.parametrize("file_name", ["a.mp4", "a.mkv", "a.avi"])
def test_frames_are_resampled_to_the_requested_fps(tmp_path, file_name, fps, expected_numbers):
    video = Video(write_video(tmp_path / file_name, make_numbered_frames(10), fps=fps))
    frame_numbers = decode_frame_numbers(video.frames(fps=25))
    assert frame_numbers[: len(expected_numbers)] == expected_numbers
    assert len(frame_numbers) == 250 // fps


def test_resampling_yields_at_least_two_frames(tmp_path):
    video = Video(write_video(tmp_path / "a.mp4", make_numbered_frames(3), fps=120))
    assert decode_frame_numbers(video.frames(fps=25)) == [0, 2]


def test_variable_frame_rate_is_used_unless_source_fps_overrides_it(tmp_path):
    times = [0, 0.04, 0.08, 0.28, 0.29, 0.32, 0.36]
    path = write_video(tmp_path / "a.mp4", make_numbered_frames(7), times=times)
    assert decode_frame_numbers(Video(path).frames(fps=25))[:10] == [0, 1, 2, 2, 2, 3, 3, 3, 5, 6]
    assert decode_frame_numbers(Video(path, source_fps=25).frames(fps=25)) == list(range(7))


def test_timestamp_discontinuity_is_not_filled_with_frames(tmp_path):
    times = [0, 0.04, 0.08, 36000, 36000.04]
    video = Video(write_video(tmp_path / "a.mkv", make_numbered_frames(5), times=times))
    assert decode_frame_numbers(video.frames(fps=25)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("rotation_degrees", [90, 180, 270])
@pytest.mark.parametrize("is_flipped", [False, True])
def test_display_matrix_is_applied(tmp_path, rotation_degrees, is_flipped):
    expected_image = np.zeros((64, 48), np.uint8)
    expected_image[:16, :16] = 255
    stored_frame = np.rot90(
        expected_image[:, ::-1] if is_flipped else expected_image, -rotation_degrees // 90
    )
    path = write_video(
        tmp_path / "a.mov",
        [stored_frame] * 2,
        configure=lambda stream: stream.set_display_rotation(rotation_degrees, hflip=is_flipped),
    )
    frame = next(Video(path).frames(height=32))
    assert np.abs(frame.astype(int) - expected_image[::2, ::2]).mean() < 3


def test_sample_aspect_ratio_is_applied(tmp_path):
    configure = make_codec_configurer(sample_aspect_ratio=Fraction(3, 2))
    video = Video(write_video(tmp_path / "a.mp4", make_numbered_frames(2), configure=configure))
    assert next(video.frames()).shape == (48, 96)


@pytest.mark.parametrize("transfer_function", ["hlg", "pq"])
def test_hdr_is_tone_mapped_to_sdr(tmp_path, transfer_function):
    expected_levels = [20, 60, 120, 200]
    frames = [np.full((64, 64), level, np.uint8) for level in expected_levels]
    video = Video(write_hdr_video(tmp_path / "a.mov", frames, transfer_function))
    assert [frame.mean() for frame in video.frames()] == pytest.approx(expected_levels, abs=5)


@pytest.mark.parametrize("fps", [None, 25])
def test_single_frame_video_is_rejected(tmp_path, fps):
    with pytest.raises(VideoError, match=r"a\.mpg: has only one frame"):
        list(Video(write_video(tmp_path / "a.mpg", make_noise_frames(1))).frames(fps=fps))


@pytest.mark.parametrize("fps", [None, 25])
def test_single_frame_is_read_if_min_frame_count_is_one(tmp_path, fps):
    path = write_video(tmp_path / "a.mp4", make_numbered_frames(6)[5:])
    assert decode_frame_numbers(Video(path, min_frame_count=1).frames(fps=fps)) == [5]


@pytest.mark.parametrize(
    ("file_name", "expected_frame_count"), [("bare_stream.h264", 70), ("ycgco.mp4", 5)]
)
def test_real_unusual_video_is_read(real_data_directory, file_name, expected_frame_count):
    video = Video(real_data_directory / "faults" / file_name)
    assert len(list(video.frames(fps=25, colour=True, trim=True))) == expected_frame_count
