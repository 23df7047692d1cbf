"""A Gaussian mixture over poses, as in SMPLify (Bogo et al. 2016), but on limb directions: any body model has those."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.body.limbs import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS

PATH = Path(__file__).with_name("pose_prior.npz")
"""Written by `python -m experiments.fit_prior`."""

_STARTS = np.concatenate([SHOULDERS[1:], HIPS, KNEES, SHOULDERS, ELBOWS])
_ENDS = np.concatenate([SHOULDERS[:1], KNEES, ANKLES, ELBOWS, WRISTS])


class Mixture(NamedTuple):
    means: Float[Any, "k 27"]
    whiteners: Float[Any, "k 27 27"]
    """`whitener @ (features - mean)` has unit covariance."""
    offsets: Float[Any, "k"]
    """Each component's cost at its mean."""


@functools.cache
def load() -> Mixture:
    """The shipped mixture."""
    with np.load(PATH) as arrays:
        return Mixture(**arrays)


def features(points: Float[Any, "t points 3"]) -> Float[Any, "t 27"]:
    """The directions of the shoulder line and the eight limb bones, in axes given by the trunk and the hips.

    They ignore position, orientation and proportions, and the spine and head, which detectors place differently.
    """
    trunk = (points[:, SHOULDERS] - points[:, HIPS]).sum(1)
    axes = geometry.axes(trunk, points[:, HIPS[0]] - points[:, HIPS[1]])
    directions = geometry.unit(points[:, _ENDS] - points[:, _STARTS])
    return geometry.dot(directions[:, :, None], axes[:, None]).reshape(len(points), -1)


def component_costs(mixture: Mixture, values: Float[Any, "t 27"]) -> Float[Any, "k t"]:
    """Twice the negative log of each component's share of the density, up to one constant."""
    white = (values - mixture.means[:, None]) @ mixture.whiteners.mT
    return (white * white).sum(-1) + mixture.offsets[:, None]
