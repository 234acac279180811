"""Gaussian filtering as weighted sums of shifted rows, which the compiler can vectorize."""

import numpy as np
from numba import njit

# `nogil` lets threads process several clips concurrently.
compile_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def make_gaussian_kernel(variance: float, radius: int) -> np.ndarray:
    """Return (2 * radius + 1,) float32 Gaussian weights that sum to 1."""
    weights = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * variance))
    return (weights / weights.sum()).astype(np.float32)


@compile_kernel
def compute_weighted_sum(
    source: np.ndarray, offsets: np.ndarray, weights: np.ndarray, output: np.ndarray
) -> None:
    """Set output[i] to the sum over j of weights[j] * source[offsets[j] + i].

    All arrays are 1-D, and `len(weights)` must be odd. `offsets` is unsigned, because a possibly
    negative index prevents vectorization.
    """
    output_length, tap_count = np.uint64(len(output)), len(weights)
    offset0, weight0 = offsets[0], weights[0]
    if tap_count % 4 == 1:
        for i in range(output_length):
            output[i] = weight0 * source[offset0 + i]
    else:
        offset1, offset2, weight1, weight2 = offsets[1], offsets[2], weights[1], weights[2]
        for i in range(output_length):
            pair_sum = weight0 * source[offset0 + i] + weight1 * source[offset1 + i]
            output[i] = pair_sum + weight2 * source[offset2 + i]
    # Four taps per pass, because loading and storing `output` costs more than the arithmetic.
    for j in range(tap_count % 4, tap_count, 4):
        offset0, offset1 = offsets[j], offsets[j + 1]
        offset2, offset3 = offsets[j + 2], offsets[j + 3]
        weight0, weight1 = weights[j], weights[j + 1]
        weight2, weight3 = weights[j + 2], weights[j + 3]
        for i in range(output_length):
            pair_sum = weight0 * source[offset0 + i] + weight1 * source[offset1 + i]
            output[i] += pair_sum + weight2 * source[offset2 + i] + weight3 * source[offset3 + i]


@compile_kernel
def make_strided_offsets(offset_count: int, stride: int) -> np.ndarray:
    """Return the (offset_count,) uint64 offsets 0, stride, 2 * stride, ..."""
    offsets = np.empty(offset_count, np.uint64)
    for index in range(offset_count):
        offsets[index] = index * stride
    return offsets


@compile_kernel
def compute_ring_slots(
    start: int, frame_count: int, last_frame_index: int, slot_count: int
) -> np.ndarray:
    """Return the (frame_count,) ring buffer slots of frames from `start`, clamped to the clip."""
    slots = np.empty(frame_count, np.uint64)
    for offset in range(frame_count):
        slots[offset] = min(max(start + offset, 0), last_frame_index) % slot_count
    return slots
