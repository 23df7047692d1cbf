"""Occlusion detection, and the fusion of the joint-TCN's and the velocity-TCN's estimates (Eq. 8)."""

from collections.abc import Callable

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

from gntcn_jax import smoothing

SEEN_CONFIDENCE = 0.5
SEEN_SHARE = 0.3
_MEMORY = 1.5
"""The root of how much longer a pose's error lasts than a velocity's, inverted: the same error again is no news."""


def occluded_poses(
    confidence: Float[np.ndarray, "t points"], layout: Bool[np.ndarray, "points"]
) -> Bool[np.ndarray, "t"]:
    """Frames in which under 30% of the joints that the 2D layout has are seen."""
    return (confidence[:, layout] >= SEEN_CONFIDENCE).mean(1) < SEEN_SHARE


def direct_weights(occluded: Bool[np.ndarray, "t"]) -> Float[np.ndarray, "t"]:
    """The w of Eq. 8: `exp(-min(t - start, end - t))` from an occlusion's first frame to its last, and 1 outside."""
    depth = scipy.ndimage.distance_transform_cdt(np.pad(occluded, 1))[1:-1]
    return np.exp(-np.maximum(depth - 1, 0))


def fuse_by_errors(
    direct: Float[np.ndarray, "t points 3"],
    errors: Float[np.ndarray, "t points"],
    velocity: Float[np.ndarray, "t points 3"],
    velocity_errors: Float[np.ndarray, "t points"],
) -> Float[np.ndarray, "t points 3"]:
    """Eq. 8 for each point, from both ends at once, with the w that the expected errors give.

    It is the path that agrees best with the `direct` positions and with the velocities, so a hidden point is carried
    on from where it was last seen, and back from where it is seen next.
    """
    steps, step_errors = ((each[1:] + each[:-1]) / 2 for each in (velocity, velocity_errors))
    return smoothing.smooth(direct, errors**-2.0, frames=_MEMORY / step_errors, steps=steps)


def fuse(
    direct: Float[np.ndarray, "t points 3"],
    weights: Float[np.ndarray, "t"],
    next_velocity: Callable[[Float[np.ndarray, "past points 3"]], Float[np.ndarray, "points 3"]],
) -> Float[np.ndarray, "t points 3"]:
    """`P = w P_D + (1 - w) P_S` (Eq. 8), where P_S is the previous P plus the velocity that the past Ps give."""
    fused = direct.copy()
    for frame in np.flatnonzero(weights < 1):
        carried = fused[frame - 1] + next_velocity(fused[:frame])
        fused[frame] = weights[frame] * direct[frame] + (1 - weights[frame]) * carried
    return fused
