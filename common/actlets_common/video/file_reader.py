"""Decoding a video file with FFmpeg, with detection of truncation and corruption."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import BinaryIO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from .conversion import convert_frame, scale_and_pad_image
from .options import SPARSE_FRAME_INTERVAL, DecodeOptions, VideoError
from .timestamps import (
    DEFAULT_FPS,
    MAX_GAP_SECONDS,
    REORDER_DEPTH,
    TimedFrame,
    normalize_timestamps,
)
from .tone_mapping import build_tone_map

MAX_PIXEL_COUNT = 8192 * 8192
# FFmpeg selects a demuxer by content. Playlist formats are excluded: they open other files.
_ALLOWED_DEMUXERS = (
    "asf,avi,dhav,dv,flv,gif,ivf,matroska,mov,mpeg,mpegts,mxf,nut,ogg,rm,wtv,yuv4mpegpipe,"
    # Elementary streams. A Motion JPEG stream is probed as any of the last three.
    "av1,dirac,dnxhd,h263,h264,hevc,m4v,mpegvideo,obu,vc1,vvc,jpeg_pipe,mjpeg,mpjpeg"
)
# Resampling repeats frames, so below this mean rate the cost is disproportionate to the file size.
_MIN_MEAN_FPS = 1
# A narrower video is probed for wider frames, which would otherwise shrink to fit its width.
_MAX_PROBED_ASPECT_RATIO = 1.2
_PROBED_DURATION_FRACTIONS = (0.5, 1.0)
_DURATION_TOLERANCE_FRAMES = 2.5
# Up to this frame area, decoding is too small a part of the total time to justify skipping.
_SKIP_THRESHOLD_PIXELS = 640 * 480


@dataclass
class _DecodeStatistics:
    decoded_frame_count: int = 0
    corrupt_frame_count: int = 0
    is_last_packet_corrupt: bool = False
    # The latest sample aspect ratio in the bitstream for each (width, height). Frames lack it.
    sample_aspect_ratios: dict[tuple[int, int], float] = field(default_factory=dict)


def read_file(
    options: DecodeOptions, opener: Callable[[], BinaryIO] | None
) -> Iterator[TimedFrame]:
    """Yield the frames of `options.path`, or of the stream that `opener` returns."""
    if not opener and not options.path.is_file():
        raise options.create_error("no such file")
    if not opener and options.path.stat().st_size == 0:
        raise options.create_error("the file is empty")
    with _open_stream(options, opener) as stream:
        is_rate_validated = not options.fps or bool(options.source_fps)
        for index, frame in enumerate(_read_stream(stream, options, opener)):
            if not is_rate_validated and not _is_rate_sufficient(index, frame.time_seconds):
                is_rate_validated = True
                _validate_mean_rate(options, opener)
            yield frame


@contextmanager
def _open_stream(
    options: DecodeOptions, opener: Callable[[], BinaryIO] | None
) -> Iterator[av.VideoStream]:
    """Open the main video stream, and convert FFmpeg's errors within the block to VideoError."""
    try:
        container = av.open(
            opener() if opener else f"file:{options.path}",
            options={"format_whitelist": _ALLOWED_DEMUXERS, "protocol_whitelist": "file"},
        )
    except (PermissionError, av.error.PermissionError) as error:
        raise options.create_error(f"cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        raise options.create_error("not a video in a supported format, or truncated") from error
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise options.create_error("contains no video stream with a supported codec")
        try:
            yield stream
        except av.FFmpegError as error:
            raise options.create_error(f"cannot be decoded ({error.strerror})") from error


def _is_rate_sufficient(frame_count: int, duration_seconds: float) -> bool:
    return duration_seconds <= MAX_GAP_SECONDS + frame_count / _MIN_MEAN_FPS


def _validate_mean_rate(options: DecodeOptions, opener: Callable[[], BinaryIO] | None) -> None:
    """Raise VideoError if the whole file has too few frames for its duration. It only demuxes."""
    with _open_stream(options, opener) as stream:
        assert isinstance(stream.container, av.container.InputContainer)
        packets = stream.container.demux(stream)
        timestamps = [packet.pts or packet.dts or 0 for packet in packets if packet.size]
        intervals = np.diff(np.sort(timestamps)) * float(stream.time_base or 0)
        is_valid = (intervals > 0) & (intervals <= MAX_GAP_SECONDS)
        duration_seconds = float(np.where(is_valid, intervals, _get_nominal_period(stream)).sum())
    if not _is_rate_sufficient(len(timestamps), duration_seconds):
        raise options.create_error(
            f"has {len(timestamps):,} frames in {duration_seconds:,.0f} s, but a video of over "
            f"{MAX_GAP_SECONDS:g} s must average at least {_MIN_MEAN_FPS} frame per second"
        )


def _probe_frame_sizes(
    options: DecodeOptions, opener: Callable[[], BinaryIO] | None
) -> list[tuple[int, int]]:
    """Return the (width, height) of key frames at the probed positions that are seekable."""
    frame_sizes = []
    with suppress(VideoError), _open_stream(options, opener) as stream:
        container = stream.container
        assert isinstance(container, av.container.InputContainer)
        stream.codec_context.thread_count = 1
        period_ticks = av.time_base * _get_nominal_period(stream)
        for duration_fraction in _PROBED_DURATION_FRACTIONS:
            # Some demuxers seek to the next key frame, so the target precedes the last frame.
            seek_offset = duration_fraction * (container.duration or 0) - period_ticks
            container.seek((container.start_time or 0) + max(0, int(seek_offset)))
            packets = (packet for packet in container.demux(stream) if packet.is_keyframe)
            for packet in islice(packets, 1):
                frames = stream.decode(packet) or stream.decode(None)
                frame_sizes += [(frame.width, frame.height) for frame in frames]
    return frame_sizes


def _get_nominal_period(stream: av.VideoStream) -> float:
    """Return the interval between frames in seconds according to the header."""
    nominal_fps = float(stream.guessed_rate or stream.average_rate or DEFAULT_FPS)
    return 1 / nominal_fps if nominal_fps * MAX_GAP_SECONDS >= 1 else 1 / DEFAULT_FPS


def _read_stream(
    stream: av.VideoStream, options: DecodeOptions, opener: Callable[[], BinaryIO] | None
) -> Iterator[TimedFrame]:
    codec = stream.codec_context
    if codec.width * codec.height > MAX_PIXEL_COUNT:
        raise options.create_error(
            f"the frame size {codec.width}x{codec.height} is over the limit of 8192x8192"
        )
    period_seconds = _get_nominal_period(stream)
    assert isinstance(stream.container, av.container.InputContainer)
    codec.thread_count = 1
    packets = stream.container.demux(stream)
    converter, statistics = None, _DecodeStatistics()
    if options.sparse:
        for frame in _decode_packets(stream, _sample_packets(packets), statistics):
            converter = converter or _create_converter(stream, frame, options, statistics, opener)
            yield TimedFrame(0, period_seconds, partial(converter, frame))
        return
    if options.fps and not options.source_fps:
        packets = _skip_unused_frames(stream, packets, options.fps, period_seconds)
    start_seconds = float((stream.start_time or 0) * (stream.time_base or 0))
    decoded_seconds = 0.0
    frames = _decode_packets(stream, packets, statistics)
    for index, (time_seconds, frame) in enumerate(normalize_timestamps(frames, period_seconds)):
        converter = converter or _create_converter(stream, frame, options, statistics, opener)
        duration_seconds = max(
            period_seconds, float((frame.duration or 0) * (stream.time_base or 0))
        )
        decoded_seconds = max(
            decoded_seconds,
            time_seconds + duration_seconds,
            (frame.time or 0) - start_seconds + duration_seconds,
        )
        load_image = partial(converter, frame)
        if options.source_fps:
            yield TimedFrame(index / options.source_fps, 1 / options.source_fps, load_image)
        else:
            yield TimedFrame(time_seconds, min(duration_seconds, MAX_GAP_SECONDS), load_image)
    _validate_integrity(stream, options, statistics, decoded_seconds, period_seconds)


def _validate_integrity(
    stream: av.VideoStream,
    options: DecodeOptions,
    statistics: _DecodeStatistics,
    decoded_seconds: float,
    period_seconds: float,
) -> None:
    """Raise VideoError for major data loss, and add a warning for minor loss."""
    format_name, declared_seconds = stream.container.format.name, _get_declared_duration(stream)
    # These formats declare no duration, so an incomplete last frame is the only evidence.
    if statistics.is_last_packet_corrupt and format_name in ("mpeg", "mpegvideo"):
        raise options.create_error(f"the file is truncated or corrupt at {decoded_seconds:.2f} s")
    if statistics.corrupt_frame_count > statistics.decoded_frame_count / 2:
        raise options.create_error(
            f"too many frames cannot be decoded ({statistics.corrupt_frame_count} corrupt, "
            f"{statistics.decoded_frame_count} decoded)"
        )
    missing_seconds = declared_seconds - decoded_seconds
    if (
        statistics.decoded_frame_count
        and missing_seconds > _DURATION_TOLERANCE_FRAMES * period_seconds
    ):
        mismatch_message = (
            f"the header declares {declared_seconds:.2f} s, "
            f"but the stream contains {decoded_seconds:.2f} s"
        )
        # The Matroska demuxer drops an incomplete packet silently, but its duration is reliable.
        is_truncated = statistics.is_last_packet_corrupt or "matroska" in format_name
        if is_truncated and decoded_seconds < 0.9 * declared_seconds:
            raise options.create_error(f"the file is truncated: {mismatch_message}")
        options.add_warning(mismatch_message)
    if statistics.corrupt_frame_count or statistics.is_last_packet_corrupt:
        options.add_warning(f"{max(statistics.corrupt_frame_count, 1)} frame(s) are corrupt")


def _create_converter(
    stream: av.VideoStream,
    first_frame: av.VideoFrame,
    options: DecodeOptions,
    statistics: _DecodeStatistics,
    opener: Callable[[], BinaryIO] | None,
) -> Callable[[av.VideoFrame], np.ndarray]:
    """Create a function that scales, tone-maps and orients the frames of `stream`."""
    is_transposed, x_step, y_step = _get_orientation(first_frame)
    axis_order = -1 if is_transposed else 1
    stored_size = (first_frame.width * float(stream.sample_aspect_ratio or 1), first_frame.height)
    display_width, display_height = stored_size[::axis_order]
    width_factor = 1.0
    if display_width < _MAX_PROBED_ASPECT_RATIO * display_height:
        for frame_width, frame_height in _probe_frame_sizes(options, opener):
            relative_aspect_ratio = (
                frame_width * first_frame.height / (frame_height * first_frame.width)
            )
            width_factor = max(width_factor, relative_aspect_ratio**axis_order)
    display_size = (display_width * width_factor, display_height)
    width, height = options.compute_output_size(display_size)[::axis_order]
    reformatter, tone_map = VideoReformatter(), build_tone_map(first_frame.color_trc)

    def get_aspect_ratio(frame: av.VideoFrame) -> float:
        sample_aspect_ratio = statistics.sample_aspect_ratios.get((frame.width, frame.height), 1)
        return frame.width / frame.height * sample_aspect_ratio

    def scale_frame(frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
        try:
            return convert_frame(
                frame, reformatter, width=width, height=height, colour=options.colour
            )
        except (av.FFmpegError, OSError) as error:
            raise options.create_error(
                f"frames in the format {frame.format.name} cannot be converted ({error.strerror})"
            ) from error

    output_aspect_ratio = get_aspect_ratio(first_frame) * width_factor**axis_order

    def convert_to_display_image(frame: av.VideoFrame) -> np.ndarray:
        relative_aspect_ratio = get_aspect_ratio(frame) / output_aspect_ratio
        image = scale_and_pad_image(
            partial(scale_frame, frame), width, height, relative_aspect_ratio
        )
        if tone_map is not None:
            image = tone_map[image]
        return (image.swapaxes(0, 1) if is_transposed else image)[::y_step, ::x_step].copy()

    return convert_to_display_image


def _decode_packets(
    stream: av.VideoStream, packets: Iterator[av.Packet], statistics: _DecodeStatistics
) -> Iterator[av.VideoFrame]:
    """Decode `packets` and update `statistics`. The final, empty packet flushes the decoder."""
    for packet in packets:
        if packet.size:
            statistics.is_last_packet_corrupt = packet.is_corrupt
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            statistics.corrupt_frame_count += 1
            continue
        codec = stream.codec_context
        statistics.sample_aspect_ratios[codec.width, codec.height] = float(
            codec.sample_aspect_ratio or 1
        )
        corrupt_frame_count = sum(frame.is_corrupt for frame in frames)
        statistics.decoded_frame_count += len(frames)
        statistics.corrupt_frame_count += corrupt_frame_count
        statistics.is_last_packet_corrupt |= corrupt_frame_count > 0
        yield from frames


def _sample_packets(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Yield the first packets, to cover a fade-in, then key frames, which decode independently."""
    previous_index = 0
    for index, packet in enumerate(packets):
        is_selected = packet.is_keyframe and index >= previous_index + SPARSE_FRAME_INTERVAL
        if index < SPARSE_FRAME_INTERVAL or is_selected or not packet.size:
            previous_index = index
            yield packet


def _skip_unused_frames(
    stream: av.VideoStream, packets: Iterator[av.Packet], fps: float, period_seconds: float
) -> Iterator[av.Packet]:
    """Configure the decoder, per packet, to skip non-reference frames that resampling drops.

    Only H.264 flags them exactly, and only a constant frame rate predicts which are dropped.
    """
    codec, time_base = stream.codec_context, float(stream.time_base or 0)
    can_skip = (
        codec.name == "h264"
        and codec.width * codec.height > _SKIP_THRESHOLD_PIXELS
        and stream.container.format.name.startswith(("mov", "matroska"))
        and abs(float(stream.average_rate or 0) * period_seconds - 1) < 0.01
    )
    # The first and last frames determine the time range, so they are always decoded.
    end_seconds = _get_declared_duration(stream) - REORDER_DEPTH * period_seconds
    for packet in packets:
        if can_skip:
            time_seconds = ((packet.pts or 0) - (stream.start_time or 0)) * time_base
            offset_seconds = abs(time_seconds - round(time_seconds * fps) / fps)
            is_unused = offset_seconds > period_seconds / 2 + 2e-3
            codec.skip_frame = (
                "NONREF" if is_unused and 0 < time_seconds < end_seconds else "DEFAULT"
            )
        yield packet


def _get_orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """Return the display matrix as (is_transposed, x_step, y_step). A step of -1 flips the axis."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    (xx, xy), (yx, yy) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    is_transposed = abs(xy) > abs(xx)
    x_scale, y_scale = (yx, xy) if is_transposed else (xx, yy)
    return is_transposed, -1 if x_scale < 0 else 1, -1 if y_scale < 0 else 1


def _get_declared_duration(stream: av.VideoStream) -> float:
    """Return the video stream's duration in seconds according to the header, or 0 if unknown."""
    time_base = float(stream.time_base or 0)
    if stream.container.format.name == "avi":
        return stream.frames * time_base
    if stream.container.format.name == "asf" and stream.container.streams.audio:
        return 0.0  # ASF declares only the duration of the longest stream.
    if stream.duration:
        return stream.duration * time_base
    # Matroska stores the end time in a tag.
    match = re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", ""))
    if not match:
        return 0.0
    hours, minutes, seconds = map(float, match.groups())
    return hours * 3600 + minutes * 60 + seconds - (stream.start_time or 0) * time_base
