"""The Harris3D detector at one level of the pyramid.

Smoothing removes detail finer than two pixels, so gradients and second moments are sampled at every
second pixel, and only the search for maxima interpolates them to full resolution. Column
MARGIN_SAMPLES + i represents pixel 2 * i; the margins replicate the edges.

Recent frames are stored in ring buffers of shape (rows, planes, slots, columns), with frame t in
slot t % slots. Filtering is memory-bound, so frames are processed in batches of BATCH_FRAME_COUNT,
and each row is loaded once per batch.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from .filters import (
    compile_kernel,
    compute_ring_slots,
    compute_weighted_sum,
    make_gaussian_kernel,
    make_strided_offsets,
)

BATCH_FRAME_COUNT = 8
MARGIN_SAMPLES = 7
BORDER_PIXELS = 5
# Intensities are scaled far above 1, so that the cubes of small moments are not denormal.
_MAX_INTENSITY = 32768.0
_RESPONSE_THRESHOLD = 1e-9 * _MAX_INTENSITY**6
_TRACE_WEIGHT = np.float32(0.0005)

_TEMPORAL_VARIANCES = (2, 4)
# A maximum between samples may have no adjacent sample that is a strict peak, so a sample is a
# candidate if it reaches these fractions of its largest neighbour.
_SPATIAL_PEAK_RATIO = 0.95
_TEMPORAL_PEAK_RATIO = 0.9
_MAX_ASCENT_STEP_COUNT = 8
# The gradient axes that are multiplied for the moments xx, yy, tt, xy, xt and yt.
_GRADIENT_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
# Interpolates midway between the middle two of six samples.
_MIDPOINT_WEIGHTS = np.array([3, -25, 150, 150, -25, 3], np.float32) / 256


def _make_temporal_kernel(variance: int) -> np.ndarray:
    return make_gaussian_kernel(variance, int(3 * math.sqrt(variance)))


class SpatialScale:
    """Recent frames smoothed at spatial variance `sigma2`, as planes d/dx, d/dy and intensity."""

    def __init__(self, height: int, width: int, sigma2: int) -> None:
        self.height, self.width, self.sigma2 = height, width, sigma2
        self._kernel = make_gaussian_kernel(sigma2, round(3.5 * math.sqrt(sigma2)))
        slot_count = len(_make_temporal_kernel(max(_TEMPORAL_VARIANCES))) + 1 + BATCH_FRAME_COUNT
        column_count = 16 * math.ceil((width // 2 + 1 + 2 * MARGIN_SAMPLES) / 16)
        self.ring_buffer = np.zeros((height // 2 + 1, 3, slot_count, column_count), np.float32)
        self.detectors = [HarrisDetector(self, tau2) for tau2 in _TEMPORAL_VARIANCES]

    def add_frame(self, t: int, frame: np.ndarray) -> None:
        """Smooth and subsample `frame`, (height, width) uint8, into the slot of frame `t`."""
        x_kernel, y_kernel = self._kernel, self._kernel * np.float32(_MAX_INTENSITY / 255)
        smoothed_frame = cv2.sepFilter2D(
            frame, cv2.CV_32F, x_kernel, y_kernel, borderType=cv2.BORDER_REPLICATE
        )
        # STIP halves Sobel's response, which leaves four times the derivative.
        gain = np.float32(math.sqrt(self.sigma2) / 2)
        _sample_with_sobel(smoothed_frame, gain, self.ring_buffer, t)


class HarrisDetector:
    """Detects response maxima at one (sigma2, tau2), `delay` frames behind the newest frame."""

    def __init__(self, spatial_scale: SpatialScale, tau2: int) -> None:
        self.sigma2, self.tau2 = spatial_scale.sigma2, tau2
        self._frames = spatial_scale.ring_buffer
        self._frame_shape = (spatial_scale.height, spatial_scale.width)
        self._smoothing_kernel = _make_temporal_kernel(tau2)
        difference = np.array([-0.5, 0, 0.5]) * math.sqrt(tau2)
        self._derivative_kernel = np.convolve(self._smoothing_kernel, difference).astype(np.float32)
        self._temporal_window = _make_temporal_kernel(2 * tau2)
        variance = 2 * spatial_scale.sigma2 / 4  # in samples, which are two pixels apart
        self._spatial_window = make_gaussian_kernel(variance, round(3.5 * math.sqrt(variance)))
        self.gradient_delay = len(self._derivative_kernel) // 2
        # A maximum depends on the gradients of this many frames on each side.
        self.temporal_radius = len(self._temporal_window) // 2 + 1
        self.delay = self.gradient_delay + self.temporal_radius

        row_count, _, _, column_count = spatial_scale.ring_buffer.shape
        slot_count = 2 * self.temporal_radius + BATCH_FRAME_COUNT
        self.gradients = np.zeros((row_count, 3, slot_count, column_count), np.float32)  # x, y, t
        self._moments = np.zeros((3, row_count, 6, column_count), np.float32)
        self._responses = np.zeros((3, row_count, column_count), np.float32)

    def detect_points(
        self, steps: range, last_frame_index: int, work_buffer: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield, for each step, the frame index `step - delay` and its (N, 2) points as (y, x).

        `steps` starts at 0, continues from the previous call, and has at most BATCH_FRAME_COUNT
        items. It exceeds `last_frame_index`, that of the newest frame, once the clip has ended.
        `work_buffer` is a 1-D float32 array large enough for one batch of moments.
        """
        start, stop = steps.start - self.gradient_delay, steps.stop - self.gradient_delay
        start, stop = max(start, 0), min(stop, last_frame_index + 1)
        if start < stop:
            kernels = self._smoothing_kernel, self._derivative_kernel
            _compute_gradients(
                self._frames, start, stop, last_frame_index, *kernels, self.gradients
            )
        start, stop = max(steps.start - self.delay + 1, 0), steps.stop - self.delay + 1
        if start >= stop:
            return
        batch_element_count = (stop - start) * self._moments[0].size
        moment_batch = work_buffer[:batch_element_count].reshape(-1, *self._moments[0].shape)
        _integrate_in_time(
            self.gradients, start, last_frame_index, self._temporal_window, moment_batch
        )
        for t, source in enumerate(moment_batch, start):
            moments, response = self._moments[t % 3], self._responses[t % 3]
            _integrate_in_space(source.reshape(-1), self._spatial_window, moments, response)
            if t >= 2:
                yield t - 1, _find_maxima(self._moments, self._responses, t - 1, *self._frame_shape)


