"""Writes keyframes in bulk, one F-curve at a time."""

from typing import Any

import bpy
import numpy as np

from ...math.rotations import dot, normalize_vectors, to_quaternion
from .. import compat

FIRST_FRAME = 1
_LINEAR_INTERPOLATION = (
    bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value
)


class ActionWriter:
    """Assigns a new action to `owner`, and adds F-curves that start at `FIRST_FRAME`."""

    def __init__(self, owner: Any, action_name: str):
        self._add_curve = compat.create_action(owner, action_name)

    def write_property(
        self, target: Any, property_name: str, values: np.ndarray, group_name: str
    ) -> None:
        """Keyframe `property_name` of `target` with `values` (T, component_count)."""
        frame_numbers = np.arange(len(values)) + FIRST_FRAME
        for component_index, column in enumerate(values.T):
            keyframes = np.column_stack([frame_numbers, column]).astype(np.float32)
            if np.ptp(column) < 1e-7:  # a constant curve is easier to edit with two keyframes
                keyframes = keyframes[sorted({0, len(keyframes) - 1})]
            curve = self._add_curve(target.path_from_id(property_name), component_index, group_name)
            keyframe_points = curve.keyframe_points
            keyframe_points.add(len(keyframes))
            keyframe_points.foreach_set("co", keyframes.ravel())
            keyframe_points.foreach_set("interpolation", [_LINEAR_INTERPOLATION] * len(keyframes))
            curve.update()

    def write_transforms(self, target: Any, matrices: np.ndarray, group_name: str) -> None:
        """Keyframe an object or pose bone with rigid `matrices` (T, 4, 4), in its rotation mode."""
        rotation_property, rotations = _convert_rotations(matrices[:, :3, :3], target.rotation_mode)
        self.write_property(target, "location", matrices[:, :3, 3], group_name)
        self.write_property(target, rotation_property, rotations, group_name)
        self.write_property(target, "scale", np.ones((len(matrices), 3)), group_name)


def _convert_rotations(matrices: np.ndarray, rotation_mode: str) -> tuple[str, np.ndarray]:
    """Return the property for `rotation_mode`, and `matrices` (T, 3, 3) as continuous values."""
    from mathutils import Euler, Quaternion  # importable only after bpy

    quaternions = to_quaternion(matrices)
    signs = np.where(dot(quaternions[1:], quaternions[:-1]) < 0, -1, 1)
    quaternions[1:] *= np.cumprod(signs)[:, None]
    if rotation_mode == "QUATERNION":
        return "rotation_quaternion", quaternions
    if rotation_mode == "AXIS_ANGLE":
        angles = 2 * np.arccos(quaternions[:, :1].clip(-1, 1))
        return "rotation_axis_angle", np.hstack([angles, normalize_vectors(quaternions[:, 1:])])
    euler_angles = [Euler((0, 0, 0), rotation_mode)]
    for quaternion in quaternions:
        euler_angles.append(Quaternion(quaternion).to_euler(rotation_mode, euler_angles[-1]))
    return "rotation_euler", np.array(euler_angles[1:])
