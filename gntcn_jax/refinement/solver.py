"""Minimises the energy over one window of one track. All windows have one size, so this compiles once."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from gntcn_jax import compiled, skeleton
from gntcn_jax.refinement import energy, lbfgs, prior, smoothing
from gntcn_jax.refinement.body import Body, Motion
from gntcn_jax.refinement.energy import Evidence, Weights
from gntcn_jax.refinement.evidence import Track

WINDOW = 256
_MAX_EVALUATIONS = 80
_TOLERANCE_PER_FRAME = 1e-4
_BODY_RADIUS_M = 0.45  # the root mean square distance of a standing adult's joints from their centre


class SolveError(ArithmeticError):
    """The energy rose, or is not a number."""


class _Scaling(NamedTuple):
    """Takes the solver's variables, in which the energy is nearly a round bowl, to changes of a `Motion`."""

    shape: Float[Any, ""]
    across: Float[Any, "t t"]
    """For the centre, across the line of sight."""
    along: Float[Any, "t t"]
    pose: Float[Any, "t t"]


def _scaling(evidence: Evidence, stencil: Float[np.ndarray, "2 t"], weights: Weights, shape_rows: int) -> _Scaling:
    """Inverts a model of the energy's Hessian that keeps all of its coupling in time, and none between joints."""
    image = evidence.certainty.mean(0).max(0) / weights.keypoint_m**2
    network = evidence.trust.mean(0) / weights.network_joint_m**2 + 1  # the 1 keeps an unseen frame solvable
    distance = evidence.trust.mean(0) / weights.network_distance**2 + 1
    joint_stiffness, image_stiffness = weights.joint_acceleration_m_s2**-2, weights.image_acceleration_m_s2**-2
    centre_stiffness, count = weights.centre_acceleration_m_s2**-2, skeleton.NUM_JOINTS
    looming = count * (_BODY_RADIUS_M / evidence.distance) ** 2  # how the image answers to a change of distance

    def inverse(data: Float[np.ndarray, "t"], stiffness: float) -> Float[np.ndarray, "t t"]:
        return smoothing.preconditioner(stencil, 2 * data, 2 * stiffness)

    return _Scaling(
        shape=np.float64((2 * shape_rows * (image + network).mean()) ** -0.5 if shape_rows else 0),
        across=inverse(count * (image + network), centre_stiffness + count * image_stiffness),
        along=inverse(looming * image + distance / evidence.distance**2, centre_stiffness),
        pose=inverse(image + network, joint_stiffness + image_stiffness),
    )


@compiled.Function
def _descend(
    body: Body,
    start: Motion,
    evidence: Evidence,
    stencil: Float[Array, "2 t"],
    real: Bool[Array, "t"],
    scaling: _Scaling,
    mixture: prior.Mixture,
    weights: Weights,
) -> tuple[tuple[Array, ...], Float[Array, ""]]:
    sizes = np.cumsum([start.shape.size, start.centre.size, WINDOW, start.pose.size]).tolist()

    def moved(variables: Float[Array, "n"]) -> Motion:
        shape, across, along, pose = jnp.split(variables, sizes[:-1])
        shift = across.reshape(3, WINDOW) @ scaling.across + (along @ scaling.along) * evidence.sight
        turn = pose.reshape(-1, WINDOW) @ scaling.pose
        return Motion(start.shape + scaling.shape * shape, start.centre + shift, start.pose + turn)

    def cost(variables: Float[Array, "n"]) -> Float[Array, ""]:
        motion = moved(variables)
        frames = energy.total(body.joints(motion), evidence, stencil, mixture, weights)
        return (real * (frames + body.strain(motion))).sum()

    tolerance = _TOLERANCE_PER_FRAME * real.sum()
    with jax.default_matmul_precision("highest"):  # a GPU's default rounding would stall the line search
        variables, fall = lbfgs.minimise(cost, sizes[-1], tolerance=tolerance, max_evaluations=_MAX_EVALUATIONS)
        return tuple(moved(variables)), fall


def solve(
    body: Body, start: Motion, track: Track, rows: Int[np.ndarray, "m"], weights: Weights, *, fit_shape: bool
) -> Motion:
    """The best motion near `start` for up to `WINDOW` rising `rows` of a track."""
    padded = np.pad(rows, (0, WINDOW - len(rows)), mode="edge")
    evidence = Evidence(*(field[..., padded] for field in track.evidence))
    stencil = smoothing.stencil(track.times[padded], (np.diff(padded) == 1) & (np.diff(track.piece[padded]) == 0))
    scaling = _scaling(evidence, stencil, weights, shape_rows=len(rows) if fit_shape else 0)
    window = Motion(start.shape, start.centre[:, padded], start.pose[:, padded])
    real = np.arange(WINDOW) < len(rows)
    end, fall = jax.device_get(_descend(body, window, evidence, stencil, real, scaling, prior.load(), weights))
    if not (fall >= 0 and all(np.isfinite(field).all() for field in end)):
        raise SolveError("the energy did not fall")
    shape, centre, pose = end
    return Motion(shape, centre[:, real], pose[:, real])
