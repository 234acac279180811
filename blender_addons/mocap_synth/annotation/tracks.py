"""The ground truth of one clip, and its serialization."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# The entries of a clip's .npz file, in file order.
REQUIRED_TRACK_KEYS = (
    "joint_names",
    "joints_2d",
    "joints_3d",
    "visible",
    "K",
    "world_to_camera",
    "height_px",
    "view_angle",
)
OPTIONAL_TRACK_KEYS = ("joint_rotations", "coco_keypoints", "box", "visible_box", "visible_area")


@dataclass(frozen=True)
class Tracks:
    """The arrays of a clip's .npz file, for T frames and J joints."""

    joint_names: np.ndarray  # (J,)
    joints_2d: np.ndarray  # (T, J, 2) pixels; the top-left pixel's centre is (0, 0)
    joints_3d: np.ndarray  # (T, J, 3) metres, Z up, floor at 0
    visible: np.ndarray  # (T, J)
    K: np.ndarray  # (3, 3) camera intrinsics
    world_to_camera: np.ndarray  # (T, 4, 4) OpenCV axes
    height_px: np.ndarray  # (T,) standing height, projected at the depth of the pelvis
    view_angle: np.ndarray  # (T,) degrees: 0 from the front, 90 from the character's left
    # Training does not need these, so external datasets may omit them.
    joint_rotations: np.ndarray | None = None  # (T, J, 4) w, x, y, z, from the standard pose
    coco_keypoints: np.ndarray | None = None  # (T, 17, 3) x, y and COCO's visibility flag
    box: np.ndarray | None = None  # (T, 4) x, y, width and height of the character, in pixels
    visible_box: np.ndarray | None = None  # (T, 4) the same for its visible pixels; 0 if none
    visible_area: np.ndarray | None = None  # (T,) the number of its visible pixels

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Tracks":
        """Deserialize `arrays` by file key. Raise KeyError if a required key is missing."""
        return cls(
            joint_names=arrays["joint_names"],
            joints_2d=arrays["joints_2d"],
            joints_3d=arrays["joints_3d"],
            visible=arrays["visible"],
            K=arrays["K"],
            world_to_camera=arrays["world_to_camera"],
            height_px=arrays["height_px"],
            view_angle=arrays["view_angle"],
            joint_rotations=arrays.get("joint_rotations"),
            coco_keypoints=arrays.get("coco_keypoints"),
            box=arrays.get("box"),
            visible_box=arrays.get("visible_box"),
            visible_area=arrays.get("visible_area"),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays by file key, in file order, omitting those that are None."""
        arrays = {
            "joint_names": self.joint_names,
            "joints_2d": self.joints_2d,
            "joints_3d": self.joints_3d,
            "visible": self.visible,
            "K": self.K,
            "world_to_camera": self.world_to_camera,
            "height_px": self.height_px,
            "view_angle": self.view_angle,
            "joint_rotations": self.joint_rotations,
            "coco_keypoints": self.coco_keypoints,
            "box": self.box,
            "visible_box": self.visible_box,
            "visible_area": self.visible_area,
        }
        return {key: array for key, array in arrays.items() if array is not None}

    def save(self, path: Path) -> None:
        """Write the arrays to `path` as a compressed .npz file."""
        arrays: dict[str, Any] = self.to_arrays()
        buffer = io.BytesIO()  # numpy's writer does not fail cleanly on a full disk
        np.savez_compressed(buffer, **arrays)
        path.write_bytes(buffer.getbuffer())