@compile_kernel
def _sample_with_sobel(
    smoothed_frame: np.ndarray, gain: np.float32, ring_buffer: np.ndarray, t: int
) -> None:
    height, width = smoothed_frame.shape
    slot = t % ring_buffer.shape[2]
    # Both are padded with one replicated pixel at each end.
    sums, differences = np.empty(width + 2, np.float32), np.empty(width + 2, np.float32)
    for row in range(len(ring_buffer)):
        y = min(2 * row, height - 1)
        above = smoothed_frame[max(y - 1, 0)]
        middle = smoothed_frame[y]
        below = smoothed_frame[min(y + 1, height - 1)]
        for x in range(width):
            sums[x + 1] = gain * (above[x] + middle[x] + middle[x] + below[x])
            differences[x + 1] = gain * (below[x] - above[x])
        sums[0], sums[-1] = sums[1], sums[-2]
        differences[0], differences[-1] = differences[1], differences[-2]
        dx, dy, intensity = (
            ring_buffer[row, 0, slot],
            ring_buffer[row, 1, slot],
            ring_buffer[row, 2, slot],
        )
        for column in range(len(dx)):
            x = min(max(2 * (column - MARGIN_SAMPLES), 0), width - 1)
            dx[column] = sums[x + 2] - sums[x]
            dy[column] = differences[x] + np.float32(2) * differences[x + 1] + differences[x + 2]
            intensity[column] = middle[x]


