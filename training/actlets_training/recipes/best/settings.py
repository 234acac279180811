"""The joints and hyperparameters of the `best` recipe."""

from typing import Annotated, Literal

from pydantic import Field

from ...schema import StoredRecord

# Optical flow barely distinguishes left limbs from right ones, so both use the same actlets.
JOINT_TYPES = ("head", "pelvis", "shoulder", "elbow", "wrist", "knee", "ankle")
_UNPAIRED_TYPES, _PAIRED_TYPES = JOINT_TYPES[:2], JOINT_TYPES[2:]
JOINTS = (
    *_UNPAIRED_TYPES,
    *(f"{side}_{joint_type}" for joint_type in _PAIRED_TYPES for side in ("left", "right")),
)
JOINT_TYPE_INDICES = tuple(JOINT_TYPES.index(joint.rpartition("_")[2]) for joint in JOINTS)
PELVIS_INDEX = JOINTS.index("pelvis")
FIRST_PAIRED_INDEX = len(_UNPAIRED_TYPES)
# In frames at the motion volume's rate.
TRAJECTORY_LENGTH = 8


class BestSettings(StoredRecord, frozen=True, extra="forbid", allow_inf_nan=False):
    """The `settings` of a bank of the `best` recipe."""

    # The version of the motion volume and of the layer table that the weights require.
    architecture: Annotated[Literal[1], Field(alias="architecture")] = 1
    # The channel count at the fine resolution. The coarse resolution has twice as many.
    width: Annotated[int, Field(alias="width", ge=4, le=1024)] = 64
    # Trajectory clusters per joint type.
    cluster_count: Annotated[int, Field(alias="clusters", ge=2, le=1024)] = 32

    # The mean number of times that a step of the dataset is sampled.
    epochs: Annotated[float, Field(alias="epochs", gt=0)] = 24
    batch_size: Annotated[int, Field(alias="batch_size", ge=2)] = 8
    # The size of a training window: its volume steps, and its side length in cells.
    window_steps: Annotated[int, Field(alias="window_steps", ge=2)] = 12
    window_cells: Annotated[int, Field(alias="window_cells", ge=4)] = 24
    learning_rate: Annotated[float, Field(alias="learning_rate", gt=0)] = 0.01
    weight_decay: Annotated[float, Field(alias="weight_decay", ge=0)] = 0.05
    # The loss weight of the joint positions and velocities in image coordinates.
    pose_weight: Annotated[float, Field(alias="pose_weight", ge=0)] = 1
    # The loss weight of the joint positions and velocities in body coordinates.
    posture_weight: Annotated[float, Field(alias="posture_weight", ge=0)] = 1
    # The probability that a window is overlaid with a scrambled window of another clip.
    clutter_probability: Annotated[float, Field(alias="clutter", ge=0, le=1)] = 0.5
    # The probability that a window's edge channels are set to zero.
    motion_only_probability: Annotated[float, Field(alias="motion_only", ge=0, le=1)] = 0.25
