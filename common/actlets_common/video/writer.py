"""Deterministic H.264 encoding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

type FrameWriter = Callable[[np.ndarray], None]

# FFmpeg's enum values. Its RGB conversion uses the BT.601 matrix; sRGB has BT.709's primaries.
_BT601_MATRIX = 6
_BT709 = 1
# Finer searches double x264's encoding time and barely improve footage without scene cuts.
_SEARCH_PARAMETERS = "subme=1:partitions=i8x8,i4x4:b-adapt=0:scenecut=0:weightp=0"
# Without this, x264's output depends on the CPU and, with AVX-512, on uninitialized memory.
_DETERMINISM_PARAMETERS = "cpu-independent=1"


@contextmanager
def open_video_writer(path: Path, fps: float, crf: int) -> Iterator[FrameWriter]:
    """Open an MP4 file that browsers can play, and yield a function that appends one frame.

    Frames are uint8 arrays of shape (H, W, 3) for RGB or (H, W, 4) for RGBA, with even H and W.
    `crf` is x264's constant rate factor, from 0 (lossless) to 51.
    """
    with av.open(f"file:{path}", "w", "mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream(
            "libx264",
            Fraction(fps).limit_denominator(1001),
            {
                "preset": "veryfast",
                "x264-params": f"{_SEARCH_PARAMETERS}:{_DETERMINISM_PARAMETERS}",
                "crf": str(crf),
            },
        )
        assert isinstance(stream, av.VideoStream)
        codec, reformatter = stream.codec_context, VideoReformatter()
        codec.thread_count = 1  # The encoded bytes depend on the thread count.
        codec.colorspace, codec.color_primaries, codec.color_trc = _BT601_MATRIX, _BT709, _BT709

        def write_frame(pixels: np.ndarray) -> None:
            if not codec.is_open:
                codec.height, codec.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            container.mux(stream.encode(reformatter.reformat(frame, format="yuv420p", threads=1)))

        yield write_frame
        container.mux(stream.encode())
