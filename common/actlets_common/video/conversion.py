"""Conversion of decoded frames to arrays."""

import math
from collections.abc import Callable

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

# FFmpeg's enum values for colour matrices. Its scaler rejects those that are not supported.
_SUPPORTED_MATRICES = frozenset({0, 1, 2, 4, 5, 6, 7, 9})
_YCGCO_MATRICES = frozenset({8, 16, 17})
_BT2020_MATRIX = 9
_YCGCO_TO_RGB = np.array([[1, 1, 1], [-1, 1, -1], [1, 0, -1]], np.float32)
_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# Coded sizes are rounded, so aspect ratios within this relative difference count as equal.
_ASPECT_RATIO_TOLERANCE = 0.02


def convert_frame(
    frame: av.VideoFrame, reformatter: VideoReformatter, *, width: int, height: int, colour: bool
) -> np.ndarray:
    """Scale `frame` to a full-range uint8 array: (height, width, 3) RGB, or (height, width) grey.

    Reuse one `reformatter` for all frames of a stream: it caches the scaler's context.
    """
    if frame.colorspace not in _SUPPORTED_MATRICES:
        if frame.colorspace in _YCGCO_MATRICES:
            rgb_image = _convert_ycgco_frame(frame, reformatter, width, height)
            return np.rint(rgb_image if colour else rgb_image @ _LUMA_WEIGHTS).astype(np.uint8)
        # The remaining matrices are for wide gamuts, so this is the nearest supported one.
        frame.colorspace = _BT2020_MATRIX
    return _reformat_frame(frame, reformatter, width, height, "rgb24" if colour else "gray")


def scale_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Scale an (H, W) or (H, W, 3) uint8 `image` with the same filter as `convert_frame`."""
    pixel_format = "rgb24" if image.ndim == 3 else "gray"
    frame = av.VideoFrame.from_ndarray(image, format=pixel_format)
    frame.color_range = ColorRange.JPEG
    return _reformat_frame(frame, VideoReformatter(), width, height, pixel_format)


def scale_and_pad_image(
    load_scaled_image: Callable[[int, int], np.ndarray],
    width: int,
    height: int,
    relative_aspect_ratio: float,
) -> np.ndarray:
    """Centre an image in a black `height` x `width` array, preserving its aspect ratio.

    `load_scaled_image(width, height)` returns the (H, W) or (H, W, 3) uint8 image at a given size.
    `relative_aspect_ratio` is its aspect ratio divided by that of the output.
    """
    if abs(math.log(relative_aspect_ratio)) <= _ASPECT_RATIO_TOLERANCE:
        return load_scaled_image(width, height)
    image_width = max(1, round(width * min(relative_aspect_ratio, 1)))
    image_height = max(1, round(height / max(relative_aspect_ratio, 1)))
    image = load_scaled_image(image_width, image_height)
    output_image = np.zeros((height, width, *image.shape[2:]), np.uint8)
    x, y = (width - image_width) // 2, (height - image_height) // 2
    output_image[y : y + image_height, x : x + image_width] = image
    return output_image


def _convert_ycgco_frame(
    frame: av.VideoFrame, reformatter: VideoReformatter, width: int, height: int
) -> np.ndarray:
    """Convert to a (height, width, 3) float32 RGB array in the range 0 to 255."""
    # With the same matrix on both sides, the scaler only resizes the planes and expands the range.
    matrix, frame.colorspace = frame.colorspace, _BT2020_MATRIX
    planes = _reformat_frame(frame, reformatter, width, height, "yuv444p")
    frame.colorspace = matrix
    rgb_image = (np.moveaxis(planes, 0, -1) - np.array([0, 128, 128], np.float32)) @ _YCGCO_TO_RGB
    return rgb_image.clip(0, 255)


def _reformat_frame(
    frame: av.VideoFrame, reformatter: VideoReformatter, width: int, height: int, pixel_format: str
) -> np.ndarray:
    return reformatter.reformat(
        frame,
        width,
        height,
        pixel_format,
        interpolation="AREA",
        src_color_range=frame.color_range,
        dst_color_range=ColorRange.JPEG,
        threads=1,
    ).to_ndarray()
