"""Temporal filters and statistics. Time is the first axis."""

import statistics

import numpy as np


def smooth_gaussian(values: np.ndarray, sigma: float) -> np.ndarray:
    """Filter `values` (T, ...) with a Gaussian of `sigma` frames.

    Odd-reflection padding preserves a linear trend at both ends.
    """
    radius = min(int(3 * sigma) + 1, len(values) - 1)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    prefix = 2 * values[0] - values[radius:0:-1]
    suffix = 2 * values[-1] - values[::-1][1 : radius + 1]
    columns = np.concatenate([prefix, values, suffix]).reshape(len(values) + 2 * radius, -1).T
    filtered_columns = [np.convolve(column, kernel / kernel.sum(), "valid") for column in columns]
    return np.array(filtered_columns).T.reshape(values.shape)


def smooth_with_stiffness(values: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """Fit `values` (T, ...), penalizing each frame-to-frame change by `stiffness` (T - 1,).

    The result x minimizes sum((x - values)^2) + sum(stiffness * diff(x)^2), a tridiagonal system.
    """
    # The recurrence is sequential, and Python floats are faster than numpy scalars.
    penalties, weights = stiffness.tolist(), [1.0]
    for penalty in penalties:
        weights.append(1 + weights[-1] * penalty / (weights[-1] + penalty))
    columns = values.reshape(len(values), -1).T.tolist()
    for x in columns:
        for t in range(1, len(x)):
            x[t] = x[t - 1] + (x[t] - x[t - 1]) / weights[t]
        for t in reversed(range(len(penalties))):
            x[t] += (x[t + 1] - x[t]) * penalties[t] / (weights[t] + penalties[t])
    return np.array(columns).T.reshape(values.shape)


def compute_median(values: np.ndarray) -> float:
    """Return the median of `values` (N,). For small N, np.median is ten times slower."""
    return statistics.median(values.tolist())


def compute_speed(positions: np.ndarray, fps: float) -> np.ndarray:
    """Return the speed (T, ...) of `positions` (T, ..., 3), in their length unit per second."""
    if len(positions) < 2:
        return np.zeros(positions.shape[:-1])
    return np.linalg.norm(np.gradient(positions, axis=0), axis=-1) * fps


def find_adjacent_frames(
    frames: np.ndarray, frame_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the previous index, next index and next frame's weight for fractional `frames`.

    All have the shape of `frames`, which is clamped to [0, `frame_count` - 1].
    """
    frames = np.clip(frames, 0, frame_count - 1)
    previous_frames = frames.astype(int)
    return previous_frames, np.ceil(frames).astype(int), frames - previous_frames
