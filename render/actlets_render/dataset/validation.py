"""Integrity and consistency checks of one clip's files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import av
import numpy as np

from actlets_common.errors import DatasetError
from mocap_synth.annotation.tracks import Tracks
from mocap_synth.character.joints import COCO_NAMES

from .clip_files import (
    list_stored_passes,
    list_stored_suffixes,
    open_video,
    read_passes,
    validate_timing,
)
from .reader import Dataset
from .records import Clip
from .seal import SEAL_KEY
from .tracks import read_validated_tracks

_TOLERANCE_PIXELS = 0.02
# Joints are stored as float32, whose projection error grows as they approach the camera.
_RELATIVE_TOLERANCE = 2e-6


def find_clip_errors(dataset: Dataset, clip: Clip, *, trust_seals: bool = False) -> list[str]:
    """Check the clip's files, and return at most one error message per file.

    With `trust_seals`, a video is not decoded if it matches the checksum in a sealed record.
    """
    errors: dict[str, str] = {}

    @contextmanager
    def collect_error(suffix: str) -> Iterator[None]:
        try:
            yield
        except DatasetError as error:
            errors[suffix] = str(error)
        except OSError as error:
            errors[suffix] = f"{dataset.get_display_path(clip, suffix)}: {error.strerror}"
        except ValueError as error:
            errors[suffix] = f"{dataset.get_display_path(clip, suffix)}: {error}"

    suffixes = list_stored_suffixes(dataset, clip)
    for suffix in suffixes:
        with collect_error(suffix):
            dataset.verify_checksum(clip, suffix)
    frame_size = None
    if ".mp4" not in errors:
        is_trusted = trust_seals and hasattr(clip, SEAL_KEY) and "mp4" in clip.checksums
        with collect_error(".mp4"):
            frame_size = _validate_video(dataset, clip, decode=not is_trusted)
    if ".npz" not in errors:
        with collect_error(".npz"):
            tracks = read_validated_tracks(dataset, clip)
            _validate_extrinsics(tracks.world_to_camera)
            _validate_projection(tracks, frame_size)
            _validate_coco_keypoints(tracks)
            _validate_visible_region(tracks, frame_size)
    if frame_size and ".h5" in suffixes and ".h5" not in errors:
        with collect_error(".h5"):
            _validate_passes(dataset, clip, frame_size)
    return list(errors.values())


def _validate_video(dataset: Dataset, clip: Clip, *, decode: bool) -> tuple[int, int]:
    """Check the video against the manifest and the config, and return its width and height."""
    with open_video(dataset, clip) as stream:
        frame_count = _count_decoded_frames(stream) if decode else stream.frames
        validate_timing(dataset, clip, stream, frame_count)
        width, height = stream.codec_context.width, stream.codec_context.height
    resolution = [width, height]
    expected_resolution = dataset.header.config.get("resolution", resolution)
    if expected_resolution != resolution:
        raise ValueError(
            f"has resolution {resolution}, but the config has resolution={expected_resolution}"
        )
    return width, height


def _count_decoded_frames(stream: av.VideoStream) -> int:
    # The pixels are discarded, so the deblocking filter is unnecessary.
    stream.codec_context.options = {"err_detect": "explode", "skip_loop_filter": "all"}
    assert isinstance(stream.container, av.container.InputContainer)
    frame_count = 0
    for frame in stream.container.decode(stream):
        if frame.is_corrupt:
            raise ValueError(f"frame {frame_count} is corrupt")
        frame_count += 1
    return frame_count


def _validate_extrinsics(world_to_camera: np.ndarray) -> None:
    rotations = world_to_camera[:, :3, :3]
    products = rotations @ rotations.swapaxes(1, 2)
    is_orthonormal = np.isclose(products, np.eye(3), atol=1e-4).all(axis=(1, 2))
    is_rigid = is_orthonormal & (world_to_camera[:, 3] == [0, 0, 0, 1]).all(axis=1)
    if not is_rigid.all():
        raise ValueError(f"world_to_camera of frame {is_rigid.argmin()} is not a rigid transform")


def _validate_projection(tracks: Tracks, frame_size: tuple[int, int] | None) -> None:
    """Check that joints_3d projects onto joints_2d, and that visible joints are in the frame."""
    joint_names, pixels = tracks.joint_names.tolist(), tracks.joints_2d.astype(float)
    rotations = tracks.world_to_camera[:, :3, :3]
    translations = tracks.world_to_camera[:, None, :3, 3]
    homogeneous_points = (tracks.joints_3d @ rotations.swapaxes(1, 2) + translations) @ tracks.K.T
    depths = homogeneous_points[..., 2:]
    extent = 1 + np.abs(tracks.joints_3d).max(initial=0) + np.abs(translations).max(initial=0)
    rounding_error = _RELATIVE_TOLERANCE * extent * (np.abs(tracks.K).max() + np.abs(pixels))
    # Compare in homogeneous coordinates, because the depth may be close to 0.
    residuals = np.abs(homogeneous_points[..., :2] - pixels * depths)
    is_mismatch = (residuals > _TOLERANCE_PIXELS * np.abs(depths) + rounding_error).any(axis=2)
    _raise_for_invalid_joint(
        is_mismatch, joint_names, "differs between joints_2d and projected joints_3d"
    )
    if frame_size:
        half_size = np.divide(frame_size, 2)
        is_outside = (np.abs(pixels + 0.5 - half_size) > half_size + 0.01).any(axis=2)
        is_invalid = (is_outside | (depths[..., 0] <= 0)) & (tracks.visible != 0)
        _raise_for_invalid_joint(
            is_invalid, joint_names, "is marked visible, but is outside the frustum"
        )


def _validate_coco_keypoints(tracks: Tracks) -> None:
    joint_names, keypoints = tracks.joint_names.tolist(), tracks.coco_keypoints
    if keypoints is None or not set(COCO_NAMES) <= set(joint_names):
        return
    joint_indices = [joint_names.index(name) for name in COCO_NAMES]
    expected_pixels = tracks.joints_2d[:, joint_indices].astype(float)
    is_mismatch = (np.abs(keypoints[..., :2] - expected_pixels) > _TOLERANCE_PIXELS).any(axis=2)
    is_invalid = is_mismatch & (keypoints[..., 2] > 0)
    _raise_for_invalid_joint(is_invalid, COCO_NAMES, "differs between coco_keypoints and joints_2d")


def _validate_visible_region(tracks: Tracks, frame_size: tuple[int, int] | None) -> None:
    """Check that visible_box is in the frame, and is empty exactly where visible_area is 0."""
    boxes, areas = tracks.visible_box, tracks.visible_area
    if boxes is None or areas is None or not frame_size:
        return
    corners, box_sizes = boxes[:, :2] + 0.5, boxes[:, 2:]
    is_in_frame = (corners >= -0.01) & (corners + box_sizes <= np.add(frame_size, 0.01))
    is_valid = is_in_frame.all(axis=1) & (areas >= 0) & ((box_sizes > 0).all(axis=1) == (areas > 0))
    if not is_valid.all():
        frame_index = is_valid.argmin()
        raise ValueError(
            f"visible_box and visible_area of frame {frame_index} are inconsistent with each "
            f"other or with the frame size: {boxes[frame_index].tolist()} and {areas[frame_index]}"
        )


def _raise_for_invalid_joint(
    is_invalid: np.ndarray, joint_names: Sequence[str], cause: str
) -> None:
    """Raise ValueError for the first true element of the (T, J) mask `is_invalid`."""
    if is_invalid.any():
        frame_index, joint_index = np.argwhere(is_invalid)[0]
        raise ValueError(f"{joint_names[joint_index]} in frame {frame_index} {cause}")


def _validate_passes(dataset: Dataset, clip: Clip, frame_size: tuple[int, int]) -> None:
    # Without a checksum, corruption is detected only by decompressing every frame.
    frame_indices = {0, clip.frames - 1} if "h5" in clip.checksums else range(clip.frames)
    pass_names = list_stored_passes(dataset)
    for frame_index in frame_indices:
        read_passes(dataset, clip, pass_names, range(frame_index, frame_index + 1), frame_size)
