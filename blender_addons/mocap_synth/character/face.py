"""Estimation of the face keypoints of an imported character from its head mesh.

Hair and hats extend the mesh arbitrarily, so its bounding box does not locate the face. They lie
outside the skin, so the skull is measured by the first hits of rays that start inside it.
"""

import numpy as np

from ..math.rotations import compute_norms
from ..skeleton.limbs import Humanoid
from ..skeleton.names import matches_role
from .model import PARTS, Surface, assign_bone_parts

# Average proportions. Heights are fractions of the distance from the chin to the crown.
_NOSE_HEIGHT, _EAR_HEIGHT, _EYE_HEIGHT = 0.33, 0.42, 0.48
_EYE_OFFSET = 0.13  # from the midline
# Bounds, in skull widths.
_MAX_CHIN_OFFSET = 0.5  # below the head joint
_MIN_HEAD_HEIGHT, _MAX_HEAD_HEIGHT = 0.9, 1.6
_MAX_FACE_DISTANCE = 1.1  # in front of the head joint
_X, _Y, _Z = range(3)


def estimate_face_points(
    mesh: Surface,
    names: tuple[str, ...],
    parents: tuple[int, ...],
    heads: np.ndarray,
    body: Humanoid,
) -> np.ndarray:
    """Return FACE_POINTS (5, 3) on the skin of `mesh`, in character space.

    `names`, `parents` and the origins `heads` (B, 3) describe the bones.
    """
    is_head_bone = assign_bone_parts(body, parents) == PARTS.index("head")
    is_head = is_head_bone[mesh.find_dominant_bones()]
    if not is_head.any():
        is_head = mesh.vertices[:, _Z] > 0.87 * mesh.vertices[:, _Z].max()
    vertices = mesh.vertices[is_head]
    corners = mesh.vertices[mesh.triangles[is_head[mesh.triangles].any(1)]].astype(float)
    if body.head is None:
        joint = np.append(np.median(vertices[:, :_Z], axis=0), vertices[:, _Z].min())
    else:
        joint = heads[body.head]
    skull_width = _measure_skull_width(corners, vertices, joint)
    chin_z, head_height = _measure_skull_height(corners, vertices, joint, skull_width)
    eye_offset = _EYE_OFFSET * head_height
    eye_bones = [bone for bone in np.flatnonzero(is_head_bone) if matches_role(names[bone], "eye")]
    if len(eye_bones) == 2 and 0.25 < (heads[eye_bones, _Z].mean() - chin_z) / head_height < 0.7:
        head_height = (heads[eye_bones, _Z].mean() - chin_z) / _EYE_HEIGHT

    def find_skin_point(x_offset: float, height: float, axis: int, sign: int) -> np.ndarray:
        origin = np.array([joint[_X] + x_offset, joint[_Y], chin_z + height * head_height])
        distances = _cast_ray(corners, origin, axis, sign)
        distances = distances[distances < _MAX_FACE_DISTANCE * skull_width]
        if not len(distances):
            target = origin + sign * np.eye(3)[axis] * skull_width / 2
            return vertices[compute_norms(vertices - target).argmin()]
        # A forward ray crosses the mouth cavity and the eyeballs before it reaches the skin.
        return origin + sign * np.eye(3)[axis] * distances[-1 if axis == _Y else 0]

    return np.array(
        [
            find_skin_point(0, _NOSE_HEIGHT, _Y, -1),
            find_skin_point(eye_offset, _EYE_HEIGHT, _Y, -1),
            find_skin_point(-eye_offset, _EYE_HEIGHT, _Y, -1),
            find_skin_point(0, _EAR_HEIGHT, _X, 1),
            find_skin_point(0, _EAR_HEIGHT, _X, -1),
        ]
    )


def _measure_skull_width(corners: np.ndarray, vertices: np.ndarray, joint: np.ndarray) -> float:
    """Return the maximum inner width, from the head `joint` up to about the level of the eyes."""
    skull_width, start_z = 0.0, None
    for z in np.linspace(joint[_Z], vertices[:, _Z].max(), 60):
        if start_z is not None and z - start_z > 0.7 * skull_width:
            break
        left, right = (_cast_ray(corners, np.append(joint[:_Z], z), _X, sign) for sign in (1, -1))
        if len(left) and len(right):
            # The nearer side, because a ray can pass through a gap in the skin.
            skull_width = max(skull_width, 2 * min(left[0], right[0]))
            start_z = z if start_z is None else start_z
    return skull_width or float(np.ptp(vertices[:, _X])) or 1e-3


def _measure_skull_height(
    corners: np.ndarray, vertices: np.ndarray, joint: np.ndarray, skull_width: float
) -> tuple[float, float]:
    """Return the Z coordinate of the chin, and the distance from the chin to the crown."""
    x, y, z = ((vertices - joint) / skull_width).T
    is_profile = (np.abs(x) < 0.2) & (y < -0.2) & (z > -_MAX_CHIN_OFFSET)
    chin_z = vertices[is_profile, _Z].min() if is_profile.any() else joint[_Z]
    heights = _cast_ray(corners, np.append(joint[:_Z], chin_z), _Z, 1)
    heights = heights[heights > _MIN_HEAD_HEIGHT * skull_width]
    head_height = heights[0] if len(heights) else vertices[:, _Z].max() - chin_z
    return float(chin_z), float(max(min(head_height, _MAX_HEAD_HEIGHT * skull_width), 1e-3))


def _cast_ray(corners: np.ndarray, origin: np.ndarray, axis: int, sign: int) -> np.ndarray:
    """Return the sorted distances at which an axis-aligned ray hits triangles (F, 3, 3)."""
    offsets = corners - origin
    u, v = offsets[..., (axis + 1) % 3], offsets[..., (axis + 2) % 3]
    # Unnormalized barycentric coordinates of the ray, in each triangle's projection.
    weights = np.roll(u, 1, 1) * np.roll(v, 2, 1) - np.roll(u, 2, 1) * np.roll(v, 1, 1)
    is_hit = ((weights >= 0).all(1) | (weights <= 0).all(1)) & (weights.sum(1) != 0)
    weights = weights[is_hit]
    distances = sign * (weights * offsets[is_hit, :, axis]).sum(1) / weights.sum(1)
    return np.sort(distances[distances > 0])
