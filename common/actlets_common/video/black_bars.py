"""Detection and removal of black bars: letterboxes, pillarboxes and other padding."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from itertools import chain

import numpy as np

from .conversion import scale_image
from .padding import BLACK_THRESHOLD, MAX_NOISE_FRACTION, MIN_BAR_FRACTION, measure_padding

_DETECTION_HEIGHT = 480
# Fractions of the frame's width or height. A portrait image fills 0.32 of a landscape frame.
_MAX_LETTERBOX_FRACTION = 0.375
_MAX_ASYMMETRY_FRACTION = 0.02
# A fraction of the frame's area. A 16:9 image fills 0.75 of a 4:3 frame.
_MIN_STANDARD_CONTENT_FRACTION = 0.7
# The fraction of non-black pixels in the row next to a bar. A person on a black background has
# fewer.
_MIN_EDGE_FRACTION = 0.6


@dataclass(frozen=True)
class BlackBars:
    """The thickness of each bar, as a fraction of the frame's width or height."""

    left_fraction: float = 0.0
    top_fraction: float = 0.0
    right_fraction: float = 0.0
    bottom_fraction: float = 0.0

    @property
    def is_letterbox(self) -> bool:
        """Whether opposite bars are equal, and thin enough to be scaled with the frame."""
        left, top, right, bottom = astuple(self)
        return left == right and top == bottom and max(left, top) <= _MAX_LETTERBOX_FRACTION

    @property
    def is_standard_letterbox(self) -> bool:
        """Whether the bars are no larger than those that convert between 4:3 and 16:9."""
        _, _, width, height = self.get_content_box(1, 1)
        return self.is_letterbox and width * height >= _MIN_STANDARD_CONTENT_FRACTION

    def get_content_box(self, width: float, height: float) -> tuple[float, float, float, float]:
        """Return the region between the bars as (x, y, width, height), in pixels of a frame."""
        left, top, right, bottom = astuple(self)
        return left * width, top * height, (1 - left - right) * width, (1 - top - bottom) * height

    def compute_decode_height(self, height: int | None) -> int | None:
        """Return the frame height that `crop_image` needs for `height`; None is the full size."""
        if height is None or not self.is_letterbox:
            return None
        return height + 2 * round(height * self.top_fraction / (1 - 2 * self.top_fraction))

    def crop_image(self, image: np.ndarray, height: int | None) -> np.ndarray:
        """Remove the bars from an (H, W) or (H, W, 3) image, leaving `height` rows if given.

        H must agree with `compute_decode_height(height)`.
        """
        row_count, column_count = image.shape[:2]
        left, top, right, bottom = (
            round(fraction * axis_length)
            for fraction, axis_length in zip(
                astuple(self), (column_count, row_count) * 2, strict=True
            )
        )
        if height and self.is_letterbox:
            top = bottom = (row_count - height) // 2
        image = np.ascontiguousarray(image[top : row_count - bottom, left : column_count - right])
        if height is None or len(image) == height:
            return image
        return scale_image(image, max(1, round(image.shape[1] * height / len(image))), height)


def detect_black_bars(sample_images: Callable[[int | None], Iterator[np.ndarray]]) -> BlackBars:
    """Detect the bars that are black throughout a video.

    `sample_images(height)` yields a sample of its frames as (H, W) uint8 arrays, with `height`
    rows, or at full size for None. Most videos need only the first frame, at a small size.
    """
    content_mask = _accumulate_content_mask(sample_images(_DETECTION_HEIGHT))
    letterbox = _measure_letterbox(content_mask)
    # A letterbox may be noisy. Any remaining margin is removed only if it is uniform.
    if not _exceeds_bars(_measure_margins(content_mask), letterbox):
        return letterbox
    full_size_images = sample_images(None)
    first_image = next(full_size_images)
    height, width = first_image.shape
    left, top, right, bottom = measure_padding(chain([first_image], full_size_images))
    padding = BlackBars(left / width, top / height, right / width, bottom / height)
    if not _exceeds_bars(padding, letterbox):
        return letterbox
    # The padded image may itself contain a letterbox.
    content_images = (
        scale_image(
            np.ascontiguousarray(image[top : height - bottom, left : width - right]),
            _DETECTION_HEIGHT,
            _DETECTION_HEIGHT,
        )
        for image in sample_images(None)
    )
    inner_bars = _measure_letterbox(_accumulate_content_mask(content_images))
    x, y, _, _ = inner_bars.get_content_box(width - left - right, height - top - bottom)
    return BlackBars(
        (left + x) / width, (top + y) / height, (right + x) / width, (bottom + y) / height
    )


