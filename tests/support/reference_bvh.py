"""A reference BVH reader and writer that share no code with the product, and pose error metrics."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

ROLES = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
# The joint names of ROLES, in each naming scheme of the test files.
NAMING_SCHEMES = [
    ("{Side}Arm", "{Side}ForeArm", "{Side}Hand", "{Side}UpLeg", "{Side}Leg", "{Side}Foot"),
    ("{s}Shldr", "{s}ForeArm", "{s}Hand", "{s}Thigh", "{s}Shin", "{s}Foot"),
    ("{Side}Shoulder", "{Side}Elbow", "{Side}Wrist", "{Side}Hip", "{Side}Knee", "{Side}Ankle"),
]
SEGMENTS = [
    (f"{side}_{a}", f"{side}_{b}")
    for side in ("left", "right")
    for a, b in (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle"))
]


@dataclass
class Joint:
    name: str  # "" for an End Site
    parent: int
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


@dataclass
class Recording:
    joints: list[Joint]
    values: np.ndarray  # (frames, channels)
    frame_time: float

    @classmethod
    def read(cls, path):
        hierarchy, motion = Path(path).read_text().split("MOTION")
        joints, stack = [], [-1]
        for keyword, *tokens in filter(None, map(str.split, hierarchy.splitlines())):
            match keyword:
                case "ROOT" | "JOINT":
                    joints.append(Joint(tokens[0], stack[-1]))
                case "End":
                    joints.append(Joint("", stack[-1]))
                case "{":
                    stack.append(len(joints) - 1)
                case "}":
                    stack.pop()
                case "OFFSET":
                    joints[-1].offset = np.array(tokens, float)
                case "CHANNELS":
                    joints[-1].channels = tokens[1:]
        _, frame_time_line, *rows = motion.strip().splitlines()
        return cls(joints, np.loadtxt(rows, ndmin=2), float(frame_time_line.split()[-1]))

    def write(self, path):
        rows = [" ".join(f"{value:.6f}" for value in row) for row in self.values]
        header = ["MOTION", f"Frames: {len(rows)}", f"Frame Time: {self.frame_time:.7f}"]
        Path(path).write_text("\n".join(["HIERARCHY", *self._format_joint(0), *header, *rows, ""]))
        return Path(path)

    def find_joint_index(self, name):
        return [joint.name for joint in self.joints].index(name)

    def find_column(self, name, channel):
        index = self.find_joint_index(name)
        first_column = sum(len(joint.channels) for joint in self.joints[:index])
        return first_column + self.joints[index].channels.index(channel)

    def compute_world_transforms(self):
        """Return lists of each joint's positions (T, 3) and of its Rotation."""
        positions, rotations, columns = [], [], iter(self.values.T)
        for joint in self.joints:
            position = np.tile(joint.offset, (len(self.values), 1))
            axis_order, angles = "", []
            for channel in joint.channels:
                if channel.endswith("position"):
                    position[:, "XYZ".index(channel[0])] = next(columns)
                else:
                    axis_order += channel[0]
                    angles.append(next(columns))
            rotation = Rotation.identity(len(self.values))
            if axis_order:
                rotation = Rotation.from_euler(axis_order, np.stack(angles, axis=1), degrees=True)
            if joint.parent >= 0:
                position = positions[joint.parent] + rotations[joint.parent].apply(position)
                rotation = rotations[joint.parent] * rotation
            positions.append(position)
            rotations.append(rotation)
        return positions, rotations

    def compute_limb_positions(self, frames, up_axis="y"):
        """Return the limb joints' Z-up positions (T, 3) at fractional `frames`, by role name."""
        names = [joint.name for joint in self.joints]
        scheme = next(
            scheme for scheme in NAMING_SCHEMES if scheme[0].format(Side="Left", s="l") in names
        )
        positions = {}
        for side in ("left", "right"):
            for role, pattern in zip(ROLES, scheme, strict=True):
                index = names.index(pattern.format(Side=side.title(), s=side[0]))
                x, y, z = (
                    np.interp(frames, np.arange(len(coordinates)), coordinates)
                    for coordinates in self._world_positions[index].T
                )
                components = [x, -z, y] if up_axis == "y" else [x, y, z]
                positions[f"{side}_{role}"] = np.stack(components, axis=1)
        return positions

    @cached_property
    def _world_positions(self):
        return self.compute_world_transforms()[0]

    def _format_joint(self, index):
        joint = self.joints[index]
        declaration = f"{'JOINT' if index else 'ROOT'} {joint.name}" if joint.name else "End Site"
        lines = [declaration, "{", "OFFSET {:.6f} {:.6f} {:.6f}".format(*joint.offset)]
        if joint.name:
            lines.append(f"CHANNELS {len(joint.channels)} {' '.join(joint.channels)}")
        for child_index, child in enumerate(self.joints):
            if child.parent == index:
                lines += self._format_joint(child_index)
        return [*lines, "}"]


def compute_limb_errors(source, retargeted):
    """Return the angles (segments, T), in degrees, between two sets of named joints.

    The headings are first aligned by one rotation about Z.
    """
    segments = np.array(
        [[joints[b] - joints[a] for a, b in SEGMENTS] for joints in (retargeted, source)]
    )
    actual, expected = segments / np.linalg.norm(segments, axis=-1, keepdims=True)
    actual_xy, expected_xy = (vectors[..., :2] @ [1, 1j] for vectors in (actual, expected))
    heading = np.angle((actual_xy * expected_xy.conj()).sum())
    aligned_vectors = Rotation.from_euler("z", heading).apply(expected.reshape(-1, 3))
    cosines = (actual * aligned_vectors.reshape(expected.shape)).sum(-1)
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


def compute_leg_length(joints):
    segments = (("left_hip", "left_knee"), ("left_knee", "left_ankle"))
    return sum(np.linalg.norm(joints[a] - joints[b], axis=-1).mean() for a, b in segments)


def compute_excess_foot_slide(source, retargeted, fps):
    """Return the mean ankle speed of `retargeted` minus that of `source`, in metres per second.

    `source` is scaled to the leg length of `retargeted`. Only frames in which its ankle is slower
    than 5 cm/s count; the result is None if there are none.
    """
    scale = compute_leg_length(retargeted) / compute_leg_length(source)
    speeds, source_speeds = (
        np.linalg.norm(np.diff([joints["left_ankle"], joints["right_ankle"]], axis=1), axis=-1)
        * fps
        for joints in (retargeted, source)
    )
    is_stationary = source_speeds * scale < 0.05
    if not is_stationary.any():
        return None
    return float((speeds - source_speeds * scale)[is_stationary].mean())
