"""Quantized optical flow on a grid of 5x5 blocks, computed only where a descriptor needs it.

The method is OpenCV's pyramidal Lucas-Kanade with STIP's parameters: a 5x5 window at the centre of
each block, four levels, one iteration per level. Blocks are tracked in batches, with the batch as
the last axis of every array, so that the inner loops vectorize.
"""

import numpy as np

from .filters import compile_kernel

BLOCK_PIXELS = 5
LEVEL_COUNT = 4
# The number of reflected pixels on each side of an input frame.
PADDING_PIXELS = 8
_UNLABELLED = 255
_STATIC_SPEED_THRESHOLD = 0.4  # pixels per frame

_WINDOW_SIZE = 5
_BATCH_SIZE = 64
# OpenCV's thresholds on a window's second-moment matrix, for gradients in grey levels per pixel.
_MIN_EIGENVALUE = np.float32(1e-4 * _WINDOW_SIZE**2 * 1024)
_MIN_DETERMINANT = np.float32(np.finfo(np.float32).eps * 1024**2)


class FlowGrid:
    """Labels of the flow from frame t - 1 to t: 0 is static, and 1 to 4 are the quadrants.

    `pyramid` contains (slots, H, W) ring buffers of padded frames, from this level to the coarsest.
    """

    def __init__(self, pyramid: list[np.ndarray]) -> None:
        slot_count, height, width = pyramid[0].shape
        usable_levels = [
            ring_buffer
            for ring_buffer in pyramid
            if min(ring_buffer.shape[1:]) - 2 * PADDING_PIXELS > _WINDOW_SIZE
        ]
        self._pyramid = [_view_as_words(ring_buffer) for ring_buffer in usable_levels[:LEVEL_COUNT]]
        shape = (
            slot_count,
            (height - 2 * PADDING_PIXELS) // BLOCK_PIXELS,
            (width - 2 * PADDING_PIXELS) // BLOCK_PIXELS,
        )
        self.labels = np.full(shape, _UNLABELLED, np.uint8)

    def invalidate_frame(self, t: int) -> None:
        """Clear the labels in the slot that frame `t` reuses."""
        self.labels[t % len(self.labels)] = _UNLABELLED

    def label_boxes(self, boxes: np.ndarray) -> None:
        """Label the blocks in `boxes` (N, 6): inclusive ranges of frames, rows and columns."""
        blocks = _collect_unlabelled_blocks(self.labels, boxes)
        if len(blocks):
            _assign_labels(self.labels, blocks, self.track_blocks(blocks))

    def track_blocks(self, blocks: np.ndarray) -> np.ndarray:
        """Return the (N, 2) pixel displacements (x, y) of `blocks` (N, 3): slot, row, column."""
        displacements = np.zeros((len(blocks), 2), np.float32)
        for level in reversed(range(len(self._pyramid))):
            _refine_displacements(self._pyramid[level], blocks, 0.5**level, displacements)
        return displacements


def _view_as_words(ring_buffer: np.ndarray) -> np.ndarray:
    """View the 8 pixels that start at each pixel as one uint64, to read a patch row in one load."""
    slot_count, height, width = ring_buffer.shape
    return np.ndarray(
        (slot_count, height, width - 7), "<u8", ring_buffer, strides=ring_buffer.strides
    )


