"""Skeletal animation and dual-quaternion skinning."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..math.rotations import (
    align_quaternion_signs,
    interpolate_quaternions,
    invert_rotations,
    multiply_quaternions,
    rotate_vectors,
    to_matrix,
)
from ..math.signals import find_adjacent_frames
from .model import Character, Surface

_BATCH_FRAME_COUNT = 256


@dataclass(frozen=True)
class SkeletalAnimation:
    """The world-space transforms of a character's B bones in T frames.

    In frame t, bone b maps a rest position x to rotations[t, b] * x + translations[t, b].
    """

    character: Character
    rotations: np.ndarray  # (T, B, 4) quaternions
    translations: np.ndarray  # (T, B, 3) metres

    def __len__(self) -> int:
        return len(self.rotations)

    def transform_points(self, bones: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return the world positions (T, N, 3) of rest `points` (N, 3) fixed to `bones` (N,)."""
        positions = np.empty((len(self), len(points), 3))
        for bone in np.unique(bones):
            matrices = to_matrix(self.rotations[:, bone])
            rotated_points = points[bones == bone] @ invert_rotations(matrices)
            positions[:, bones == bone] = rotated_points + self.translations[:, bone, None]
        return positions

    def iterate_poses(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the bones' dual quaternions (8, B) at each of the fractional `frames`."""
        for start in range(0, len(frames), _BATCH_FRAME_COUNT):
            yield from self._compute_dual_quaternions(frames[start : start + _BATCH_FRAME_COUNT])

    def _compute_dual_quaternions(self, frames: np.ndarray) -> np.ndarray:
        previous_frames, next_frames, weights = find_adjacent_frames(frames, len(self))
        rest_heads = self.character.heads
        previous_heads, next_heads = (
            rotate_vectors(to_matrix(self.rotations[indices]), rest_heads)
            + self.translations[indices]
            for indices in (previous_frames, next_frames)
        )
        real = interpolate_quaternions(
            self.rotations[previous_frames], self.rotations[next_frames], weights[:, None]
        )
        translations = previous_heads + weights[:, None, None] * (next_heads - previous_heads)
        translations -= rotate_vectors(to_matrix(real), rest_heads)
        # Adjacent bones must blend along the shorter arc.
        for bone, parent in enumerate(self.character.parents[1:], start=1):
            real[:, bone] = align_quaternion_signs(real[:, bone], real[:, parent])
        dual = multiply_quaternions(np.pad(translations, [(0, 0), (0, 0), (1, 0)]), real) / 2
        return np.concatenate([real, dual], axis=-1).swapaxes(1, 2).astype(np.float32)


class Skin:
    """Dual-quaternion skinning (Blender's Preserve Volume), which keeps twisted joints' volume.

    Arrays are (3, V), so that every operation runs over contiguous memory.
    """

    def __init__(self, surface: Surface):
        vertex_count = len(surface.vertices)
        self._bones, rows = np.unique(surface.bone_indices, return_inverse=True)
        self._weights = np.zeros((len(self._bones), vertex_count), np.float32)
        indices = (rows.reshape(surface.bone_indices.shape), np.arange(vertex_count)[:, None])
        np.add.at(self._weights, indices, surface.bone_weights)
        self._vertices = np.ascontiguousarray(surface.vertices.T, np.float32)
        self._normals = np.ascontiguousarray(surface.normals.T, np.float32)

    def compute_positions(self, pose: np.ndarray) -> np.ndarray:
        """Return the vertices (3, V), in metres, for a `pose` (8, B) of `iterate_poses`."""
        return self._transform_vertices(self._blend_bones(pose))

    def compute_positions_and_normals(self, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the vertices (3, V), in metres, and the normals (3, V) for a `pose` (8, B)."""
        dual_quaternions = self._blend_bones(pose)
        w, vector = dual_quaternions[0], dual_quaternions[1:4]
        inner_term = _cross_columns(vector, self._normals) + w * self._normals
        normals = self._normals + 2 * _cross_columns(vector, inner_term)
        return self._transform_vertices(dual_quaternions), normals

    def _blend_bones(self, pose: np.ndarray) -> np.ndarray:
        """Return each vertex's unit dual quaternion (8, V)."""
        dual_quaternions = pose[:, self._bones] @ self._weights
        if not len(self._bones):  # static geometry has the identity transform
            dual_quaternions[0] = 1
        real_parts = dual_quaternions[:4]
        dual_quaternions *= 1 / np.sqrt(np.einsum("iv,iv->v", real_parts, real_parts))
        return dual_quaternions

    def _transform_vertices(self, dual_quaternions: np.ndarray) -> np.ndarray:
        w, vector = dual_quaternions[0], dual_quaternions[1:4]
        dual_w, dual_vector = dual_quaternions[4], dual_quaternions[5:]
        inner_term = _cross_columns(vector, self._vertices) + w * self._vertices + dual_vector
        return self._vertices + 2 * (
            _cross_columns(vector, inner_term) + w * dual_vector - dual_w * vector
        )


def _cross_columns(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cross products of `a` and `b` (3, V), several times faster than np.cross."""
    products = np.empty_like(b)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.subtract(a[j] * b[k], a[k] * b[j], out=products[i])
    return products
