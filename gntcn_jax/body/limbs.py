"""What the joints' positions tell of how the trunk and the limbs are turned."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry, smoothing
from gntcn_jax.skeleton import JOINTS

HIPS, KNEES, ANKLES, SHOULDERS, ELBOWS, WRISTS = map(
    JOINTS.pair, ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
)
PELVIS, SPINE, THORAX = JOINTS.indices("pelvis", "spine", "thorax").tolist()
SIDES = np.array([1, -1], np.float32)
"""Left, then right."""
_CLEAR_BEND = np.sin(np.radians([8, 30]))
"""Under the first angle, a bend's direction is the noise of the joints; above the second, it is the hinge's."""
_TWIST_FADE_RAD, _TWIST_FRAMES, _TWIST_MEMORY_FRAMES = np.radians(40), 0.7, 12


class _Reach(NamedTuple):
    """Of a left limb, along the trunk's axes."""

    hinge: tuple[float, ...]
    """When it hangs."""
    middle: tuple[float, ...]
    """Swings are measured from here, which puts their one singular direction where no limb can point."""
    twist_limit_deg: float


_LEGS = _Reach((1, 0, 0), (0, -1, 0.6), 80)
_ARMS = _Reach((-1, 0, 0), (1, -0.6, 0), 150)


def trunk_axes(joints: Float[np.ndarray, "t points 3"], sides: np.ndarray) -> Float[np.ndarray, "t 3 3"]:
    """Of the part of the trunk between the left and right joint of `sides`."""
    return geometry.axes(joints[:, THORAX] - joints[:, PELVIS], joints[:, sides[0]] - joints[:, sides[1]])


def middle_joint(
    way: Float[np.ndarray, "*batch 3"], hinge: Float[np.ndarray, "*batch 3"], upper: float, lower: float
) -> Float[np.ndarray, "*batch 3"]:
    """From a limb's start to its knee or elbow, where two bones of these lengths reach along `way`."""
    reach = geometry.length(way)
    cosine = np.clip((reach**2 + upper**2 - lower**2) / (2 * reach * upper), -1, 1)[..., None]
    return upper * (cosine * geometry.unit(way) + np.sqrt(1 - cosine**2) * geometry.unit(geometry.cross(way, hinge)))


class Limbs(NamedTuple):
    """Unit vectors of the left and the right leg or arm."""

    upper: Float[np.ndarray, "t 2 3"]
    lower: Float[np.ndarray, "t 2 3"]
    hinge: Float[np.ndarray, "t 2 3"]
    """Flexion turns `lower` about it."""

    @property
    def flexion(self) -> Float[np.ndarray, "t 2"]:
        sine = geometry.dot(geometry.cross(self.upper, self.lower), self.hinge)
        return np.arctan2(sine, geometry.dot(self.upper, self.lower))


def legs(joints: Float[np.ndarray, "t points 3"]) -> Limbs:
    return _limbs(joints[:, [HIPS, KNEES, ANKLES]], trunk_axes(joints, HIPS), _LEGS)


def arms(joints: Float[np.ndarray, "t points 3"]) -> Limbs:
    chains = joints[:, [SHOULDERS, ELBOWS, WRISTS]]
    return _limbs(chains, trunk_axes(joints, SHOULDERS), _ARMS)


def _limbs(
    chains: Float[np.ndarray, "t 3 2 3"],
    trunk: Float[np.ndarray, "t 3 3"],
    reach: _Reach,
) -> Limbs:
    """A straight limb says nothing of its twist, and one that is bent a little backwards says that it is half a turn.
    So the twist is a smooth curve that follows clear bends within its limit, and else fades to none. It cannot flip.
    """
    middles = np.array([reach.middle, geometry.FLIP_X * reach.middle])
    upper, lower = geometry.unit(np.diff(chains, axis=1)).swapaxes(0, 1)
    at_middle = geometry.swing(np.array([0, -1, 0]), middles) @ reach.hinge
    untwisted = np.matvec(geometry.swing(middles, upper @ trunk.mT), at_middle) @ trunk
    bend, across = geometry.cross(upper, lower), geometry.cross(upper, untwisted)
    twist = np.arctan2(geometry.dot(bend, across), geometry.dot(bend, untwisted))
    possible = np.clip(1 - (np.abs(twist) - np.radians(reach.twist_limit_deg)) / _TWIST_FADE_RAD, 0, 1)
    trust = (np.interp(geometry.length(bend), _CLEAR_BEND, (0, 1)) * possible) ** 2
    weights = trust + (_TWIST_FRAMES / _TWIST_MEMORY_FRAMES) ** 2
    twist = smoothing.smooth((twist * trust / weights)[..., None], weights, frames=_TWIST_FRAMES)
    return Limbs(upper, lower, (np.cos(twist) * untwisted + np.sin(twist) * across).astype(chains.dtype))
