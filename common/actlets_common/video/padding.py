"""Detection of uniformly black padding around an image, of any size and on any side.

Unlike the dark region of a scene, padding has no texture, and ends at a straight, sharp edge that
is in the same position in every frame.
"""

from collections.abc import Iterable

import cv2
import numpy as np

# In grey levels. Padding is above 0 if the video's range is mislabelled.
BLACK_THRESHOLD = 20
_NOISE_LEVEL = 3
_MIN_EDGE_CONTRAST = 5
# A thinner margin, as a fraction of the frame's width or height, is a border artefact.
MIN_BAR_FRACTION = 0.03
# A row with at most this fraction of non-black pixels counts as black.
MAX_NOISE_FRACTION = 0.02
# Compression artefacts extend this many pixels into the padding.
_RINGING_WIDTH = 32
# The fraction of an edge's pixels that are non-black, and of the frames in which they must be.
_MIN_EDGE_FRACTION = 0.75


def measure_padding(images: Iterable[np.ndarray]) -> tuple[int, int, int, int]:
    """Measure the (left, top, right, bottom) padding in pixels of the (H, W) uint8 `images`.

    Iteration stops as soon as no black margin remains.
    """
    image_count = 0
    for image in images:
        image = cv2.subtract(image, np.full_like(image, _estimate_black_level(image)))
        if image.max() <= BLACK_THRESHOLD // 2:
            continue
        if not image_count:
            value_sums, content_counts = np.zeros((2, *image.shape), np.float32)
        image_count += 1
        value_sums += image
        content_counts += image > _NOISE_LEVEL
        content_mask = content_counts > 0
        (top, bottom), (left, right) = (
            _count_margin_rows(content_mask),
            _count_margin_rows(content_mask.T),
        )
        height, width = image.shape
        margin_fraction = max(max(top, bottom) / height, max(left, right) / width)
        if margin_fraction < MIN_BAR_FRACTION:
            return 0, 0, 0, 0
    if not image_count:
        return 0, 0, 0, 0
    region = np.s_[top : height - bottom, left : width - right]
    mean_arrays = value_sums[region] / image_count, content_counts[region] / image_count
    margins = np.array([left, top, right, bottom])
    # Each rotation moves one side to the top.
    edge_offsets = [
        _find_edge_row(*(np.rot90(array, rotation_count) for array in mean_arrays))
        for rotation_count in (3, 0, 1, 2)
    ]
    has_edge = np.array([offset is not None for offset in edge_offsets])
    padding = margins + np.where(margins > 0, [offset or 0 for offset in edge_offsets], 0)
    is_wide = padding >= MIN_BAR_FRACTION * np.array([width, height] * 2)
    # A margin without an edge adjoins a black region of the scene. It counts as padding if enough
    # other margins have an edge.
    edge_count = np.count_nonzero(is_wide & has_edge)
    if not edge_count or np.count_nonzero(is_wide & ~has_edge) > 2 * edge_count:
        return 0, 0, 0, 0
    left, top, right, bottom = padding.tolist()
    return left, top, right, bottom


def _estimate_black_level(image: np.ndarray) -> int:
    """Return the lowest level of a border of `image` that is uniformly black, or 0 if none is."""
    borders = (image[0], image[-1], image[:, 0], image[:, -1])
    levels = (int(border.min()) for border in borders if np.ptp(border) <= 1)
    return min((level for level in levels if level <= BLACK_THRESHOLD), default=0)


def _count_margin_rows(content_mask: np.ndarray) -> tuple[int, int]:
    """Count the leading and the trailing black rows of a mask that has content."""
    content_pixel_counts = np.count_nonzero(content_mask, axis=1)
    row_indices = np.flatnonzero(
        content_pixel_counts > MAX_NOISE_FRACTION * content_pixel_counts.max()
    )
    return int(row_indices[0]), len(content_pixel_counts) - 1 - int(row_indices[-1])


def _find_edge_row(mean_image: np.ndarray, content_frequency: np.ndarray) -> int | None:
    """Find the first row of the image below a straight, sharp edge near the top, or return None.

    Both arrays are (H, W). `content_frequency` is the fraction of frames in which a pixel is not
    black.
    """
    row_count, column_count = mean_image.shape
    blur_width = max(2, row_count // 100)
    # The outer columns may be ringing along the adjacent sides.
    inset_width = min(_RINGING_WIDTH, column_count // 8)
    region = np.s_[: _RINGING_WIDTH + 10 * blur_width, inset_width : column_count - inset_width]
    strip = mean_image[region]
    row_means = strip.mean(axis=1)
    edge_fractions = (content_frequency[region] >= _MIN_EDGE_FRACTION).mean(axis=1)

    def is_edge(row_index: int) -> bool:
        inner_row_index = row_index + blur_width
        inner_level, outer_rows = (
            row_means[inner_row_index],
            strip[: max(row_index - blur_width, 0)],
        )
        outer_level = outer_rows.mean(axis=1).max(initial=0)
        # A gradient continues to increase beyond its first rows.
        plateau_level = row_means[inner_row_index : inner_row_index + 7 * blur_width].mean()
        is_sharp = inner_level >= max(_MIN_EDGE_CONTRAST, 4 * outer_level, 0.6 * plateau_level)
        # Ringing has lower intensity than a part of the scene that protrudes beyond the edge.
        has_protrusion = ((outer_rows > 0.6 * inner_level).mean(axis=1) > 0.05).any()
        is_straight = edge_fractions[inner_row_index] >= _MIN_EDGE_FRACTION and not has_protrusion
        return bool(is_sharp and is_straight)

    row_mean_steps = np.diff(row_means, prepend=0)
    row_indices = filter(is_edge, range(min(_RINGING_WIDTH, row_count // 3 - blur_width)))
    row_index = max(row_indices, key=lambda row_index: row_mean_steps[row_index], default=None)
    if row_index is None:
        return None
    # Scaling blurs the padding into the adjacent row.
    return row_index + int(row_means[row_index] < 0.8 * row_means[row_index + blur_width])
