"""An adult of the default height, in metres along (left, up, forward). Training varies it, and the solve fits it."""

from typing import Any

import numpy as np
from jaxtyping import Float

from gntcn_jax.skeleton import JOINTS, WHOLE_BODY

OUTWARDS = np.column_stack([WHOLE_BODY.side, np.ones((len(WHOLE_BODY), 2), np.float32)])
"""Turns a vector of the left side into that of each point's own side."""
LENGTHS_M = JOINTS.by_part(
    hip=0.09, knee=0.405, ankle=0.405, spine=0.27, thorax=0.27, shoulder=0.182, elbow=0.287, wrist=0.25
)
"""Of the bone that ends at each joint: the captures' means, with the arms moved towards Drillis and Contini's."""
NECK_M = 0.1
"""From the thorax to the point that the head turns about."""
COLLAR_RAD = float(np.radians(-18))
"""The rise from the thorax to a relaxed shoulder."""
ON_ENDS_M = OUTWARDS * WHOLE_BODY.by_part(
    (0, 0, 0),
    heel=(0, -0.055, -0.052),
    big_toe=(-0.01, -0.055, 0.178),
    small_toe=(0.05, -0.055, 0.145),
    nose=(0, 0, 0.105),
    head=(0, 0.135, 0.005),
    ear=(0.073, 0.018, -0.005),
    index=(0, -0.092, 0.024),
    pinky=(0, -0.08, -0.03),
)
"""From the ankle, the wrist or the head's pivot, to the points that they carry."""
CLEARANCES_M = WHOLE_BODY.by_part(
    0.04, ankle=0.07, heel=0.015, big_toe=0.015, small_toe=0.015, index=0.015, pinky=0.015
)
"""How far each point is from a floor that its part of the body rests on."""
MASS_SHARES = WHOLE_BODY.by_part(
    pelvis=0.1,
    spine=0.2,
    thorax=0.1,
    head=0.03,
    nose=0.04,
    hip=0.09,
    knee=0.08,
    ankle=0.03,
    shoulder=0.03,
    elbow=0.022,
    wrist=0.013,
)
"""Each segment's share of the mass (de Leva 1996, rounded), split between its ends."""


def centre_of_mass(points: Float[Any, "*batch points d"]) -> Float[Any, "*batch d"]:
    """Of the joints, or of the whole body."""
    shares = MASS_SHARES / MASS_SHARES.sum()
    return sum(share * points[..., point, :] for point, share in enumerate(shares) if share)
