"""Conversions between a `SkeletalAnimation` and the poses of an armature with any bone axes.

A skinning matrix (4, 4) maps a point from the rest pose to its position in the current pose.
"""

from typing import Any

import numpy as np

from ...character.model import Character
from ...character.skinning import SkeletalAnimation
from ...errors import CharacterError
from ...math.rotations import to_matrix, to_quaternion
from .keyframes import ActionWriter

_MAX_STRAIN = 2e-3  # the tracks are invalid for a bone with more scale or shear


def write_action(
    armature: Any, animation: SkeletalAnimation, armature_to_character: np.ndarray, action_name: str
) -> None:
    """Keyframe the bones of `animation` and their ancestors in a new action of `armature`.

    An ancestor that is not in `animation` is keyframed at rest relative to its parent.
    `armature_to_character` (4, 4) maps the armature's object space to the character's space.
    """
    matrices = np.tile(np.eye(4), (*animation.translations.shape[:2], 1, 1))
    matrices[..., :3, :3] = to_matrix(animation.rotations)
    matrices[..., :3, 3] = animation.translations
    matrices = np.linalg.inv(armature_to_character) @ matrices @ armature_to_character
    bone_names, bones = animation.character.bone_names, armature.data.bones
    matrices_by_name = dict(zip(bone_names, matrices.swapaxes(0, 1), strict=True))
    keyed_bone_names = {
        bone.name for name in bone_names for bone in (bones[name], *bones[name].parent_recursive)
    }
    identity_matrices = np.broadcast_to(np.eye(4), matrices[:, 0].shape)

    def get_skinning_matrices(bone: Any) -> np.ndarray:
        while bone is not None and bone.name not in matrices_by_name:
            bone = bone.parent
        return identity_matrices if bone is None else matrices_by_name[bone.name]

    writer = ActionWriter(armature, action_name)
    for bone in bones:
        if bone.name in keyed_bone_names:
            basis_matrices = _compute_basis_matrices(
                bone, get_skinning_matrices(bone), get_skinning_matrices(bone.parent)
            )
            writer.write_transforms(armature.pose.bones[bone.name], basis_matrices, bone.name)


def _compute_basis_matrices(
    bone: Any, skinning_matrices: np.ndarray, parent_skinning_matrices: np.ndarray
) -> np.ndarray:
    """Compute the `matrix_basis` values (T, 4, 4) that give `bone` its `skinning_matrices`."""
    from mathutils import Matrix  # importable only after bpy

    rest_matrix = np.array(bone.matrix_local)
    if bone.use_inherit_rotation and bone.use_local_location:
        inverse_parent_matrices = np.linalg.inv(parent_skinning_matrices @ rest_matrix)
        return inverse_parent_matrices @ skinning_matrices @ rest_matrix
    parent_rest_matrix = bone.parent.matrix_local if bone.parent else Matrix()
    poses = skinning_matrices @ rest_matrix
    parent_poses = parent_skinning_matrices @ np.array(parent_rest_matrix)
    return np.array(
        [
            bone.convert_local_to_pose(
                Matrix(pose),
                bone.matrix_local,
                parent_matrix=Matrix(parent_pose),
                parent_matrix_local=parent_rest_matrix,
                invert=True,
            )
            for pose, parent_pose in zip(poses, parent_poses, strict=True)
        ]
    )


def read_skinning_matrices(armature: Any, character: Character) -> np.ndarray:
    """Return the skinning matrices (B, 4, 4) of an evaluated `armature`, from object to world."""
    pose_bones = armature.pose.bones
    if missing_names := [name for name in character.bone_names if name not in pose_bones]:
        raise CharacterError(f"{armature.name}: is missing these bones: {', '.join(missing_names)}")
    return np.array(
        [
            armature.matrix_world @ pose_bone.matrix @ pose_bone.bone.matrix_local.inverted()
            for pose_bone in (pose_bones[name] for name in character.bone_names)
        ]
    )


def to_animation(character: Character, skinning_matrices: np.ndarray) -> SkeletalAnimation:
    """Convert rigid `skinning_matrices` (T, B, 4, 4), in the character's space, to an animation."""
    rotations = skinning_matrices[..., :3, :3]
    strains = np.abs(rotations @ rotations.swapaxes(-1, -2) - np.eye(3)).max((0, 2, 3))
    if strains.max() > _MAX_STRAIN:
        raise CharacterError(
            f"bone {character.bone_names[strains.argmax()]} is scaled or stretched, but tracks "
            "need rigid bones. Clear its scale; if the armature's scale is non-uniform, apply it."
        )
    return SkeletalAnimation(character, to_quaternion(rotations), skinning_matrices[..., :3, 3])