@compile_kernel
def _collect_unlabelled_blocks(labels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the slot, row and column of each unlabelled block in `boxes`, without duplicates."""
    blocks = np.empty((labels.size, 3), np.int32)
    block_count = 0
    for box in boxes:
        for t in range(box[0], box[1] + 1):
            slot = t % len(labels)
            for row in range(box[2], box[3] + 1):
                for column in range(box[4], box[5] + 1):
                    if labels[slot, row, column] == _UNLABELLED:
                        labels[slot, row, column] = 0  # Overlapping boxes then skip this block.
                        blocks[block_count, 0] = slot
                        blocks[block_count, 1] = row
                        blocks[block_count, 2] = column
                        block_count += 1
    return blocks[:block_count]


@compile_kernel
def _assign_labels(labels: np.ndarray, blocks: np.ndarray, displacements: np.ndarray) -> None:
    for block_index in range(len(blocks)):
        dx, dy = displacements[block_index, 0], displacements[block_index, 1]
        quadrant = (1 if dx > 0 else 2) if dy >= 0 else (4 if dx > 0 else 3)
        is_moving = dx * dx + dy * dy > _STATIC_SPEED_THRESHOLD**2
        labels[blocks[block_index, 0], blocks[block_index, 1], blocks[block_index, 2]] = (
            quadrant if is_moving else 0
        )


@compile_kernel
def _interpolate_windows(
    planes: np.ndarray, subpixel_offsets: np.ndarray, windows: np.ndarray
) -> None:
    """Sample each window bilinearly at its own (x, y) subpixel offset."""
    for row in range(_WINDOW_SIZE):
        for column in range(_WINDOW_SIZE):
            for lane in range(_BATCH_SIZE):
                fx, fy = subpixel_offsets[0, lane], subpixel_offsets[1, lane]
                top_left, bottom_left = planes[row, column, lane], planes[row + 1, column, lane]
                top = top_left + fx * (planes[row, column + 1, lane] - top_left)
                bottom = bottom_left + fx * (planes[row + 1, column + 1, lane] - bottom_left)
                windows[row, column, lane] = top + fy * (bottom - top)


@compile_kernel
def _refine_displacements(
    frames: np.ndarray, blocks: np.ndarray, scale: float, displacements: np.ndarray
) -> None:
    """Double the coarser level's `displacements` in place, and add one Lucas-Kanade iteration."""
    slot_count = len(frames)
    height, width = frames.shape[1] - 2 * PADDING_PIXELS, frames.shape[2] + 7 - 2 * PADDING_PIXELS
    plane_size = _WINDOW_SIZE + 1
    previous_words = np.zeros((plane_size + 2, _BATCH_SIZE), np.uint64)
    current_words = np.zeros((plane_size, _BATCH_SIZE), np.uint64)
    patch = np.zeros((plane_size + 2, plane_size + 2, _BATCH_SIZE), np.float32)
    # The previous frame, its d/dx and d/dy, and the current frame.
    planes = np.zeros((4, plane_size, plane_size, _BATCH_SIZE), np.float32)
    windows = np.zeros((4, _WINDOW_SIZE, _WINDOW_SIZE, _BATCH_SIZE), np.float32)
    subpixel_offsets = np.zeros((2, 2, _BATCH_SIZE), np.float32)
    corners = np.zeros((2, _BATCH_SIZE), np.int32)
    is_in_frame = np.zeros(_BATCH_SIZE, np.bool_)
    sums = np.zeros((5, _BATCH_SIZE), np.float32)
    for batch_start in range(0, len(blocks), _BATCH_SIZE):
        block_count = min(_BATCH_SIZE, len(blocks) - batch_start)
        for lane in range(block_count):
            block_index = batch_start + lane
            displacements[block_index, 0] *= 2
            displacements[block_index, 1] *= 2
            x = (blocks[block_index, 2] + 0.5) * BLOCK_PIXELS * scale - _WINDOW_SIZE // 2
            y = (blocks[block_index, 1] + 0.5) * BLOCK_PIXELS * scale - _WINDOW_SIZE // 2
            left, top = int(np.floor(x)), int(np.floor(y))
            corners[0, lane], corners[1, lane] = left, top
            subpixel_offsets[0, 0, lane], subpixel_offsets[0, 1, lane] = x - left, y - top
            slot = blocks[block_index, 0]
            for row in range(plane_size + 2):
                previous_words[row, lane] = frames[
                    (slot or slot_count) - 1,
                    top + PADDING_PIXELS - 1 + row,
                    left + PADDING_PIXELS - 1,
                ]
            x, y = x + displacements[block_index, 0], y + displacements[block_index, 1]
            is_in_frame[lane] = -_WINDOW_SIZE <= x < width and -_WINDOW_SIZE <= y < height
            if is_in_frame[lane]:
                left, top = int(np.floor(x)), int(np.floor(y))
                subpixel_offsets[1, 0, lane], subpixel_offsets[1, 1, lane] = x - left, y - top
                for row in range(plane_size):
                    current_words[row, lane] = frames[
                        slot, top + PADDING_PIXELS + row, left + PADDING_PIXELS
                    ]
        _unpack_words(previous_words, patch)
        _unpack_words(current_words, planes[3])
        _compute_scharr_gradients(patch, corners, height, width, planes)
        for plane in range(4):
            _interpolate_windows(planes[plane], subpixel_offsets[plane // 3], windows[plane])
        _sum_products(windows, sums)
        for lane in range(block_count):
            xx, xy, yy = sums[0, lane], sums[1, lane], sums[2, lane]
            xt, yt = sums[3, lane], sums[4, lane]
            determinant = xx * yy - xy * xy
            min_eigenvalue = (xx + yy - np.sqrt((xx - yy) ** 2 + 4 * xy * xy)) / 2
            if (
                is_in_frame[lane]
                and min_eigenvalue >= _MIN_EIGENVALUE
                and determinant >= _MIN_DETERMINANT
            ):
                displacements[batch_start + lane, 0] += (xy * yt - yy * xt) / determinant
                displacements[batch_start + lane, 1] += (xy * xt - xx * yt) / determinant


@compile_kernel
def _unpack_words(words: np.ndarray, patches: np.ndarray) -> None:
    for row in range(len(patches)):
        for column in range(len(patches)):
            for lane in range(_BATCH_SIZE):
                patches[row, column, lane] = np.uint8(words[row, lane] >> np.uint64(8 * column))


@compile_kernel
def _compute_scharr_gradients(
    patch: np.ndarray, corners: np.ndarray, height: int, width: int, planes: np.ndarray
) -> None:
    """Write each patch's interior and its gradients, which are 0 outside the frame, to `planes`."""
    outer_weight, inner_weight = np.float32(3 / 32), np.float32(10 / 32)
    for row in range(_WINDOW_SIZE + 1):
        above, middle, below = patch[row], patch[row + 1], patch[row + 2]
        for column in range(_WINDOW_SIZE + 1):
            for lane in range(_BATCH_SIZE):
                x, y = corners[0, lane] + column, corners[1, lane] + row
                frame_mask = np.float32((x >= 0) & (x < width) & (y >= 0) & (y < height))
                diagonal = below[column + 2, lane] - above[column, lane]
                antidiagonal = above[column + 2, lane] - below[column, lane]
                horizontal = middle[column + 2, lane] - middle[column, lane]
                vertical = below[column + 1, lane] - above[column + 1, lane]
                dx = outer_weight * (diagonal + antidiagonal) + inner_weight * horizontal
                dy = outer_weight * (diagonal - antidiagonal) + inner_weight * vertical
                planes[0, row, column, lane] = middle[column + 1, lane]
                planes[1, row, column, lane] = frame_mask * dx
                planes[2, row, column, lane] = frame_mask * dy


@compile_kernel
def _sum_products(windows: np.ndarray, sums: np.ndarray) -> None:
    sums[:] = 0
    for row in range(_WINDOW_SIZE):
        for column in range(_WINDOW_SIZE):
            for lane in range(_BATCH_SIZE):
                dx, dy = windows[1, row, column, lane], windows[2, row, column, lane]
                dt = windows[3, row, column, lane] - windows[0, row, column, lane]
                sums[0, lane] += dx * dx
                sums[1, lane] += dx * dy
                sums[2, lane] += dy * dy
                sums[3, lane] += dx * dt
                sums[4, lane] += dy * dt
