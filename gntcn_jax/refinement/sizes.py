"""How tall someone seems to be, before the floor has a say."""

import numpy as np
import scipy.ndimage
from jaxtyping import Float

from gntcn_jax.skeleton import DEFAULT_HEIGHT_M

GRAVITY_M_S2 = 9.81
FALLING = 0.55
"""The share of gravity from which a body off its feet is taken to be in flight."""
_CHILD_TO_ADULT_M, SMALLEST_M = (1.4, 1.55), 0.7
_CURVATURE = np.array([5, 0, -3, -4, -3, 0, 5]) / 42  # of the parabola through seven steps (Savitzky and Golay 1964)
_SHORTEST_FLIGHT = np.ones(6, bool)  # in steps; a runner's are shorter, and so is noise
_FEWEST_FALLING_STEPS, _LEAST_FALLING_SHARE = 15, 0.1


def from_falls(rise: Float[np.ndarray, "t"], contact: Float[np.ndarray, "t 4"], step_s: float) -> float:
    """The log size at which a child who keeps jumping falls at g: shown too large, they fall too fast. Else 0.

    `rise` is that of the centre of mass along the vertical, at the default height. Falls are too rough a measure
    to tell one adult from another.
    """
    falling = -scipy.ndimage.convolve1d(rise, _CURVATURE) / step_s**2 / GRAVITY_M_S2
    falling = falling[scipy.ndimage.binary_opening((falling > FALLING) & (contact.max(1) < 0.5), _SHORTEST_FLIGHT)]
    if len(falling) < max(_FEWEST_FALLING_STEPS, _LEAST_FALLING_SHARE * len(rise)):
        return 0.0
    height_m = max(DEFAULT_HEIGHT_M / float(np.median(falling)), SMALLEST_M)
    return float(np.log(height_m / DEFAULT_HEIGHT_M) * np.interp(height_m, _CHILD_TO_ADULT_M, (1, 0)))
