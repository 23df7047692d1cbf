"""Occlusion detection, and the fusion of the joint-TCN's and the velocity-TCN's estimates (Eq. 8)."""

from collections.abc import Callable

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

SEEN_CONFIDENCE = 0.5
SEEN_SHARE = 0.3


def occluded_poses(confidence: Float[np.ndarray, "t 17"], layout: Bool[np.ndarray, "17"]) -> Bool[np.ndarray, "t"]:
    """Frames in which under 30% of the joints that the 2D layout has are seen."""
    return (confidence[:, layout] >= SEEN_CONFIDENCE).mean(1) < SEEN_SHARE


def direct_weights(occluded: Bool[np.ndarray, "t"]) -> Float[np.ndarray, "t"]:
    """The w of Eq. 8: `exp(-min(t - start, end - t))` from an occlusion's first frame to its last, and 1 outside."""
    depth = scipy.ndimage.distance_transform_cdt(np.pad(occluded, 1))[1:-1]
    return np.exp(-np.maximum(depth - 1, 0))


def fuse(
    direct: Float[np.ndarray, "t 17 3"],
    weights: Float[np.ndarray, "t"],
    next_velocity: Callable[[Float[np.ndarray, "past 17 3"]], Float[np.ndarray, "17 3"]],
) -> Float[np.ndarray, "t 17 3"]:
    """`P = w P_D + (1 - w) P_S` (Eq. 8), where P_S is the previous P plus the velocity that the past Ps give."""
    fused = direct.copy()
    for frame in np.flatnonzero(weights < 1):
        carried = fused[frame - 1] + next_velocity(fused[:frame])
        fused[frame] = weights[frame] * direct[frame] + (1 - weights[frame]) * carried
    return fused
