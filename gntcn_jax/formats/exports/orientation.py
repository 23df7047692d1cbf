"""Orientations of bones from the positions of joints. Rotations go from a bone's frame at rest to the world."""

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.spatial.transform import Rotation

LEFT, UP, FORWARD = np.eye(3)
"""The axes of a body at rest, as in glTF."""

_CLEAR_BEND = np.sin(np.radians([10, 35]))
"""Under the first angle, a bend's direction is the noise of the joints; above the second, it is the hinge's."""
_TWIST_FADE_RAD = np.radians(40)
_TWIST_SMOOTHING_S = 0.03
_TWIST_MEMORY_S = 0.4


def unit(vectors: ArrayLike) -> Float[np.ndarray, "*batch 3"]:
    """Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(np.asarray(vectors), axis=-1, keepdims=True), 1e-12)


def swing(rest: Float[np.ndarray, "3"], direction: Float[np.ndarray, "*batch 3"]) -> Rotation:
    """The smallest rotation that turns `rest` to `direction`. `rest` must not lie along z."""
    rest, direction = unit(rest), unit(direction)
    xyzw = np.concatenate([np.cross(rest, direction), 1 + direction @ rest[:, None]], -1)
    half_turn = np.append(unit(np.cross(rest, FORWARD)), 0)
    return Rotation.from_quat(np.where(np.linalg.norm(xyzw, axis=-1, keepdims=True) < 1e-7, half_turn, xyzw))


def aim(parent: Rotation, rest: Float[np.ndarray, "3"], direction: Float[np.ndarray, "t 3"]) -> Rotation:
    """A bone that points along `direction` with no twist against its parent."""
    return parent * swing(rest, parent.inv().apply(direction))


def trunk(up: Float[np.ndarray, "t 3"], left: Float[np.ndarray, "t 3"]) -> Rotation:
    """The frame whose y is `up` and whose x is nearest to `left`."""
    tilt = swing(UP, up)
    return tilt * _about(UP, _angle_about(UP, LEFT, tilt.inv().apply(left)))


def hinged(
    untwisted: Rotation,
    rest: Float[np.ndarray, "3"],
    bend: Float[np.ndarray, "3"],
    neighbour: Float[np.ndarray, "t 3"],
    *,
    limit_deg: float,
    fps: float,
) -> Rotation:
    """Twists a bone about its axis `rest`, so that the bone next to it, along `neighbour`, folds towards `bend`.

    A straight limb says nothing of its twist, and one that is bent a little backwards says that it is half a turn.
    So the twist is a smooth curve that follows clear bends within `limit_deg`, and else fades to none. It cannot flip.
    """
    axis, local = unit(rest), untwisted.inv().apply(unit(neighbour))
    twist = _angle_about(axis, bend, local)
    clear = np.interp(np.linalg.norm(np.cross(axis, local), axis=-1), _CLEAR_BEND, (0, 1))
    possible = np.clip(1 - (np.abs(twist) - np.radians(limit_deg)) / _TWIST_FADE_RAD, 0, 1)
    return untwisted * _about(axis, _smoothed(twist, (clear * possible) ** 2, fps))


def _smoothed(values: Float[np.ndarray, "t"], weights: Float[np.ndarray, "t"], fps: float) -> Float[np.ndarray, "t"]:
    """Minimises the sum of weight (x - value)^2 + (smoothing dx/dt)^2 + (x smoothing / memory)^2."""
    coupling = np.full(len(values), (_TWIST_SMOOTHING_S * fps) ** 2)
    above, below = np.append(0, coupling[1:]), np.append(coupling[1:], 0)
    diagonal = weights + above + below + (_TWIST_SMOOTHING_S / _TWIST_MEMORY_S) ** 2
    return linalg.solve_banded((1, 1), np.stack([-above, diagonal, -below]), weights * values)


def _angle_about(
    axis: Float[np.ndarray, "3"], start: Float[np.ndarray, "3"], end: Float[np.ndarray, "t 3"]
) -> Float[np.ndarray, "t"]:
    across = np.cross(axis, start)
    return np.arctan2(end @ across, end @ np.cross(across, axis))


def _about(axis: Float[np.ndarray, "3"], angles: Float[np.ndarray, "t"]) -> Rotation:
    return Rotation.from_rotvec(angles[:, None] * axis)
