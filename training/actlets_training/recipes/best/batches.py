"""Training batches: augmented windows of the motion volumes, and their targets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...features import motion_volume
from .clusters import Clusters
from .layers import OUTPUT_STRIDE, REFERENCE_HEIGHT_CELLS
from .posture import encode_posture_targets, reverse_postures
from .samples import Sample
from .settings import (
    FIRST_PAIRED_INDEX,
    JOINT_TYPE_INDICES,
    JOINT_TYPES,
    PELVIS_INDEX,
    BestSettings,
)

# The sigma of a joint's Gaussian in its heat map, in character heights, and its minimum in outputs.
_HEAT_MAP_SIGMA, _MIN_HEAT_MAP_SIGMA = 0.045, 0.6
# These scale positions and velocities from character heights to about unit magnitude.
_POSITION_GAIN, _VELOCITY_GAIN = 6.0, 8.0
_MIRROR_PROBABILITY, _REVERSE_PROBABILITY = 0.5, 0.25


class Batch(NamedTuple):
    """B windows, with targets for the network's T output steps and J joints."""

    volumes: np.ndarray  # (B, steps, cells, cells, channels)
    heat_maps: np.ndarray  # (B, T, rows, columns, joint types)
    output_indices: np.ndarray  # (B, T, J) the output nearest to a joint: row * columns + column
    is_valid: np.ndarray  # (B, T, J) whether the joint contributes to the loss
    labels: np.ndarray  # (B, T, J, clusters)
    poses: np.ndarray  # (B, T, POSE_DIMENSION)
    postures: np.ndarray  # (B, T, POSTURE_DIMENSION)