@compile_kernel
def _compute_gradients(
    frames: np.ndarray,
    start: int,
    stop: int,
    last_frame_index: int,
    smoothing_kernel: np.ndarray,
    derivative_kernel: np.ndarray,
    gradients: np.ndarray,
) -> None:
    row_count, _, slot_count, column_count = frames.shape
    frame_count, tap_count = stop - start, len(derivative_kernel)
    source_slots = compute_ring_slots(
        start - tap_count // 2, frame_count + tap_count - 1, last_frame_index, slot_count
    )
    target_slots = compute_ring_slots(start, frame_count, last_frame_index, gradients.shape[2])
    input_rows = np.empty((len(source_slots), column_count), np.float32)
    output_rows = np.empty((frame_count, column_count), np.float32)
    flat_input, flat_output = input_rows.ravel(), output_rows.ravel()
    offsets = make_strided_offsets(tap_count, column_count)
    for row in range(row_count):
        for plane in range(3):
            for frame_offset in range(len(source_slots)):
                slot = source_slots[frame_offset]
                for column in range(column_count):
                    input_rows[frame_offset, column] = frames[row, plane, slot, column]
            if plane == 2:
                compute_weighted_sum(flat_input, offsets, derivative_kernel, flat_output)
            else:
                compute_weighted_sum(flat_input, offsets[1:], smoothing_kernel, flat_output)
            for frame_offset in range(frame_count):
                slot = target_slots[frame_offset]
                for column in range(column_count):
                    gradients[row, plane, slot, column] = output_rows[frame_offset, column]


