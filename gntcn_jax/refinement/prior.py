"""A Gaussian mixture over poses, as in SMPLify (Bogo et al. 2016), but on limb directions: any body model has those."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.refinement import geometry

PATH = Path(__file__).with_name("pose_prior.npz")
"""Written by `python -m experiments.fit_prior`."""

_JOINT = np.eye(skeleton.NUM_JOINTS, dtype=np.float32)
_TRUNK = _JOINT[11] + _JOINT[14] - _JOINT[1] - _JOINT[4]
_PAIRS = ((1, 4), (14, 11), (1, 2), (2, 3), (4, 5), (5, 6), (11, 12), (12, 13), (14, 15), (15, 16))
_SEGMENTS = np.stack([_TRUNK, *(_JOINT[end] - _JOINT[start] for start, end in _PAIRS)])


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


def features(joints: Float[Any, "3 17 t"]) -> Float[Any, "27 t"]:
    """The directions of the shoulder line and the eight limb bones, in axes given by the trunk and the hips.

    They ignore position, orientation and proportions, and the spine and head, which detectors place differently.
    """
    segments = _SEGMENTS @ joints
    axes = geometry.axes(segments[:, 0], segments[:, 1])
    return (geometry.unit(segments[:, 2:])[:, :, None] * axes[:, None]).sum(0).reshape(-1, joints.shape[-1])


def component_costs(mixture: Mixture, values: Float[Any, "27 t"]) -> Float[Any, "k t"]:
    """Twice the negative log of each component's share of the density, up to one constant."""
    white = mixture.whiteners @ (values - mixture.means[..., None])
    return (white * white).sum(1) + mixture.offsets[:, None]