class BatchSampler:
    """A sequence of batches. A batch depends only on `seed` and its index, so a run can resume."""

    def __init__(
        self, samples: Sequence[Sample], clusters: Clusters, settings: BestSettings, seed: int
    ) -> None:
        self._samples = samples
        self._clusters = clusters
        self._settings = settings
        self._seed = seed
        self._cumulative_step_counts = np.cumsum([len(sample.positions) for sample in samples])

    def __len__(self) -> int:
        steps_per_batch = self._settings.batch_size * self._settings.window_steps
        return int(
            np.ceil(self._settings.epochs * self._cumulative_step_counts[-1] / steps_per_batch)
        )

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self._seed, index])
        windows = [self._sample_window(rng) for _ in range(self._settings.batch_size)]
        return Batch(*map(np.stack, zip(*windows, strict=True)))

    def _sample_window(self, rng: np.random.Generator) -> Batch:
        """Sample one window, whose arrays have no batch axis."""
        window_side_cells = self._settings.window_cells
        sample, step_indices = self._sample_steps(rng)
        volume, origin = self._crop_volume(sample, step_indices, rng)
        positions, heights = sample.positions[step_indices] - origin, sample.heights[step_indices]
        trajectories, is_valid = sample.trajectories[step_indices], sample.is_valid[step_indices]
        postures = sample.postures[step_indices]
        if rng.random() < _MIRROR_PROBABILITY:
            volume = motion_volume.mirror_volume(volume)
            positions[..., 0] = window_side_cells - positions[..., 0]
            trajectories[..., 0] *= -1
        if rng.random() < _REVERSE_PROBABILITY:
            volume = motion_volume.reverse_volume(volume)
            positions, heights, is_valid = positions[::-1], heights[::-1], is_valid[::-1]
            trajectories = -trajectories[::-1, :, ::-1]
            postures = reverse_postures(postures)
        positions, heights, trajectories, is_valid, postures = (
            array[::OUTPUT_STRIDE]
            for array in (positions, heights, trajectories, is_valid, postures)
        )

        output_side_length = -(-window_side_cells // OUTPUT_STRIDE)
        output_positions = (positions - 0.5) / OUTPUT_STRIDE
        nearest_outputs = np.rint(output_positions).clip(0, output_side_length - 1).astype(np.int64)
        return Batch(
            volumes=self._augment_volume(volume, rng),
            heat_maps=_render_heat_maps(
                output_positions, heights / OUTPUT_STRIDE, output_side_length
            ),
            output_indices=nearest_outputs[..., 1] * output_side_length + nearest_outputs[..., 0],
            is_valid=is_valid & ((positions >= 0) & (positions < window_side_cells)).all(axis=2),
            labels=self._clusters.compute_soft_labels(trajectories),
            poses=_encode_pose_targets(positions, heights, trajectories),
            postures=encode_posture_targets(postures),
        )

    def _sample_steps(self, rng: np.random.Generator) -> tuple[Sample, np.ndarray]:
        """Sample a clip and a window's step indices, which wrap around in a shorter clip."""
        dataset_step_index = rng.integers(self._cumulative_step_counts[-1])
        sample = self._samples[
            np.searchsorted(self._cumulative_step_counts, dataset_step_index, side="right")
        ]
        step_count, window_step_count = len(sample.positions), self._settings.window_steps
        start_step = rng.integers(max(step_count - window_step_count, 0) + 1)
        return sample, (start_step + np.arange(window_step_count)) % step_count

    def _crop_volume(
        self, sample: Sample, step_indices: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a random square crop near the character, and its (x, y) origin in cells."""
        window_side_cells, volume = self._settings.window_cells, sample.load_volume()
        volume_size = np.array(volume.shape[2:0:-1])
        centre = sample.positions[step_indices].clip(0, volume_size).mean(axis=(0, 1))
        origin = (
            centre
            - window_side_cells / 2
            + rng.uniform(-window_side_cells / 3, window_side_cells / 3, 2)
        )
        left, top = origin = (
            origin.clip(0, np.maximum(volume_size - window_side_cells, 0)).round().astype(int)
        )
        crop = volume[step_indices, top : top + window_side_cells, left : left + window_side_cells]
        padding = [
            (0, 0),
            (0, window_side_cells - crop.shape[1]),
            (0, window_side_cells - crop.shape[2]),
            (0, 0),
        ]
        return np.pad(crop, padding), origin.astype(np.float32)

    def _augment_volume(self, volume: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Normalize `volume`, and randomly vary its contrast, add clutter and zero its edges."""
        values = volume * _sample_gains(rng, motion_range=(0.85, 1.15), edge_range=(0.6, 1.4))
        if rng.random() < self._settings.clutter_probability:
            crop, _ = self._crop_volume(*self._sample_steps(rng), rng)
            # A vertical flip and a swap of the quadrants destroy the structure of the body.
            scrambled_crop = np.roll(crop[:, ::-1], len(crop[0]) // 2, axis=(1, 2))
            clutter = scrambled_crop * _sample_gains(
                rng, motion_range=(0, 0.7), edge_range=(0, 0.8)
            )
            values = np.sqrt(values * values + clutter * clutter)
        if rng.random() < self._settings.motion_only_probability:
            values[..., motion_volume.EDGE_CHANNELS] = 0
        return values


def _sample_gains(
    rng: np.random.Generator, motion_range: tuple[float, float], edge_range: tuple[float, float]
) -> np.ndarray:
    gains = np.full(motion_volume.CHANNEL_COUNT, rng.uniform(*motion_range), np.float32)
    gains[motion_volume.EDGE_CHANNELS] = rng.uniform(*edge_range)
    return gains * np.float32(motion_volume.NORMALIZATION_SCALE)


def _render_heat_maps(positions: np.ndarray, heights: np.ndarray, side_length: int) -> np.ndarray:
    """Return (T, side_length, side_length, joint types) Gaussians at (T, J, 2) `positions`."""
    sigmas = np.maximum(_HEAT_MAP_SIGMA * heights, _MIN_HEAT_MAP_SIGMA)[:, None, None, None]
    offsets = np.arange(side_length, dtype=np.float32) - positions[..., None]
    profiles = np.exp(-0.5 * (offsets / sigmas) ** 2)
    profiles[profiles < 1e-4] = 0  # Products of smaller values are denormal, and slow.
    gaussians = profiles[:, :, 1, :, None] * profiles[:, :, 0, None, :]
    heat_maps = [
        gaussians[:, np.equal(JOINT_TYPE_INDICES, type_index)].max(axis=1)
        for type_index in range(len(JOINT_TYPES))
    ]
    return np.stack(heat_maps, axis=-1)


def _encode_pose_targets(
    positions: np.ndarray, heights: np.ndarray, trajectories: np.ndarray
) -> np.ndarray:
    """Return (T, POSE_DIMENSION) targets, with the two joints of a pair sorted by image x."""
    offsets = (positions - positions[:, PELVIS_INDEX, None]) / heights[:, None, None]
    middle_index = trajectories.shape[2] // 2
    velocities = trajectories[:, :, middle_index - 2 : middle_index + 2].mean(axis=2)
    velocities /= np.sqrt(np.linalg.norm(velocities, axis=2, keepdims=True) + 0.005)
    joint_targets = np.concatenate([offsets * _POSITION_GAIN, velocities * _VELOCITY_GAIN], axis=2)
    pair_targets = joint_targets[:, FIRST_PAIRED_INDEX:].reshape(len(joint_targets), -1, 2, 4)
    pair_targets = np.take_along_axis(pair_targets, pair_targets[..., :1].argsort(axis=2), axis=2)
    parts = (
        np.log(heights / REFERENCE_HEIGHT_CELLS),
        joint_targets[:, :FIRST_PAIRED_INDEX],
        pair_targets,
    )
    return np.hstack([part.reshape(len(joint_targets), -1) for part in parts]).clip(-8, 8)
