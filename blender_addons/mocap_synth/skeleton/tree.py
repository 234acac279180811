"""A skeleton as a tree whose edges are weighted by bone length."""

from collections.abc import Sequence

import numpy as np

from ..math.rotations import compute_norms
from .names import matches_role


class JointTree:
    """A joint hierarchy with `positions` (T, J, 3) in T sample poses. Parents precede children.

    `paths` lists the joints from the root to each joint, and `depths` (J,) is each path's length.
    """

    def __init__(self, names: Sequence[str], parents: Sequence[int], positions: np.ndarray):
        self.names, self.parents, self.positions = names, parents, positions
        self.paths: list[list[int]] = []
        self.depths = np.zeros(len(names))
        bone_vectors = positions - positions[:, np.maximum(parents, 0)]
        bone_lengths = np.median(compute_norms(bone_vectors), axis=0)
        for joint, parent in enumerate(parents):
            self.paths.append([*(self.paths[parent] if parent >= 0 else []), joint])
            self.depths[joint] = self.depths[parent] + bone_lengths[joint] if parent >= 0 else 0
        inner_joints = set(parents)
        self.leaves = [joint for joint in range(len(names)) if joint not in inner_joints]
        # A match in the root's name, such as an actor's name, may be a prefix of every joint name.
        accessory_joints = {
            joint for joint, name in enumerate(names) if matches_role(name, "accessory")
        }
        if 0 in accessory_joints:
            accessory_joints.clear()
        self.body_leaves = [
            leaf for leaf in self.leaves if accessory_joints.isdisjoint(self.paths[leaf])
        ]

    def find_common_ancestor(self, first_joint: int, second_joint: int) -> int:
        """Return the lowest common ancestor of two joints."""
        pairs = zip(self.paths[first_joint], self.paths[second_joint], strict=False)
        return [joint for joint, other_joint in pairs if joint == other_joint][-1]

    def compute_distance(self, first_joint: int, second_joint: int) -> float:
        """Return the length of the path between two joints, in the unit of `positions`."""
        ancestor = self.find_common_ancestor(first_joint, second_joint)
        return float(
            self.depths[first_joint] + self.depths[second_joint] - 2 * self.depths[ancestor]
        )

    def get_chain(self, ancestor: int, descendant: int) -> list[int]:
        """Return the joints from `ancestor` (exclusive) to `descendant` (inclusive)."""
        return self.paths[descendant][len(self.paths[ancestor]) :]

    def find_descendant_leaves(self, joint: int) -> list[int]:
        """Return the leaves below `joint`, excluding accessories."""
        return [leaf for leaf in self.body_leaves if joint in self.paths[leaf][:-1]]

    def find_deepest_joint(self, joints: list[int], default: int) -> int:
        """Return the one of `joints` with the maximum depth, or `default` if there are none."""
        return max(joints, key=lambda joint: self.depths[joint], default=default)

    def compute_offset(self, start: int, end: int) -> np.ndarray:
        """Return the vectors (T, 3) from the joint `start` to the joint `end`."""
        return self.positions[:, end] - self.positions[:, start]
