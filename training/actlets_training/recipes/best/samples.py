"""The training sample of a clip: its motion volume and the joint targets at every step."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from actlets_common.errors import DatasetError
from actlets_common.io.atomic import open_atomic_buffer
from actlets_render.dataset.reader import Dataset
from actlets_render.dataset.records import Clip
from actlets_render.dataset.tracks import read_validated_tracks
from mocap_synth.annotation.tracks import Tracks

from ...data.trajectories import get_image_positions, get_joint_indices
from ...features.motion_volume import FPS, FRAME_HEIGHT, STEP_FRAME_COUNT, compute_motion_volume
from .augmentation import Augmentation
from .posture import compute_postures
from .settings import JOINTS, TRAJECTORY_LENGTH

# Clamping projects nearer points, and those behind the camera, outside the image.
_MIN_DEPTH_METRES = 0.05
# From the first frame of a volume step to its middle frame.
_MIDDLE_FRAME_OFFSET = STEP_FRAME_COUNT // 2


@dataclass(frozen=True, eq=False)
class Sample:
    """The J joints at the middle frames of the S steps of a clip's volume."""

    clip: Clip
    augmentation: Augmentation
    volume_path: Path
    positions: np.ndarray  # (S, J, 2) x and y in cells, from the volume's top left corner
    heights: np.ndarray  # (S,) character heights, in cells
    trajectories: np.ndarray  # (S, J, L, 2) in character heights, without the camera's motion
    postures: np.ndarray  # (S, 4, J, 3)
    is_valid: np.ndarray  # (S, J) inside the image, and with a complete trajectory

    def load_volume(self) -> np.ndarray:
        """Memory-map the (S, rows, columns, 32) volume: all volumes may not fit in memory."""
        return np.load(self.volume_path, mmap_mode="r")

    def get_start_frame(self, step_index: int) -> int:
        """Return the index of the clip frame at which the trajectories of `step_index` start."""
        middle_frame_index = step_index * STEP_FRAME_COUNT + _MIDDLE_FRAME_OFFSET
        return round((middle_frame_index - TRAJECTORY_LENGTH // 2) * self.clip.fps / FPS)


def create_sample(dataset: Dataset, clip: Clip, volume_directory: Path, seed: int) -> Sample:
    """Compute the sample of `clip`, and cache its volume in `volume_directory`."""
    tracks = read_validated_tracks(dataset, clip, optional=False, required_joints=JOINTS)
    video = dataset.video(clip)
    pixel_positions = get_image_positions(tracks, JOINTS)
    # The clip frames that correspond to the frames at the volume's rate.
    frame_indices = np.arange(0, clip.frames - 0.5, clip.fps / FPS).round().astype(int)
    world_positions = tracks.joints_3d[:, get_joint_indices(tracks, JOINTS)][frame_indices]
    camera_flow = _compute_camera_flow(tracks, frame_indices, world_positions)
    displacements = np.diff(pixel_positions[frame_indices], axis=0) - camera_flow

    volume_path = volume_directory / f"{clip.id}.npy"
    augmentation = Augmentation.sample_for_clip(seed, clip.id)
    if not volume_path.exists():
        frames = video.frames(height=FRAME_HEIGHT, fps=FPS)
        volume = compute_motion_volume(augmentation.augment_frames(frames))
        with open_atomic_buffer(volume_path) as buffer:
            np.save(buffer, volume)
    step_count, row_count, column_count, _ = np.load(volume_path, mmap_mode="r").shape
    if abs(step_count * STEP_FRAME_COUNT - len(displacements)) > 2 * STEP_FRAME_COUNT:
        raise DatasetError(
            f"{video.path}: has about {round(step_count * STEP_FRAME_COUNT * clip.fps / FPS) + 1} "
            f"frames, but its tracks have {clip.frames}"
        )

    image_size = np.array(next(video.frames()).shape[::-1])
    cells_per_pixel = np.array([column_count, row_count]) / image_size
    middle_frame_indices = np.arange(step_count) * STEP_FRAME_COUNT + _MIDDLE_FRAME_OFFSET
    clip_frame_indices = frame_indices[np.minimum(middle_frame_indices, len(frame_indices) - 1)]
    positions = (pixel_positions[clip_frame_indices] + 0.5) * cells_per_pixel
    pixel_heights = np.maximum(tracks.height_px[clip_frame_indices], 1)
    half_step_count = TRAJECTORY_LENGTH // 2
    padded_displacements = np.pad(
        displacements, ((half_step_count, 3 * half_step_count), (0, 0), (0, 0))
    )
    windows = sliding_window_view(padded_displacements, TRAJECTORY_LENGTH, axis=0)
    windows = windows[middle_frame_indices].swapaxes(2, 3)
    is_valid_step = (
        (middle_frame_indices >= half_step_count)
        & (middle_frame_indices + half_step_count <= len(displacements))
        & (tracks.height_px[clip_frame_indices] > 0)
    )
    is_inside = ((positions >= 0) & (positions < (column_count, row_count))).all(axis=2)
    return Sample(
        clip=clip,
        augmentation=augmentation,
        volume_path=volume_path,
        positions=positions.astype(np.float32),
        heights=(pixel_heights * cells_per_pixel[1]).astype(np.float32),
        trajectories=(windows / pixel_heights[:, None, None, None]).astype(np.float32),
        postures=compute_postures(world_positions, middle_frame_indices),
        is_valid=is_inside & is_valid_step[:, None],
    )


def _compute_camera_flow(
    tracks: Tracks, frame_indices: np.ndarray, world_positions: np.ndarray
) -> np.ndarray:
    """Return the (T - 1, J, 2) pixel displacements that camera motion alone gives the joints."""

    def project_joints(world_to_camera: np.ndarray) -> np.ndarray:
        rotated_positions = world_positions[1:] @ world_to_camera[:, :3, :3].swapaxes(1, 2)
        homogeneous_points = (rotated_positions + world_to_camera[:, None, :3, 3]) @ tracks.K.T
        return homogeneous_points[..., :2] / np.maximum(
            homogeneous_points[..., 2:], _MIN_DEPTH_METRES
        )

    extrinsics = tracks.world_to_camera[frame_indices]
    return project_joints(extrinsics[1:]) - project_joints(extrinsics[:-1])