def _accumulate_content_mask(images: Iterable[np.ndarray]) -> np.ndarray:
    """Flag the pixels that are not black in any image, stopping once no margin remains."""
    content_mask = np.zeros((1, 1), bool)
    for image in images:
        content_mask = content_mask | (image > BLACK_THRESHOLD)
        if not _exceeds_bars(_measure_margins(content_mask), BlackBars()):
            break
    return content_mask


def _measure_margins(content_mask: np.ndarray) -> BlackBars:
    """Measure the black margin on each side, regardless of whether it is a bar."""
    row_count, column_count = content_mask.shape
    top, bottom = _count_black_rows(content_mask) or (row_count // 2,) * 2
    left, right = _count_black_rows(content_mask.T) or (column_count // 2,) * 2
    return BlackBars(left / column_count, top / row_count, right / column_count, bottom / row_count)


def _exceeds_bars(bars: BlackBars, reference_bars: BlackBars) -> bool:
    """Return whether any of `bars` is significantly thicker than that of `reference_bars`."""
    return bool(np.subtract(astuple(bars), astuple(reference_bars)).max() >= MIN_BAR_FRACTION)


def _measure_letterbox(content_mask: np.ndarray) -> BlackBars:
    """Measure the symmetric pairs of bars."""
    top_thickness, side_thickness = (
        _measure_black_margin(content_mask),
        _measure_black_margin(content_mask.T),
    )
    row_count, column_count = content_mask.shape
    # With both pairs of bars, the edge of one pair extends only between the other pair.
    row_mask = content_mask[:, side_thickness : column_count - side_thickness]
    column_mask = content_mask[top_thickness : row_count - top_thickness].T
    top_thickness, side_thickness = (
        _measure_bar(mask if mask.size else content_mask) for mask in (row_mask, column_mask)
    )
    return BlackBars(*(side_thickness / column_count, top_thickness / row_count) * 2)


def _count_black_rows(content_mask: np.ndarray) -> tuple[int, int] | None:
    """Count the leading and the trailing black rows. Return None if all rows are black."""
    content_row_indices = np.flatnonzero(content_mask.mean(axis=1) > MAX_NOISE_FRACTION)
    if not len(content_row_indices):
        return None
    return int(content_row_indices[0]), len(content_mask) - 1 - int(content_row_indices[-1])


def _measure_black_margin(content_mask: np.ndarray) -> int:
    """Return the number of rows that are black at both ends, or 0 if too few to form a bar."""
    margins = _count_black_rows(content_mask)
    if margins is None:
        return len(content_mask) // 2
    return min(margins) if min(margins) >= MIN_BAR_FRACTION * len(content_mask) else 0


def _measure_bar(content_mask: np.ndarray) -> int:
    """Return the bar thickness in rows, or 0 unless the margins are symmetric with sharp edges."""
    row_count, margins = len(content_mask), _count_black_rows(content_mask)
    if margins is None or min(margins) < MIN_BAR_FRACTION * row_count:
        return 0
    # Scaling blurs a bar into the adjacent row.
    thickness_rows = max(margins) + 1
    asymmetry_rows = max(margins) - min(margins)
    is_too_thick = thickness_rows > _MAX_LETTERBOX_FRACTION * row_count
    if is_too_thick or asymmetry_rows > _MAX_ASYMMETRY_FRACTION * row_count:
        return 0
    edge_fraction = content_mask[[thickness_rows + 1, -thickness_rows - 2]].mean(axis=1).mean()
    return thickness_rows if edge_fraction >= _MIN_EDGE_FRACTION else 0
