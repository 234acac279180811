"""Random access to windows of frames, as a map-style dataset for PyTorch's DataLoader."""

import operator
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from actlets_common.errors import DatasetError
from mocap_synth.annotation.tracks import Tracks

from .clip_files import list_stored_passes, read_frames, read_passes
from .reader import Dataset
from .records import Clip
from .tracks import read_validated_tracks

_LABEL_KEYS = ("id", "motion", "character", "background", "view", "description", "subject")
_CONSTANT_TRACK_KEYS = ("joint_names", "K")


class ClipWindows:
    """The clips of a dataset or a release, divided into windows of `length` frames.

    A window contains every `step`th frame, and the next one starts `stride` frames later (by
    default `length * step`). A clip's last window is aligned with the end of the clip. A clip that
    is shorter than a window is padded with its last frame, and `valid` is False for the padding.

    A clip's video and tracks are verified against their checksums on first access.
    """

    def __init__(
        self,
        folder: str | Path,
        *,
        split: str | None = None,
        length: int = 16,
        step: int = 1,
        stride: int | None = None,
        passes: Sequence[str] = (),
    ):
        self.length = length
        self.step = step
        self.stride = length * step if stride is None else stride
        for name, value in {"length": length, "step": step, "stride": self.stride}.items():
            if operator.index(value) < 1:
                raise ValueError(f"{name} must be >= 1, got {value}")
        self.dataset = Dataset.open(folder, split=split)
        if not self.dataset.clips:
            split_clause = f" for split={split!r}" if split else ""
            raise DatasetError(f"{folder}: contains no clips{split_clause}")
        self.passes = (passes,) if isinstance(passes, str) else tuple(passes)
        stored_passes = list_stored_passes(self.dataset)
        if missing_passes := [name for name in self.passes if name not in stored_passes]:
            raise DatasetError(
                f"{folder}: contains no pass {missing_passes[0]!r}. "
                f"Available passes: {', '.join(stored_passes) or 'none'}."
            )
        self._window_offsets = [0, *accumulate(map(self._count_windows, self.dataset.clips))]
        self._cached_tracks: tuple[Clip, Tracks] | None = None
        self._verified_clip_indices: set[int] = set()

    @property
    def joint_names(self) -> list[str]:
        """The names along the joint axis of every window's arrays."""
        return self._load_tracks(self.dataset.clips[0]).joint_names.tolist()

    def __len__(self) -> int:
        return self._window_offsets[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        """Read one window. docs/dataset-format.md lists its keys, shapes and units."""
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} windows")
        index = operator.index(index) % len(self)
        clip_index = bisect_right(self._window_offsets, index) - 1
        clip = self.dataset.clips[clip_index]
        index_in_clip = index - self._window_offsets[clip_index]
        start_index = min(index_in_clip * self.stride, self._compute_max_start(clip))
        frame_indices = range(start_index, clip.frames, self.step)[: self.length]

        if clip_index not in self._verified_clip_indices:
            for suffix in (".mp4", ".npz"):
                self.dataset.verify_checksum(clip, suffix)
            self._verified_clip_indices.add(clip_index)
        tracks = self._load_tracks(clip)
        arrays = {"frames": read_frames(self.dataset, clip, frame_indices)}
        if self.passes:
            _, height, width, _ = arrays["frames"].shape
            arrays |= read_passes(self.dataset, clip, self.passes, frame_indices, (width, height))
        arrays["frame_numbers"] = np.array(frame_indices, np.int64)
        for key, array in tracks.to_arrays().items():
            if key not in _CONSTANT_TRACK_KEYS:
                arrays[key] = array[arrays["frame_numbers"]]
        if len(frame_indices) < self.length:
            padded_indices = np.minimum(np.arange(self.length), len(frame_indices) - 1)
            arrays = {key: array[padded_indices] for key, array in arrays.items()}
        return {
            **arrays,
            "valid": np.arange(self.length) < len(frame_indices),
            "K": tracks.K.copy(),
            "clip": clip_index,
            **{key: str(getattr(clip, key, None) or "") for key in _LABEL_KEYS},
        }

    def _count_windows(self, clip: Clip) -> int:
        return len(range(0, self._compute_max_start(clip), self.stride)) + 1

    def _compute_max_start(self, clip: Clip) -> int:
        return max(0, clip.frames - 1 - (self.length - 1) * self.step)

    def _load_tracks(self, clip: Clip) -> Tracks:
        cache_entry = self._cached_tracks  # Read once: another thread may replace it.
        if cache_entry is None or cache_entry[0] is not clip:
            cache_entry = self._cached_tracks = clip, read_validated_tracks(self.dataset, clip)
        return cache_entry[1]
