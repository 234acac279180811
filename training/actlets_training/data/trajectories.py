"""Fixed-length joint trajectories from a clip's tracks, labelled with their view."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mocap_synth.annotation.tracks import Tracks

# In order of increasing view angle, 90 degrees apart.
VIEWS = ("front", "left", "back", "right")
_FAR_SIDE_PREFIX_BY_VIEW = {"left": "right_", "right": "left_"}


@dataclass(frozen=True, eq=False)
class Trajectories:
    """The next L displacements of J joints from S start frames."""

    displacements: np.ndarray  # (S, J, L, 2) in character heights
    centres: np.ndarray  # (S, J, 2) mean positions, in pixels
    heights: np.ndarray  # (S,) mean character heights, in pixels
    view_indices: np.ndarray  # (S,) indices into VIEWS
    is_valid: np.ndarray  # (S, J) on the near side, and inside the image in every frame


def is_near_side(joint: str, view: str) -> bool:
    """Return False if the body occludes `joint` in the side view `view`, and True otherwise."""
    prefix = _FAR_SIDE_PREFIX_BY_VIEW.get(view)
    return prefix is None or not joint.startswith(prefix)


def get_joint_indices(tracks: Tracks, joints: Sequence[str]) -> list[int]:
    """Return the indices of the named `joints` on the joint axis of `tracks`."""
    joint_names = tracks.joint_names.tolist()
    return [joint_names.index(joint) for joint in joints]


def get_image_positions(tracks: Tracks, joints: Sequence[str]) -> np.ndarray:
    """Return the (T, J, 2) float32 positions of the named `joints`, in pixels."""
    return tracks.joints_2d[:, get_joint_indices(tracks, joints)].astype(np.float32)


def extract_trajectories(
    tracks: Tracks, joints: Sequence[str], step_count: int, image_size: tuple[int, int]
) -> Trajectories:
    """Extract every trajectory of `step_count` steps. `image_size` is (width, height) in pixels."""

    def to_windows(values: np.ndarray) -> np.ndarray:
        if len(values) <= step_count:
            return np.zeros((0, *values.shape[1:], step_count + 1), values.dtype)
        return sliding_window_view(values, step_count + 1, axis=0)

    positions = get_image_positions(tracks, joints)
    position_windows = to_windows(positions).swapaxes(2, 3)
    heights = to_windows(tracks.height_px).mean(axis=1)
    # A circular mean, because 179 and -179 degrees are both back views.
    directions = to_windows(np.exp(1j * np.radians(tracks.view_angle))).sum(axis=1)
    # np.angle reads strided arrays, for which AVX-512 results depend on the memory address.
    angles = np.degrees(np.arctan2(directions.imag.copy(), directions.real.copy()))
    view_indices = np.rint(angles / 90).astype(int) % len(VIEWS)
    is_near = np.array([[is_near_side(joint, view) for joint in joints] for view in VIEWS])
    is_inside = ((positions >= -0.5) & (positions <= np.subtract(image_size, 0.5))).all(axis=2)
    is_inside &= (tracks.height_px > 0)[:, None]
    displacements = np.diff(position_windows, axis=2) / np.maximum(heights, 1)[:, None, None, None]
    return Trajectories(
        displacements=displacements.astype(np.float32),
        centres=position_windows.mean(axis=2),
        heights=heights,
        view_indices=view_indices,
        is_valid=is_near[view_indices] & to_windows(is_inside).all(axis=2),
    )
