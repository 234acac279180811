import struct
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest

from actlets_common.video import file_reader
from actlets_common.video.source import Video, VideoError
from tests.support.video_variants import make_codec_configurer, write_truncated_video
from tests.support.videos import (
    decode_frame_numbers,
    make_noise_frames,
    make_numbered_frames,
    make_oscillating_square,
    write_video,
)


def test_overstated_duration_produces_a_warning(tmp_path):
    path = write_video(tmp_path / "a.avi", make_numbered_frames(20))
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"strh") + 40, 25)  # The header's frame count.
    path.write_bytes(content)
    video = Video(path)
    assert decode_frame_numbers(video.frames(fps=25)) == list(range(20))
    assert video.warnings == [f"{path}: the header declares 1.00 s, but the stream contains 0.80 s"]


@pytest.mark.parametrize("file_name", ["a.avi", "a.mkv", "a.mp4"])
def test_metadata_that_is_not_utf8_is_accepted(tmp_path, file_name):
    def add_titles(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "cafe_title"

    path = write_video(tmp_path / file_name, make_numbered_frames(4), configure=add_titles)
    content = path.read_bytes()
    assert b"cafe_title" in content
    path.write_bytes(content.replace(b"cafe_title", "café_title".encode("latin-1")))
    assert decode_frame_numbers(Video(path).frames()) == [0, 1, 2, 3]


@pytest.mark.parametrize("retained_fraction", [0.01, 0.3, 0.55, 0.8])
@pytest.mark.parametrize("file_name", ["a.mpg", "a.avi", "a.mp4", "a.webm"])
def test_truncated_file_is_rejected(tmp_path, file_name, retained_fraction):
    path = write_video(tmp_path / file_name, make_noise_frames(30))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * retained_fraction)])
    with pytest.raises(VideoError, match=file_name):
        list(Video(path).frames(fps=25))


@pytest.mark.parametrize("file_name", ["a.mp4", "a.avi"])
def test_truncated_last_packet_loses_at_most_one_frame(tmp_path, file_name):
    video = Video(write_truncated_video(tmp_path / file_name, make_noise_frames(20)))
    assert len(list(video.frames(fps=25))) >= 19
    assert video.warnings == [f"{video.path}: 1 frame(s) are corrupt"]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [(None, "no such file"), (b"", "the file is empty"), (b"<html>" * 99, "not a video")],
    ids=["missing", "empty", "html"],
)
def test_error_names_the_unreadable_file_and_the_cause(tmp_path, content, expected_message):
    if content is not None:
        (tmp_path / "a.avi").write_bytes(content)
    with pytest.raises(VideoError, match=rf"a\.avi: {expected_message}"):
        list(Video(tmp_path / "a.avi").frames())


