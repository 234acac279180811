"""Small synthetic videos."""

from fractions import Fraction

import av
import numpy as np

_DEFAULT_CODECS = {".avi": "mpeg4", ".mpg": "mpeg1video", ".webm": "libvpx", ".gif": "gif"}
_LEVELS_PER_FRAME = 8


def write_video(path, frames, *, fps=25, times=None, codec=None, pix_fmt=None, configure=None):
    """Encode (H, W) uint8 frames at `fps`, or at the timestamps `times` in seconds.

    `configure(stream)` is called before the first frame is encoded.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    suffix = path.suffix.lower()
    options = {"movflags": "faststart"} if suffix == ".mp4" else {}
    with av.open(f"file:{path}", "w", options=options) as container:
        stream = container.add_stream(codec or _DEFAULT_CODECS.get(suffix, "libx264"), rate=fps)
        codec_context = stream.codec_context
        codec_context.height, codec_context.width = frames[0].shape
        codec_context.pix_fmt = pix_fmt or ("gray" if suffix == ".gif" else "yuv420p")
        codec_context.bit_rate = 2_000_000
        codec_context.thread_count = 1
        if codec_context.name == "libx264":  # Its default output is not deterministic.
            codec_context.options = {"x264-params": "cpu-independent=1"}
        if times is not None:
            codec_context.time_base = Fraction(1, 1000)
        if configure:
            configure(stream)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.dstack([image] * 3), format="rgb24")
            frame.pts = index if times is None else round(times[index] * 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def make_numbered_frames(frame_count, shape=(48, 64)):
    """Create uniform frames whose brightness encodes their index."""
    return [np.full(shape, _LEVELS_PER_FRAME * index, np.uint8) for index in range(frame_count)]


def decode_frame_numbers(frames):
    """Recover the indices that `make_numbered_frames` encoded."""
    return [round(frame.mean() / _LEVELS_PER_FRAME) for frame in frames]


def make_noise_frames(frame_count, shape=(48, 64), seed=0):
    """Create frames of independent uniform noise."""
    return list(np.random.default_rng(seed).integers(0, 256, (frame_count, *shape), np.uint8))


def make_oscillating_square(direction, seed, count=30, shape=(48, 64)):
    """Create frames of a bright square that oscillates along `direction` (x, y) on static noise."""
    rng = np.random.default_rng(seed)
    background = rng.integers(40, 70, shape, np.uint8)
    centre = np.array(shape[::-1]) / 2 + rng.uniform(-3, 3, 2)
    period_frames = rng.uniform(9, 12)
    frames = []
    for index in range(count):
        offset = 8 * np.sin(2 * np.pi * index / period_frames) * np.array(direction)
        x, y = np.round(centre + offset).astype(int)
        frames.append(background.copy())
        frames[-1][y - 6 : y + 6, x - 6 : x + 6] = 230
    return frames
