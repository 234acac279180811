"""Batched vectors and rotations. Quaternions are (w, x, y, z); matrices act on column vectors.

Leading dimensions broadcast.
"""

import numpy as np

# The body axes of the standard pose, in world space.
LEFT = np.array([1.0, 0.0, 0.0])
FORWARD = np.array([0.0, -1.0, 0.0])
UP = np.array([0.0, 0.0, 1.0])


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the dot products (...) of `a` and `b` (..., N)."""
    return np.einsum("...i,...i->...", a, b)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cross products (..., 3) of `a` and `b` (..., 3)."""
    # At the size of one clip, argument handling dominates the run time of np.cross.
    (ax, ay, az), (bx, by, bz) = _split_components(a), _split_components(b)
    return _stack_components([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def compute_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the Euclidean norms (...) of `vectors` (..., N)."""
    return np.sqrt(dot(vectors, vectors))


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors` (..., N) to unit length. Zero vectors stay zero."""
    return vectors / np.maximum(compute_norms(vectors), 1e-12)[..., None]


def project_onto_plane(vectors: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Remove from `vectors` (..., 3) their component along the unit vector `normal` (..., 3)."""
    return vectors - dot(vectors, normal)[..., None] * normal


def find_nearest_axis(direction: np.ndarray) -> np.ndarray:
    """Return the signed coordinate axis (3,) that is nearest to `direction` (3,)."""
    axis = np.abs(direction).argmax()
    return np.eye(3)[axis] * np.sign(direction[axis])


def rotate_vectors(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Apply rotation `matrices` (..., 3, 3) to `vectors` (..., 3)."""
    return np.einsum("...ij,...j->...i", matrices, vectors)


def invert_rotations(matrices: np.ndarray) -> np.ndarray:
    """Invert rotation `matrices` (..., 3, 3) by transposing them."""
    return np.swapaxes(matrices, -1, -2)


def build_basis(primary: np.ndarray, secondary: np.ndarray) -> np.ndarray:
    """Build right-handed orthonormal bases (..., 3, 3), with the axes as columns.

    The first axis is along `primary` (..., 3), and the second is nearest to `secondary` (..., 3).
    """
    primary = normalize_vectors(primary)
    secondary = normalize_vectors(project_onto_plane(secondary, primary))
    return _stack_components(
        [np.broadcast_to(primary, secondary.shape), secondary, cross(primary, secondary)]
    )


def build_rotation(axis: np.ndarray, angle: np.ndarray | float) -> np.ndarray:
    """Build rotations (..., 3, 3) by `angle` (...) radians about the unit `axis` (..., 3)."""
    half_angle = np.asarray(angle, float)[..., None] / 2
    vector = np.sin(half_angle) * axis
    scalar = np.broadcast_to(np.cos(half_angle), vector[..., :1].shape)
    return to_matrix(np.concatenate([scalar, vector], axis=-1))


def build_swing_rotation(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Build shortest-arc rotations (..., 3, 3) from directions `source` to `target` (..., 3)."""
    source, target = normalize_vectors(source), normalize_vectors(target)
    cosine, axis = dot(source, target)[..., None], cross(source, target)
    # Between opposite directions, any perpendicular axis gives a shortest arc.
    if (is_opposite := cosine < -1 + 1e-10).any():
        axis = np.where(is_opposite, cross(source, np.eye(3)[np.abs(source).argmin(-1)]), axis)
    return to_matrix(normalize_vectors(np.concatenate([1 + cosine, axis], axis=-1)))


def multiply_quaternions(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the Hamilton products (..., 4), which apply `b` first and then `a`."""
    aw, ax, ay, az = _split_components(a)
    bw, bx, by, bz = _split_components(b)
    components = [
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    ]
    return _stack_components(components)


def interpolate_quaternions(a: np.ndarray, b: np.ndarray, weight: np.ndarray | float) -> np.ndarray:
    """Interpolate (nlerp) along the shorter arc from `a` to `b` (..., 4), by `weight` (...)."""
    weight = np.asarray(weight)[..., None]
    return normalize_vectors((1 - weight) * a + weight * align_quaternion_signs(b, a))


def align_quaternion_signs(quaternions: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Negate the `quaternions` (..., 4) whose dot product with `reference` is negative."""
    return np.where(dot(quaternions, reference)[..., None] < 0, -quaternions, quaternions)


def to_matrix(quaternions: np.ndarray) -> np.ndarray:
    """Convert unit `quaternions` (..., 4) to rotation matrices (..., 3, 3)."""
    w, x, y, z = _split_components(quaternions)
    entries = [
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    ]
    return _stack_components(entries).reshape(*quaternions.shape[:-1], 3, 3)


def to_quaternion(matrices: np.ndarray) -> np.ndarray:
    """Convert rotation `matrices` (..., 3, 3) to unit quaternions (..., 4) with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = _split_components(_split_components(matrices))
    # Each row is the quaternion scaled by one of its components. The largest is the most accurate.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    row_indices = np.einsum("ii...->i...", rows).argmax(0)
    components = np.take_along_axis(rows, row_indices[None, None], axis=0)[0]
    quaternions = normalize_vectors(_stack_components(components))
    return align_quaternion_signs(quaternions, np.array([1.0, 0, 0, 0]))


def _split_components(vectors: np.ndarray) -> np.ndarray:
    return vectors.transpose(-1, *range(vectors.ndim - 1))


def _stack_components(components: list[np.ndarray] | np.ndarray) -> np.ndarray:
    """Stack along a new last axis, keeping each component contiguous for numpy's inner loops."""
    array = np.asarray(components)
    return array.transpose(*range(1, array.ndim), 0)
