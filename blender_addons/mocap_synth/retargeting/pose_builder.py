"""The mutable pose of a character during retargeting."""

from collections.abc import Container
from itertools import pairwise

import numpy as np

from ..character.model import Character
from ..character.skinning import SkeletalAnimation
from ..math.rotations import (
    FORWARD,
    build_swing_rotation,
    compute_norms,
    normalize_vectors,
    project_onto_plane,
    rotate_vectors,
    to_quaternion,
)
from ..skeleton.limbs import Limb


class PoseBuilder:
    """The pelvis positions (T, 3), and the driven bones' `rotations` (T, 3, 3) from the rest pose.

    Every other bone moves rigidly with its nearest driven ancestor.
    """

    def __init__(self, character: Character, rotations: dict[int, np.ndarray]):
        self.character = character
        self.rotations = rotations
        self.pelvis = np.zeros((len(rotations[character.body.spine[0]]), 3))

    def compute_heads(self, *legs: Limb) -> dict[int, np.ndarray]:
        """Return the origins (T, 3), in metres, of all driven bones, or only of those in `legs`.

        Forward kinematics follows the humanoid's hierarchy, which may differ from the rig's.
        """
        body, rest_heads = self.character.body, self.character.heads
        rest_pelvis = self.character.rest_skeleton.compute_midpoint(body.legs)[0]
        root, chest = body.spine[0], body.spine[-1]
        heads = {root: self.pelvis + self.rotations[root] @ (rest_heads[root] - rest_pelvis)}
        lower_chains = [(root, leg.root, leg.middle, leg.end, leg.tip) for leg in legs or body.legs]
        upper_chains = [
            body.spine,
            (chest, body.neck, body.head),
            *(
                (chest, clavicle, arm.root, arm.middle, arm.end)
                for clavicle, arm in zip(body.clavicles, body.arms, strict=True)
            ),
        ]
        for chain in lower_chains if legs else upper_chains + lower_chains:
            bones = [bone for bone in chain if bone is not None and bone in self.rotations]
            for parent, bone in pairwise(bones):
                rest_offset = rest_heads[bone] - rest_heads[parent]
                heads[bone] = heads[parent] + rotate_vectors(self.rotations[parent], rest_offset)
        return heads

    def compute_min_height(self, bones: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the minimum Z (T,), in metres, of rest `points` (N, 3) fixed to `bones` (N,)."""
        heads, rest_heads = self.compute_heads(), self.character.heads
        drivers = self._find_drivers(heads)[bones]
        heights = [
            heads[bone][:, 2]
            + ((points[drivers == bone] - rest_heads[bone]) @ self.rotations[bone][:, 2].T).min(0)
            for bone in set(drivers.tolist())
        ]
        return np.min(heights, axis=0)

    def solve_limb_ik(self, limb: Limb, target: np.ndarray) -> None:
        """Move the end of `limb` to `target` (T, 3), preserving the plane in which it bends."""
        is_leg, rotations = limb in self.character.body.legs, self.rotations
        heads = self.compute_heads(limb) if is_leg else self.compute_heads()
        root, middle, end = heads[limb.root], heads[limb.middle], heads[limb.end]
        upper_length, lower_length = compute_norms(middle - root), compute_norms(end - middle)
        axis = normalize_vectors(target - root)
        min_distance = np.abs(upper_length - lower_length) + 1e-6
        distance = np.clip(compute_norms(target - root), min_distance, upper_length + lower_length)
        axial_offset = (upper_length**2 - lower_length**2 + distance**2) / (2 * distance)
        radial_offset = np.sqrt(np.maximum(upper_length**2 - axial_offset**2, 0))
        # A straight limb defines no plane, so a knee is biased forwards and an elbow backwards.
        middle_offset = project_onto_plane(middle - root, normalize_vectors(end - root))
        bias = 0.005 * (rotations[limb.root] @ (FORWARD if is_leg else -FORWARD))
        if not is_leg:  # an arm that is already at its target is unchanged
            bias *= np.minimum(compute_norms(target - end) / 0.01, 1)[:, None]
        pole = normalize_vectors(project_onto_plane(middle_offset + bias, axis))
        new_middle = root + axial_offset[:, None] * axis + radial_offset[:, None] * pole
        new_end = root + distance[:, None] * axis
        upper_swing = build_swing_rotation(middle - root, new_middle - root)
        lower_swing = build_swing_rotation(end - middle, new_end - new_middle)
        rotations[limb.root] = upper_swing @ rotations[limb.root]
        rotations[limb.middle] = lower_swing @ rotations[limb.middle]

    def to_animation(self) -> SkeletalAnimation:
        """Return the transforms of all bones."""
        heads = self.compute_heads()
        bones, driver_indices = np.unique(self._find_drivers(heads), return_inverse=True)
        rotations = np.array([self.rotations[bone] for bone in bones]).swapaxes(0, 1)
        translations = np.array([heads[bone] for bone in bones]).swapaxes(0, 1)
        translations -= rotate_vectors(rotations, self.character.heads[bones])
        quaternions = to_quaternion(rotations)
        return SkeletalAnimation(
            self.character, quaternions[:, driver_indices], translations[:, driver_indices]
        )

    def _find_drivers(self, driven_bones: Container[int]) -> np.ndarray:
        """Return, for each bone, the one of `driven_bones` whose transform it uses (B,)."""
        drivers: list[int] = []
        for bone, parent in enumerate(self.character.parents):
            parent_driver = drivers[parent] if parent >= 0 else self.character.body.spine[0]
            drivers.append(bone if bone in driven_bones else parent_driver)
        return np.array(drivers)
