"""The direction against gravity, from many poses in one frame of reference. Each pose votes."""

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry, skeleton
from gntcn_jax.body.limbs import ANKLES, SHOULDERS

IMAGE_UP = np.array([0.0, -1.0, 0.0])
_ANKLE_TO_SHOULDER = 0.779
"""In statures, standing straight (Drillis and Contini 1966)."""
_CROUCHED_TO_STRAIGHT = (0.75, 0.95)
_CROUCHED_VOTE = 0.05
_STRAY_VOTE_RAD = np.radians(15)
_LOOKS_STRAIGHT_DOWN = 0.99
_ITERATIONS = 10


def find_up(points: Float[np.ndarray, "n points 3"], votes: Float[np.ndarray, "n 3"] | None) -> Float[np.ndarray, "3"]:
    """A unit vector. Without the networks' `votes`, the bodies' own axes vote. Without people, it is the image's up."""
    axes = points[:, SHOULDERS].mean(1) - points[:, ANKLES].mean(1)
    straight = np.maximum(_ANKLE_TO_SHOULDER * skeleton.stature(points), 1e-6)
    standing = np.interp(geometry.length(axes) / straight, _CROUCHED_TO_STRAIGHT, (0, 1))
    return _consensus((votes if votes is not None and votes.any() else axes) * (standing + _CROUCHED_VOTE)[:, None])


def upright_axes(up: Float[np.ndarray, "3"], *, ahead: Float[np.ndarray, "3"]) -> Float[np.ndarray, "3 3"]:
    """The rotation that takes `up` to +z and the heading of `ahead` to +y. Seen from above, the image's top is +y."""
    if abs(up @ ahead) >= _LOOKS_STRAIGHT_DOWN * np.linalg.norm(ahead):
        ahead = np.array([0, np.sign(up[2]), 0] if abs(up[2]) > 0.5 else [0, 0, 1])
    right = np.cross(ahead, up)
    right /= np.linalg.norm(right)
    return np.stack([right, np.cross(up, right), up])


def _consensus(votes: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "3"]:
    """The direction that most votes agree on, each weighing its length: a mean under Cauchy's loss."""
    total = votes.sum(0)
    if np.linalg.norm(total) < 1e-6:
        return IMAGE_UP
    directions = geometry.unit(votes)
    for _ in range(_ITERATIONS):
        misses = ((directions - total / np.linalg.norm(total)) ** 2).sum(-1)
        total = 1 / (1 + misses / _STRAY_VOTE_RAD**2) @ votes
    return total / np.linalg.norm(total)
