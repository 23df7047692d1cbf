"""Vector algebra along the last axis, for NumPy and JAX arrays alike, with finite gradients at zero."""

from typing import Any

import numpy as np
from jaxtyping import Float

LEFT, UP, FORWARD = range(3)
"""The rows of a body part's `axes`."""
FLIP_X = np.array([-1, 1, 1], np.float32)
Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
"""From the world's axes to those of glTF, BVH and OpenSim. Blender's importers undo exactly this."""


def dot(a: Float[Any, "*batch d"], b: Float[Any, "*batch d"]) -> Float[Any, "*batch"]:
    product = a * b
    if not 0 < product.shape[-1] <= 3:
        return product.sum(-1)
    # NumPy reduces a short last axis several times slower than it adds its slices.
    return sum((product[..., axis] for axis in range(1, product.shape[-1])), product[..., 0])


def length(vectors: Float[Any, "*batch d"]) -> Float[Any, "*batch"]:
    return vectors.__array_namespace__().sqrt(dot(vectors, vectors) + 1e-18)


def unit(vectors: Float[Any, "*batch d"]) -> Float[Any, "*batch d"]:
    """The same directions at length 1. Zero stays zero."""
    return vectors / length(vectors)[..., None]


def cross(a: Float[Any, "*batch 3"], b: Float[Any, "*batch 3"]) -> Float[Any, "*batch 3"]:
    rows = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return rows[0].__array_namespace__().stack(rows, axis=-1)


def angle(a: Float[np.ndarray, "*batch 3"], b: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch"]:
    """Radians between two directions."""
    return np.arctan2(length(cross(a, b)), dot(a, b))


def axes(up: Float[Any, "*batch 3"], left: Float[Any, "*batch 3"]) -> Float[Any, "*batch 3 3"]:
    """Orthonormal rows that point left, up and forward: exactly along `up`, and as near to `left` as can be."""
    up = unit(up)
    forward = unit(cross(left, up))
    xp = forward.__array_namespace__()
    return xp.stack([cross(up, forward), xp.broadcast_to(up, forward.shape), forward], axis=-2)


def turned(vectors: Float[Any, "*batch 3"], rotation_vector: Float[Any, "*batch 3"]) -> Float[Any, "*batch 3"]:
    """Rodrigues' formula."""
    xp, radians = rotation_vector.__array_namespace__(), length(rotation_vector)[..., None]
    half = rotation_vector * (xp.sin(radians / 2) / radians)
    twice = 2 * cross(half, vectors)
    return vectors + xp.cos(radians / 2) * twice + cross(half, twice)


def rotation(rotation_vector: Float[Any, "*batch 3"]) -> Float[Any, "*batch 3 3"]:
    return turned(np.eye(3, dtype=np.float32), rotation_vector[..., None, :]).mT


def swing(start: Float[np.ndarray, "*batch 3"], end: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3 3"]:
    """The smallest rotation that turns one direction to another: half turns about `start` and about the middle."""
    start = unit(start.astype(float))
    middle = unit(start + unit(end.astype(float)) + 1e-5 * cross(start, np.array([0.3, 0.5, 0.8])))
    first, second = (2 * axis[..., None] * axis[..., None, :] - np.eye(3) for axis in (start, middle))
    return second @ first


def product(a: Float[Any, "*batch 3 3"], b: Float[Any, "*batch 3 3"]) -> Float[Any, "*batch 3 3"]:
    """`a @ b`, which XLA would run as a call for each small matrix."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a @ b
    return dot(a[..., None, :], b.mT[..., None, :, :])


def small_rotation_vector(matrix: Float[Any, "*batch 3 3"]) -> Float[Any, "*batch 3"]:
    """The axis times the sine of the angle."""
    skew = (matrix - matrix.mT) / 2
    return skew.__array_namespace__().stack([skew[..., 2, 1], skew[..., 0, 2], skew[..., 1, 0]], axis=-1)


def best_rotation(
    source: Float[np.ndarray, "*batch n 3"], target: Float[np.ndarray, "*batch n 3"]
) -> Float[np.ndarray, "*batch 3 3"]:
    """The rotation that best takes the directions `source` to the directions `target` (Kabsch 1976)."""
    return nearest_rotation(unit(target).mT @ unit(source))


def nearest_rotation(matrix: Float[np.ndarray, "*batch 3 3"]) -> Float[np.ndarray, "*batch 3 3"]:
    u, _, vt = np.linalg.svd(matrix)
    u[..., -1] *= np.linalg.det(u @ vt)[..., None]
    return u @ vt


def euler_zxy(matrix: Float[np.ndarray, "t 3 3"]) -> Float[np.ndarray, "t 3"]:
    """Intrinsic angles as curves without jumps, so that a somersault is a whole turn and tools can interpolate."""
    m = matrix.transpose(1, 2, 0)
    z = np.arctan2(-m[0, 1], m[1, 1])
    cos, sin = np.cos(z), np.sin(z)  # the other two follow from z, so all three agree also in gimbal lock
    x, y = np.arctan2(m[2, 1], cos * m[1, 1] - sin * m[0, 1]), np.arctan2(*(cos * m[0, [2, 0]] + sin * m[1, [2, 0]]))
    angles = np.column_stack([z, x, y]).astype(float)
    other = np.pi + angles * (1, -1, 1)  # the same rotations
    switches = np.cos(other[1:] - angles[:-1]).sum(-1) > np.cos(angles[1:] - angles[:-1]).sum(-1)
    switched = np.cumsum(np.append(False, switches)) % 2 == 1
    return np.unwrap(np.where(switched[:, None], other, angles), axis=0)
