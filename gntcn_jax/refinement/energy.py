"""The energy E = E_R + E_T + E_P of Arnab, Doersch and Zisserman (2019). Each term gives one cost per frame.

Joints are in the still frame: the camera's, with its rotation over time taken out. Errors in the image are angles
times the person's distance, which makes them metres, whatever the lens, the resolution and the place in the picture.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gntcn_jax.refinement import prior
from gntcn_jax.refinement.geometry import squared, unit


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, kw_only=True)
class Weights:
    """Each spread is the error that costs 1, so a term's weight is its inverse square, and infinity turns it off."""

    keypoint_m: float = 0.025
    """Spread of a keypoint of confidence 1 about its joint."""
    joint_acceleration_m_s2: float = 15.0
    """Spread of a joint's acceleration about the body's centre."""
    image_acceleration_m_s2: float = 20.0
    """Spread of a joint's acceleration in the image."""
    centre_acceleration_m_s2: float = 3.0
    """Spread of the acceleration of the body's centre."""
    network_joint_m: float = 0.04
    """Spread of the networks' joints, once the distance is right."""
    network_distance: float = 0.03
    """Spread of the networks' distance, as a fraction of it."""
    pose_prior: float = 0.1
    """The weight of the mixture. Small, since the networks have learnt the same poses."""
    robust_error_m: float = 0.08
    """Past this error, a keypoint or a joint of the networks' pulls less and less."""
    robust_acceleration_m_s2: float = 10.0
    """Past this, acceleration costs linearly, which spares kicks and landings."""
    outlier_m: float = 0.25
    """A detection, or a pose of the networks', that is this far off on the whole has a constant cost."""
    outlier_pose: float = 90.0
    """So has a pose whose cost under the mixture is higher than this, as 1% of held-out poses are."""


class Evidence(NamedTuple):
    """What is known of one person, in the still frame."""

    network: Float[Any, "3 17 t"]
    """The networks' joints."""
    trust: Float[Any, "17 t"]
    """The weight of each of them, 0 to 1."""
    sight: Float[Any, "3 t"]
    """The unit vector towards the person."""
    distance: Float[Any, "t"]
    rays: Float[Any, "3 17 candidates t"]
    """Unit vectors towards the keypoints of the detections that may show this person."""
    certainty: Float[Any, "17 candidates t"]
    """The weight of each keypoint, 0 to 1."""


def cauchy(square: Float[Any, "*batch"], knee: float) -> Float[Array, "*batch"]:
    """Equals a small squared error, and grows with its logarithm past `knee`."""
    return knee**2 * jnp.log1p(square / knee**2)


def huber(square: Float[Any, "*batch"], knee: float) -> Float[Array, "*batch"]:
    """Equals a small squared error, and grows with its root past `knee`: the smooth pseudo-Huber loss."""
    return 2 * square / (1 + jnp.sqrt(1 + square / knee**2))  # this form has no cancellation near 0


def capped(errors: Float[Array, "3 17 *batch"], weight: Float[Any, "17 *batch"], weights: Weights) -> Array:
    """The robust, weighted error of a pose, less that of an outlier, and at most 0.

    Counting down from the cap, rather than up from 0, keeps a detection from looking good by having few joints.
    """
    cost = cauchy(squared(errors), weights.robust_error_m) - cauchy(weights.outlier_m**2, weights.robust_error_m)
    return jnp.minimum((weight * cost).sum(0), 0)


def acceleration(values: Float[Array, "3 j t"], stencil: Float[Any, "2 t"]) -> Float[Array, "3 j t"]:
    """Second derivatives in real time. See `smoothing.stencil`."""
    steps = jnp.pad(values[..., 1:] - values[..., :-1], ((0, 0), (0, 0), (1, 1)))
    return stencil[1] * steps[..., 1:] - stencil[0] * steps[..., :-1]


def reprojection(joints: Float[Array, "3 17 t"], evidence: Evidence, weights: Weights) -> Float[Array, "t"]:
    """E_R: the distance in the image to the best-matching detection, or a constant if none is near."""
    errors = (unit(joints)[:, :, None] - evidence.rays) * evidence.distance
    return capped(errors, evidence.certainty, weights).min(0) / weights.keypoint_m**2


def _roughness(values: Float[Array, "3 j t"], stencil: Float[Any, "2 t"], weights: Weights) -> Float[Array, "t"]:
    return huber(squared(acceleration(values, stencil)), weights.robust_acceleration_m_s2).sum(0)


def joint_smoothness(joints: Float[Array, "3 17 t"], stencil: Float[Any, "2 t"], weights: Weights) -> Float[Array, "t"]:
    """E_T on the 3D joints, about their centre."""
    return _roughness(joints - joints.mean(1, keepdims=True), stencil, weights) / weights.joint_acceleration_m_s2**2


def image_smoothness(
    joints: Float[Array, "3 17 t"], evidence: Evidence, stencil: Float[Any, "2 t"], weights: Weights
) -> Float[Array, "t"]:
    """E_T on the 2D joints."""
    return _roughness(unit(joints), stencil * evidence.distance, weights) / weights.image_acceleration_m_s2**2


def centre_smoothness(centre: Float[Array, "3 t"], stencil: Float[Any, "2 t"], weights: Weights) -> Float[Array, "t"]:
    """E_T on the position, which takes the place of the poster's weak-perspective camera."""
    return _roughness(centre[:, None], stencil, weights) / weights.centre_acceleration_m_s2**2


def closeness(joints: Float[Array, "3 17 t"], evidence: Evidence, weights: Weights) -> Float[Array, "t"]:
    """E_P, first part: the distance to the networks' result, or a constant if that is an outlier.

    The shift of the whole body along the line of sight counts apart, since it is far less certain than the rest.
    """
    errors = joints - evidence.network
    farther = (errors.mean(1) * evidence.sight).sum(0)
    pose = capped(errors - (farther * evidence.sight)[:, None], evidence.trust, weights)
    distance = cauchy((farther / evidence.distance / weights.network_distance) ** 2, 2.0)
    return pose / weights.network_joint_m**2 + evidence.trust.mean(0) * distance


def implausibility(joints: Float[Array, "3 17 t"], mixture: prior.Mixture, weights: Weights) -> Float[Array, "t"]:
    """E_P, second part: the cost under the mixture's nearest component, or a constant for a pose unlike any."""
    cost = prior.component_costs(mixture, prior.features(joints)).min(0)
    return weights.pose_prior * jnp.minimum(cost, weights.outlier_pose)


def total(
    joints: Float[Array, "3 17 t"],
    evidence: Evidence,
    stencil: Float[Any, "2 t"],
    mixture: prior.Mixture,
    weights: Weights,
) -> Float[Array, "t"]:
    """E_R + E_T + E_P."""
    return (
        reprojection(joints, evidence, weights)
        + joint_smoothness(joints, stencil, weights)
        + image_smoothness(joints, evidence, stencil, weights)
        + centre_smoothness(joints.mean(1), stencil, weights)
        + closeness(joints, evidence, weights)
        + implausibility(joints, mixture, weights)
    )
