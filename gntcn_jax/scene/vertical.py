"""The direction against gravity, from many poses in one frame of reference."""

import numpy as np
from jaxtyping import Float

IMAGE_UP = np.array([0.0, -1.0, 0.0])
_OUTLIER_RAD = np.radians(15)
_REWEIGHTINGS = 10


def body_axes(joints: Float[np.ndarray, "n 17 3"]) -> Float[np.ndarray, "n 3"]:
    """From between the ankles to between the shoulders: vertical in someone who stands, and shorter when they sit."""
    return joints[:, [11, 14]].mean(1) - joints[:, [3, 6]].mean(1)


def consensus(votes: Float[np.ndarray, "n 3"], fallback: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "3"]:
    """The unit vector that most votes agree on, each weighing its length: a mean under Cauchy's loss."""
    total = votes.sum(0, dtype=float)
    if np.linalg.norm(total) < 1e-6:
        return consensus(fallback, IMAGE_UP[None])
    up = total / np.linalg.norm(total)
    directions = votes / np.maximum(np.linalg.norm(votes, axis=-1, keepdims=True), 1e-9)
    for _ in range(_REWEIGHTINGS):
        total = 1 / (1 + ((directions - up) ** 2).sum(-1) / _OUTLIER_RAD**2) @ votes
        up = total / np.linalg.norm(total)
    return up
