"""Writers for one clip in many containers, codecs and geometries. Frames are (H, W) uint8."""

from fractions import Fraction

import av
import cv2
import numpy as np

from tests.support.videos import write_video

_HEVC_OPTIONS = {"x265-params": "log-level=none:pools=none:frame-threads=1", "preset": "ultrafast"}


def resize_frames(frames, width, height):
    """Scale `frames` to `width` x `height` pixels."""
    return [cv2.resize(frame, (width, height), interpolation=cv2.INTER_CUBIC) for frame in frames]


def add_black_bars(frames, top=0, side=0):
    """Pad `frames` with `top` black rows above and below, and `side` columns left and right."""
    return [np.pad(frame, [(top, top), (side, side)]) for frame in frames]


def make_codec_configurer(**attributes):
    """Return a `configure` callback for `write_video` that sets codec context `attributes`."""

    def configure_codec(stream):
        for name, value in attributes.items():
            setattr(stream.codec_context, name, value)

    return configure_codec


def write_hdr_video(path, frames, transfer_function):
    """Write 10-bit HEVC with the "pq" or "hlg" transfer function and BT.2408's reference white."""
    luminance = (np.array(frames) / 255) ** 2.4
    if transfer_function == "pq":
        power = (luminance * 0.0203) ** (2610 / 16384)
        signal = ((3424 + 77216 * power) / (4096 + 76544 * power)) ** (2523 / 32)
    else:
        scene_light = 0.265 * luminance ** (1 / 1.2)
        logarithm = np.log(np.maximum(12 * scene_light - 0.28466892, 1e-9))
        upper_segment = 0.17883277 * logarithm + 0.55991073
        signal = np.where(scene_light <= 1 / 12, np.sqrt(3 * scene_light), upper_segment)
    configure = make_codec_configurer(
        color_trc={"pq": 16, "hlg": 18}[transfer_function],
        color_primaries=9,
        options=dict(_HEVC_OPTIONS),
    )
    images = list(np.rint(255 * signal).astype(np.uint8))
    return write_video(path, images, codec="libx265", pix_fmt="yuv420p10le", configure=configure)


def write_frame_directory(directory, frames):
    """Write `frames` as JPEG files, with an unrelated text file among them."""
    directory.mkdir(parents=True)
    for index, frame in enumerate(frames):
        cv2.imencode(".jpg", frame)[1].tofile(directory / f"Frame {index + 1}.JPG")
    (directory / "notes.txt").write_text("not a frame")
    return directory


def write_truncated_video(path, frames):
    """Write a video that ends in the middle of its last packet."""
    with av.open(f"file:{write_video(path, frames)}") as container:
        last_packet_bytes = [packet.size for packet in container.demux() if packet.size][-1]
    index_chunk_bytes = 8 + 16 * len(frames) if path.suffix == ".avi" else 0
    path.write_bytes(path.read_bytes()[: -index_chunk_bytes - last_packet_bytes // 2])
    return path


def write_variants(directory, frames, large_height=720):
    """Write 25 fps `frames` of even width and height in every variant, and return the paths."""
    height, width = frames[0].shape
    return [
        write_video(directory / "plain.mp4", frames),
        write_video(directory / "Café à côté 1.MP4", frames),
        write_video(directory / "ten-bit.MOV", frames, pix_fmt="yuv420p10le"),
        write_video(directory / "vp9.webm", frames, codec="libvpx-vp9"),
        write_video(directory / "loop.gif", frames),
        write_video(
            directory / "60fps.mkv",
            [frames[index * 5 // 12] for index in range(len(frames) * 12 // 5)],
            fps=60,
        ),
        _write_phone_video(directory / "phone.mov", frames),
        _write_phone_video(directory / "portrait.mov", _crop_to_portrait(frames)),
        write_hdr_video(directory / "hlg.mov", frames, "hlg"),
        write_hdr_video(directory / "pq.mp4", frames, "pq"),
        _write_anamorphic_video(directory / "anamorphic.mp4", frames),
        write_video(directory / "letterbox.mp4", add_black_bars(frames, top=height // 6)),
        write_video(
            directory / "portrait letterbox.mp4", add_black_bars(frames, top=height * 2 // 3)
        ),
        write_video(directory / "pillarbox.mp4", add_black_bars(frames, side=width // 6)),
        _write_upscaled_video(directory / "large.mp4", frames, large_height),
        write_frame_directory(directory / "frames", frames),
        write_truncated_video(directory / "truncated.mp4", frames),
        write_truncated_video(directory / "truncated.avi", frames),
    ]


def _write_phone_video(path, frames):
    """Write a video with a 90 degree display rotation and a variable frame rate."""
    intervals = np.random.default_rng(0).choice([1, 1, 1, 2], len(frames))
    indices = [index for index in np.cumsum(intervals) - intervals[0] if index < len(frames)]
    return write_video(
        path,
        [np.rot90(frames[index], -1) for index in indices],
        fps=30,
        times=[index / 25 for index in indices],
        configure=lambda stream: stream.set_display_rotation(90),
    )


def _crop_to_portrait(frames):
    height, width = frames[0].shape
    margin = (width - height * 3 // 4) // 4 * 2
    return [frame[:, margin:-margin] for frame in frames]


def _write_anamorphic_video(path, frames):
    height, width = frames[0].shape
    stored_width = width // 4 * 2
    configure = make_codec_configurer(sample_aspect_ratio=Fraction(width, stored_width))
    return write_video(path, resize_frames(frames, stored_width, height), configure=configure)


def _write_upscaled_video(path, frames, height):
    width = height * frames[0].shape[1] // len(frames[0]) // 2 * 2
    configure = make_codec_configurer(options={"preset": "ultrafast"}, bit_rate=8_000_000)
    return write_video(path, resize_frames(frames, width, height), configure=configure)
