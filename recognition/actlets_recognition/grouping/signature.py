"""The per-clip signature from which copies and scenes are identified."""

from collections.abc import Mapping

import cv2
import numpy as np

from ..features.channels import Arrays, Channel, Clip

THUMBNAIL_SIZE = 32
_DECODE_HEIGHT, _FPS = 96, 25
_HISTOGRAM_WIDTH, _HISTOGRAM_HEIGHT = 64, 48
_HISTOGRAM_FRAME_STRIDE = 5
# Bin edges in OpenCV's 8-bit Lab. Most pixels are nearly grey, so chroma bins are finest there.
_LIGHTNESS_EDGES = np.linspace(0, 256, 7)[1:-1]
_CHROMA_EDGES = 128 + np.array([-30, -21, -15.5, -11.5, -6.5, -2.5, 2.5, 6.5, 11.5, 15.5, 21, 30])
_LIGHTNESS_BINS = np.digitize(np.arange(256), _LIGHTNESS_EDGES)
_CHROMA_BINS = np.digitize(np.arange(256), _CHROMA_EDGES)
_MIN_EDGE_GRADIENT = 5
# Axes: upper or lower half; flat, horizontal edge or vertical edge; L; a; b.
_HISTOGRAM_SHAPE = (2, 3, len(_LIGHTNESS_EDGES) + 1, len(_CHROMA_EDGES) + 1, len(_CHROMA_EDGES) + 1)
_BIN_COUNT = int(np.prod(_HISTOGRAM_SHAPE))


class SignatureChannel(Channel):
    """Extracted and cached with the feature channels, but never part of a kernel."""

    name = "signature"

    def settings(self) -> Mapping[str, object]:
        return {"revision": 1}

    def extract(self, clip: Clip) -> Arrays:
        """Compute grey (frames, 32, 32) `thumbnails` at 25 fps, and a (bins,) `histogram`.

        The histogram counts pixels by colour and edge orientation. It is invariant to mirroring,
        and its square root is stored, so that a dot product is the Bhattacharyya coefficient.
        """
        thumbnails = []
        pixel_counts = np.zeros(_BIN_COUNT)
        for index, frame in enumerate(clip.frames(height=_DECODE_HEIGHT, fps=_FPS, colour=True)):
            grey_frame = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
            thumbnails.append(_resize_image(grey_frame, THUMBNAIL_SIZE, THUMBNAIL_SIZE))
            if index % _HISTOGRAM_FRAME_STRIDE == 0:
                pixel_counts += _count_pixels(frame)
        histogram = np.sqrt(pixel_counts / pixel_counts.sum()).astype(np.float16)
        return {"thumbnails": np.stack(thumbnails), "histogram": histogram}


def _count_pixels(frame: np.ndarray) -> np.ndarray:
    image = _resize_image(frame, _HISTOGRAM_WIDTH, _HISTOGRAM_HEIGHT)
    lightness, a, b = np.moveaxis(
        np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2LAB), np.uint8), 2, 0
    )
    gradient_y, gradient_x = np.abs(np.gradient(lightness.astype(np.float32)))
    is_edge = np.hypot(gradient_x, gradient_y) >= _MIN_EDGE_GRADIENT
    indices = (
        np.arange(_HISTOGRAM_HEIGHT)[:, None] * 2 // _HISTOGRAM_HEIGHT,
        is_edge * (1 + (gradient_x > gradient_y)),
        _LIGHTNESS_BINS[lightness],
        _CHROMA_BINS[a],
        _CHROMA_BINS[b],
    )
    flat_indices = np.ravel_multi_index(indices, _HISTOGRAM_SHAPE)
    return np.bincount(flat_indices.ravel(), minlength=_BIN_COUNT)


def _resize_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