@compile_kernel
def _integrate_in_time(
    gradients: np.ndarray,
    start: int,
    last_frame_index: int,
    weights: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Smooth the gradient products over time. Storing them would double the memory traffic."""
    row_count, _, slot_count, column_count = gradients.shape
    frame_count, tap_count = len(moments), len(weights)
    source_slots = compute_ring_slots(
        start - tap_count // 2, frame_count + tap_count - 1, last_frame_index, slot_count
    )
    input_rows = np.empty((len(source_slots), column_count), np.float32)
    output_rows = np.empty((frame_count, column_count), np.float32)
    flat_input, flat_output = input_rows.ravel(), output_rows.ravel()
    offsets = make_strided_offsets(tap_count, column_count)
    for row in range(row_count):
        for plane, (first_axis, second_axis) in enumerate(_GRADIENT_PAIRS):
            for frame_offset in range(len(source_slots)):
                slot = source_slots[frame_offset]
                for column in range(column_count):
                    input_rows[frame_offset, column] = (
                        gradients[row, first_axis, slot, column]
                        * gradients[row, second_axis, slot, column]
                    )
            compute_weighted_sum(flat_input, offsets, weights, flat_output)
            for frame_offset in range(frame_count):
                for column in range(column_count):
                    moments[frame_offset, row, plane, column] = output_rows[frame_offset, column]


@compile_kernel
def _compute_response(
    xx: np.float32, yy: np.float32, tt: np.float32, xy: np.float32, xt: np.float32, yt: np.float32
) -> np.float32:
    determinant = xx * (yy * tt - yt * yt) - xy * (xy * tt - yt * xt) + xt * (xy * yt - yy * xt)
    trace = xx + yy + tt
    return determinant - _TRACE_WEIGHT * trace * trace * trace


@compile_kernel
def _integrate_in_space(
    source: np.ndarray, weights: np.ndarray, moments: np.ndarray, response: np.ndarray
) -> None:
    row_count, _, column_count = moments.shape
    tap_count, row_size = len(weights), 6 * column_count
    # The six planes are filtered as one concatenated row. They mix only in the margins.
    padded_row = np.zeros(row_size + tap_count, np.float32)
    x_offsets = make_strided_offsets(tap_count, 1)
    y_offsets = np.empty(tap_count, np.uint64)
    for row in range(row_count):
        for tap in range(tap_count):
            y_offsets[tap] = min(max(row + tap - tap_count // 2, 0), row_count - 1) * row_size
        compute_weighted_sum(
            source, y_offsets, weights, padded_row[tap_count // 2 : tap_count // 2 + row_size]
        )
        row_moments, row_response = moments[row], response[row]
        compute_weighted_sum(padded_row, x_offsets, weights, row_moments.reshape(-1))
        for column in range(column_count):
            row_response[column] = _compute_response(
                row_moments[0, column],
                row_moments[1, column],
                row_moments[2, column],
                row_moments[3, column],
                row_moments[4, column],
                row_moments[5, column],
            )


@compile_kernel
def _interpolate_response(moments: np.ndarray, y: int, x: int) -> np.float32:
    """Interpolate the moments, which are smoother than the response, and evaluate it at (y, x)."""
    xx = yy = tt = xy = xt = yt = np.float32(0)
    for row_tap in range(6 if y % 2 else 1):
        row = y // 2 + (row_tap - 2 if y % 2 else 0)
        for column_tap in range(6 if x % 2 else 1):
            column = MARGIN_SAMPLES + x // 2 + (column_tap - 2 if x % 2 else 0)
            weight = _MIDPOINT_WEIGHTS[row_tap] if y % 2 else np.float32(1)
            weight *= _MIDPOINT_WEIGHTS[column_tap] if x % 2 else np.float32(1)
            xx += weight * moments[row, 0, column]
            yy += weight * moments[row, 1, column]
            tt += weight * moments[row, 2, column]
            xy += weight * moments[row, 3, column]
            xt += weight * moments[row, 4, column]
            yt += weight * moments[row, 5, column]
    return _compute_response(xx, yy, tt, xy, xt, yt)


@compile_kernel
def _find_local_maximum(moments: np.ndarray, y: int, x: int) -> tuple[np.float32, int, int]:
    """Return the (response, y, x) of the maximum in the 3x3 neighbourhood of pixel (y, x)."""
    maximum = (_interpolate_response(moments, y, x), y, x)
    for neighbour_y in range(y - 1, y + 2):
        for neighbour_x in range(x - 1, x + 2):
            if neighbour_y != y or neighbour_x != x:
                response = _interpolate_response(moments, neighbour_y, neighbour_x)
                if response > maximum[0]:
                    maximum = (response, neighbour_y, neighbour_x)
    return maximum


@compile_kernel
def _find_maxima(
    moments: np.ndarray, responses: np.ndarray, t: int, height: int, width: int
) -> np.ndarray:
    """Ascend from each candidate sample, and return the 3x3x3 maxima as (N, 2) pixels (y, x)."""
    previous_moments = moments[(t - 1) % 3]
    current_moments = moments[t % 3]
    next_moments = moments[(t + 1) % 3]
    response = responses[t % 3]
    pixel_indices = []
    for row in range(BORDER_PIXELS // 2, (height - BORDER_PIXELS) // 2 + 1):
        above, middle, below = response[row - 1], response[row], response[row + 1]
        previous_row, next_row = responses[(t - 1) % 3, row], responses[(t + 1) % 3, row]
        for column in range(
            MARGIN_SAMPLES + BORDER_PIXELS // 2, MARGIN_SAMPLES + (width - BORDER_PIXELS) // 2 + 1
        ):
            value = middle[column]
            if (
                value <= _RESPONSE_THRESHOLD / 100
                or value
                < _SPATIAL_PEAK_RATIO
                * max(middle[column - 1], middle[column + 1], above[column], below[column])
                or value < _TEMPORAL_PEAK_RATIO * max(previous_row[column], next_row[column])
            ):
                continue
            y = min(max(2 * row, BORDER_PIXELS), height - BORDER_PIXELS - 1)
            x = min(max(2 * (column - MARGIN_SAMPLES), BORDER_PIXELS), width - BORDER_PIXELS - 1)
            for _ in range(_MAX_ASCENT_STEP_COUNT):
                value, next_y, next_x = _find_local_maximum(current_moments, y, x)
                if next_y == y and next_x == x:
                    if (
                        value > _RESPONSE_THRESHOLD
                        and value > _find_local_maximum(previous_moments, y, x)[0]
                        and value > _find_local_maximum(next_moments, y, x)[0]
                    ):
                        pixel_indices.append(y * width + x)
                    break
                y, x = next_y, next_x
                if not (
                    BORDER_PIXELS <= y < height - BORDER_PIXELS
                    and BORDER_PIXELS <= x < width - BORDER_PIXELS
                ):
                    break
    # Several ascents can converge on the same pixel.
    unique_indices = sorted(set(pixel_indices))
    points = np.empty((len(unique_indices), 2), np.int64)
    for point_index, pixel_index in enumerate(unique_indices):
        points[point_index, 0], points[point_index, 1] = divmod(pixel_index, width)
    return points
