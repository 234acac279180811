"""Validation of the shapes, dtypes and values of a clip's track arrays."""

from collections.abc import Sequence

import numpy as np

from actlets_common.errors import DatasetError
from mocap_synth.annotation.tracks import Tracks
from mocap_synth.character.joints import COCO_NAMES

from .reader import Dataset
from .records import Clip


def read_validated_tracks(
    dataset: Dataset, clip: Clip, *, optional: bool = True, required_joints: Sequence[str] = ()
) -> Tracks:
    """Read the clip's tracks, raising DatasetError if they fail `validate_tracks`."""
    tracks = dataset.tracks(clip, optional=optional)
    try:
        validate_tracks(tracks, clip.frames, required_joints)
    except ValueError as error:
        raise DatasetError(f"{dataset.get_display_path(clip, '.npz')}: {error}") from error
    return tracks


def validate_tracks(tracks: Tracks, frame_count: int, required_joints: Sequence[str] = ()) -> None:
    """Raise ValueError unless `tracks` has `required_joints`, finite values and valid shapes."""
    joint_names = tracks.joint_names.ravel().tolist()
    if missing_joints := [name for name in required_joints if name not in joint_names]:
        raise ValueError(f"no track for {', '.join(missing_joints)}")
    joint_count = len(joint_names)
    expected_shapes = {
        "joint_names": (joint_count,),
        "joints_2d": (frame_count, joint_count, 2),
        "joints_3d": (frame_count, joint_count, 3),
        "visible": (frame_count, joint_count),
        "K": (3, 3),
        "world_to_camera": (frame_count, 4, 4),
        "height_px": (frame_count,),
        "view_angle": (frame_count,),
        "joint_rotations": (frame_count, joint_count, 4),
        "coco_keypoints": (frame_count, len(COCO_NAMES), 3),
        "box": (frame_count, 4),
        "visible_box": (frame_count, 4),
        "visible_area": (frame_count,),
    }
    for key, array in tracks.to_arrays().items():
        if array.shape != expected_shapes[key]:
            raise ValueError(
                f"{key} has shape {array.shape}, expected {expected_shapes[key]} "
                f"for frames={frame_count} in the manifest"
            )
        if array.dtype.kind not in ("U" if key == "joint_names" else "buif"):
            raise ValueError(f"{key} has the unsupported dtype {array.dtype}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{key} contains non-finite values")
