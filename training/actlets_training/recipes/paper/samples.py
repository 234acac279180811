"""The training samples of a clip: joint trajectories, and the HOF descriptors of their patches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from actlets_common.errors import DatasetError
from actlets_common.io.atomic import open_atomic_buffer
from actlets_common.video.source import Video
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import Clip
from actlets_render.dataset.tracks import read_validated_tracks

from ...data.trajectories import VIEWS, Trajectories, extract_trajectories
from ...features import hof
from .settings import ANY_VIEW, JOINTS, PaperSettings


@dataclass(frozen=True, eq=False)
class Samples:
    """The n samples of one joint from several clips."""

    trajectories: np.ndarray  # (n, 2L) in character heights
    descriptors: np.ndarray  # (n, hof.DESCRIPTOR_LENGTH)
    clip_indices: np.ndarray  # (n,) indices into the `clips` of `load_samples`
    start_frames: np.ndarray  # (n,)


def cache_samples(
    dataset: Dataset, clip: Clip, settings: PaperSettings, directory: Path
) -> np.ndarray:
    """Store the samples of `clip` in `directory` unless cached. Return the (J,) sample counts."""
    path = _get_samples_path(directory, clip)
    if not path.exists():
        trajectories, descriptors = _extract_samples(dataset, clip, settings)
        # One record array per joint, so that a joint can be read separately.
        record_dtype = np.dtype(
            [
                ("steps", np.float32, 2 * settings.trajectory_length),
                ("descriptors", np.float16, hof.DESCRIPTOR_LENGTH),
                ("views", np.uint8),
                ("starts", np.int32),
            ]
        )
        arrays = {"counts": trajectories.is_valid.sum(axis=0)}
        for joint_index, joint in enumerate(JOINTS):
            start_frames = np.flatnonzero(trajectories.is_valid[:, joint_index])
            records = arrays[joint] = np.empty(len(start_frames), record_dtype)
            displacements = trajectories.displacements[start_frames, joint_index]
            records["steps"] = displacements.reshape(records["steps"].shape)
            records["descriptors"] = descriptors[start_frames, joint_index]
            records["views"] = trajectories.view_indices[start_frames]
            records["starts"] = start_frames
        with open_atomic_buffer(path) as buffer:
            np.savez(buffer, allow_pickle=False, **arrays)
    with np.load(path) as archive:
        return archive["counts"]


def load_samples(directory: Path, clips: Sequence[Clip], joint: str, view: str) -> Samples:
    """Read the samples of `joint` in `view` that `cache_samples` stored for `clips`."""
    clip_records = []
    for clip in clips:
        with np.load(_get_samples_path(directory, clip)) as archive:
            records = archive[joint]
        if view != ANY_VIEW:
            records = records[records["views"] == VIEWS.index(view)]
        clip_records.append(records)
    trajectories, descriptors, start_frames = (
        np.concatenate([records[key] for records in clip_records])
        for key in ("steps", "descriptors", "starts")
    )
    clip_indices = np.repeat(range(len(clips)), list(map(len, clip_records)))
    return Samples(trajectories, descriptors, clip_indices, start_frames)


def _get_samples_path(directory: Path, clip: Clip) -> Path:
    return directory / f"{clip.id}.npz"


def _extract_samples(
    dataset: Dataset, clip: Clip, settings: PaperSettings
) -> tuple[Trajectories, np.ndarray]:
    """Return the trajectories of `clip` and their (S, J, hof.DESCRIPTOR_LENGTH) descriptors."""
    tracks = read_validated_tracks(dataset, clip, optional=False, required_joints=JOINTS)
    if clip.frames <= settings.trajectory_length:
        # A clip without a complete trajectory is not an error, even if it cannot be decoded.
        image_size = (0, 0)
    else:
        height, width = next(dataset.video(clip).frames()).shape
        image_size = (width, height)
    trajectories = extract_trajectories(tracks, JOINTS, settings.trajectory_length, image_size)
    descriptors = np.zeros((*trajectories.is_valid.shape, hof.DESCRIPTOR_LENGTH), np.float16)
    if len(descriptors):
        centres = (trajectories.centres + 0.5) / image_size
        side_lengths = trajectories.heights * settings.patch_size / image_size[1]
        frames = _read_validated_frames(dataset.video(clip), clip.frames, settings.frame_height)
        for span in hof.compute_spans(frames, settings.hof_settings, stride=1):
            patches = hof.Patches(centres[span.start], side_lengths[span.start], span.image_size)
            descriptors[span.start] = patches.compute_descriptors(span)
    return trajectories, descriptors


def _read_validated_frames(
    video: Video, expected_frame_count: int, frame_height: int
) -> Iterator[np.ndarray]:
    """Yield the frames, and raise if any is missing or corrupt, which would misalign the tracks."""
    frames, frame_count = video.frames(height=frame_height), 0
    for frame in islice(frames, expected_frame_count):
        frame_count += 1
        yield frame
    frame_count += sum(1 for _ in frames)
    if frame_count != expected_frame_count:
        raise DatasetError(
            f"{video.path}: has {frame_count} frames, but its tracks have {expected_frame_count}"
        )
    if video.warnings:
        raise DatasetError(video.warnings[0])