@pytest.mark.parametrize(
    ("file_name", "playlist"),
    [
        ("list.avi", "ffconcat version 1.0\nfile other.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_playlist_is_rejected(tmp_path, file_name, playlist):
    write_video(tmp_path / "other.ts", make_noise_frames(25))
    (tmp_path / file_name).write_text(playlist)
    with pytest.raises(VideoError, match="not a video"):
        next(Video(tmp_path / file_name).frames())


@pytest.mark.parametrize("file_name", ["a.avi", "a.mp4", "a.mpg", "a.webm", "a.gif"])
def test_random_corruption_yields_frames_or_raises_video_error(tmp_path, file_name):
    path = write_video(tmp_path / file_name, make_numbered_frames(6))
    original_content, rng = np.fromfile(path, np.uint8), np.random.default_rng(0)
    trial_count, error_count = 60, 0
    for _ in range(trial_count):
        content = original_content.copy()
        content[rng.integers(min(len(content), 900), size=6)] = rng.integers(256, size=6)
        content.tofile(path)
        try:
            frames = list(islice(Video(path).frames(height=24, fps=25), 100))
        except VideoError:
            error_count += 1
        else:
            assert len({frame.shape for frame in frames}) == 1
    assert 0 < error_count < trial_count


@pytest.mark.parametrize(("file_name", "fps"), [("a.mp4", 30), ("a.mp4", 60), ("a.mkv", 50)])
def test_skipping_unused_frames_does_not_change_the_output(tmp_path, monkeypatch, file_name, fps):
    frames = make_oscillating_square((1, 1), seed=0, count=61)
    configure = make_codec_configurer(options={"x264-params": "bframes=3:b-adapt=0"})
    path = write_video(tmp_path / file_name, frames, fps=fps, configure=configure)
    decode_packets, decoded_frame_counts = file_reader._decode_packets, []

    def record_decoded_count(stream, packets, statistics):
        yield from decode_packets(stream, packets, statistics)
        decoded_frame_counts.append(statistics.decoded_frame_count)

    monkeypatch.setattr(file_reader, "_decode_packets", record_decoded_count)
    expected_frames = list(Video(path).frames(fps=15))
    monkeypatch.setattr(file_reader, "_SKIP_THRESHOLD_PIXELS", 0)
    video = Video(path)
    assert np.array_equal(list(video.frames(fps=15)), expected_frames)
    assert decoded_frame_counts[0] == 61
    assert decoded_frame_counts[1] < 48
    assert video.warnings == []


@pytest.mark.parametrize(
    ("file_name", "codec", "pix_fmt"),
    [
        ("a.h264", "libx264", None),
        ("a.hevc", "libx265", None),
        ("a.mjpeg", "mjpeg", "yuvj420p"),
        ("a.ivf", "libvpx", None),
        ("a.nut", "libx264", None),
    ],
)
def test_elementary_streams_and_rare_containers_are_read(tmp_path, file_name, codec, pix_fmt):
    path = write_video(tmp_path / file_name, make_numbered_frames(12), codec=codec, pix_fmt=pix_fmt)
    video = Video(path)
    assert decode_frame_numbers(video.frames(fps=25, trim=True)) == list(range(12))
    assert video.warnings == []


@pytest.mark.parametrize(("file_name", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265")])
def test_elementary_stream_has_its_declared_frame_rate(tmp_path, file_name, codec):
    path = write_video(tmp_path / file_name, make_numbered_frames(12), codec=codec, fps=50)
    assert decode_frame_numbers(Video(path).frames(fps=25)) == list(range(0, 12, 2))


@pytest.mark.parametrize("height", [None, 48])
@pytest.mark.parametrize(
    ("first_shape", "second_shape", "sample_aspect_ratio"),
    [
        ((96, 54), (96, 170), 1),
        ((96, 170), (96, 54), 1),
        ((96, 128), (192, 256), 1),
        ((96, 128), (96, 64), 2),
    ],
)
def test_aspect_ratio_is_preserved_when_the_frame_size_changes(
    tmp_path, first_shape, second_shape, sample_aspect_ratio, height
):
    content = b""
    for shape, segment_aspect_ratio in ((first_shape, 1), (second_shape, sample_aspect_ratio)):
        square_image = np.zeros(shape, np.uint8)
        square_image[8:56, 2 : 2 + 48 // segment_aspect_ratio] = 255
        configure = make_codec_configurer(sample_aspect_ratio=Fraction(segment_aspect_ratio))
        path = write_video(tmp_path / "a.ts", [square_image] * 8, configure=configure)
        content += path.read_bytes()
    path.write_bytes(content)
    frames = list(Video(path).frames(height=height))
    assert len(frames) == 16
    assert len({frame.shape for frame in frames}) == 1
    for frame in frames:
        rows, columns = np.nonzero(frame > 127)
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=1)


@pytest.mark.parametrize("colour", [False, True])
def test_ycgco_is_converted_to_rgb(tmp_path, colour):
    red, green, blue = 200, 100, 40
    luma, chroma_green, chroma_orange = 110, 128 - 10, 128 + 80
    planes = np.full((48, 64, 3), [luma, chroma_green, chroma_orange], np.uint8).transpose(2, 0, 1)
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, width=64, height=48, pix_fmt="yuv444p")
        stream.codec_context.colorspace, stream.codec_context.color_range = 8, 2
        for _ in range(2):
            frame = av.VideoFrame.from_ndarray(planes.copy(), format="yuv444p")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    frame = next(Video(tmp_path / "a.mp4").frames(colour=colour))
    expected_mean = [red, green, blue] if colour else 0.299 * red + 0.587 * green + 0.114 * blue
    assert frame.mean((0, 1)) == pytest.approx(expected_mean, abs=2)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("matrix", range(8, 15))
def test_every_colour_matrix_is_read(tmp_path, matrix, colour):
    configure = make_codec_configurer(colorspace=matrix)
    path = write_video(tmp_path / "a.mp4", make_numbered_frames(6), configure=configure)
    assert decode_frame_numbers(Video(path).frames(colour=colour)) == list(range(6))


def test_conversion_error_names_the_file(tmp_path, monkeypatch):
    def raise_error(*arguments, **options):
        raise OSError(95, "Operation not supported")

    monkeypatch.setattr(file_reader, "convert_frame", raise_error)
    path = write_video(tmp_path / "a.mp4", make_numbered_frames(2))
    with pytest.raises(VideoError, match=r"a\.mp4: .*yuv420p.*Operation not supported"):
        next(Video(path).frames())


@pytest.mark.parametrize(("frame_count", "interval_seconds"), [(30, 59), (300, 5), (30, 20)])
@pytest.mark.parametrize("file_name", ["a.mp4", "a.mkv"])
def test_very_low_frame_rate_is_rejected_early(tmp_path, file_name, frame_count, interval_seconds):
    times = [index * interval_seconds for index in range(frame_count)]
    video = Video(write_video(tmp_path / file_name, make_noise_frames(frame_count), times=times))
    with pytest.raises(VideoError, match=f"{file_name}: .*at least 1 frame per second"):
        list(islice(video.frames(fps=25), 100 * 25))
    assert len(list(video.frames())) == frame_count


def test_long_timestamp_gaps_are_preserved_if_the_mean_frame_rate_is_sufficient(tmp_path):
    times = [0, 50, 100, *(150 + index / 25 for index in range(200))]
    path = write_video(tmp_path / "a.mkv", make_noise_frames(len(times)), times=times)
    assert len(list(Video(path).frames(fps=1))) == 158


@pytest.mark.parametrize("file_name", ["a.ts", "a.mkv", "a.mp4"])
def test_scale_is_preserved_when_the_orientation_changes_from_portrait_to_landscape(
    tmp_path, file_name
):
    segments = [
        write_video(tmp_path / "a.h264", [np.full((96, width), 200, np.uint8)] * 8).read_bytes()
        for width in (54, 170)
    ]
    (tmp_path / "a.h264").write_bytes(b"".join(segments))
    with (
        av.open(tmp_path / "a.h264") as input_container,
        av.open(tmp_path / file_name, "w") as output_container,
    ):
        stream = output_container.add_stream_from_template(input_container.streams.video[0])
        for index, packet in enumerate(packet for packet in input_container.demux() if packet.size):
            packet.stream, packet.time_base = stream, Fraction(1, 25)
            packet.pts, packet.dts, packet.duration = index, index, 1
            output_container.mux(packet)
    frames = list(Video(tmp_path / file_name).frames())
    assert [np.count_nonzero(frames[index] > 100) for index in (0, -1)] == [96 * 54, 96 * 170]
