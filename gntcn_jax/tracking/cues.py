"""Whether one track continues another. Each cue is a log likelihood ratio: the same person, against a stranger."""

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from gntcn_jax.geometry import unit
from gntcn_jax.tracking.ends import JOINT_SWING_M, JOINTS_AS_ONE, Ends

GAITS = np.array(
    [
        # share of the time, speed in m/s along the floor and in the picture's vertical, seconds that a velocity lasts
        (0.35, 0.15, 0.05, 1.0),  # staying in place
        (0.25, 0.7, 0.25, 1.0),  # moving about
        (0.36, 1.0, 0.25, 20.0),  # walking somewhere
        (0.03, 3.0, 1.0, 4.0),  # running
        (0.01, 2.0, 3.0, 1.0),  # jumping or falling
    ]
)
GLITCH = 0.1
"""The share of tracks that break because the detector's skeleton went wrong, so that the pose there tells nothing."""
SWAP = 0.05
"""The share that break because it took left for right."""
POSE_MEMORY_S = 0.6
STRANGER_SWING = 1.3
"""Two people's poses differ by this many times the swing of one person's joints."""
ALIKE = 0.15
"""One minus the similarity of two templates that are as likely one person's as two people's."""
ALIKE_POWER = 3
"""How steeply the odds change on either side of `ALIKE`."""
MAX_APPEARANCE_ODDS = 100
"""Strangers are dressed alike about once in this many meetings."""
TEMPLATE_S = 0.05
"""A template that rests on this many confident seconds is right half of the time."""


def pose_and_motion(before: Ends, after: Ends) -> Float[np.ndarray, "m"]:
    """How well the joints and the body's course carry on across each gap. A density: per cubic metre of `after`."""
    given, swapped = _compare_poses(before, after), _compare_poses(before, after.swapped())
    is_swapped = swapped[0] + np.log(SWAP) > given[0]
    pose = np.logaddexp(np.logaddexp(given[0], swapped[0] + np.log(SWAP)), np.log(GLITCH))
    displacement, error = (np.where(is_swapped[:, None], swapped[index], given[index]) for index in (1, 2))
    return pose + _motion(before, after, displacement, error)


def _compare_poses(
    before: Ends, after: Ends
) -> tuple[Float[np.ndarray, "m"], Float[np.ndarray, "m 3"], Float[np.ndarray, "m 3"]]:
    """The cue from the joints, once their common shift is taken out; the body's displacement; and its variance."""
    trust = before.distance**2 / before.distance_variance, after.distance**2 / after.distance_variance
    distance = (trust[0] * before.distance + trust[1] * after.distance) / (trust[0] + trust[1])
    shifts = (after.directions - before.directions) @ (before.axes + after.axes)[:, :2].mT / 2 * distance[:, None, None]
    noise = before.joint_variance + after.joint_variance
    elapsed = np.abs(after.time - before.time)[:, None] + before.joint_age + after.joint_age
    variance = noise + 2 * (JOINT_SWING_M * np.expm1(-elapsed / POSE_MEMORY_S)) ** 2
    shift = np.vecmat(1 / variance, shifts) / (1 / variance).sum(1, keepdims=True)
    shift_variance = JOINTS_AS_ONE / (1 / variance).sum(1)

    squares = ((shifts - shift[:, None]) ** 2).sum(-1)
    stranger = noise + 2 * (STRANGER_SWING * JOINT_SWING_M) ** 2
    pose = (_log_student(squares, variance) - _log_student(squares, stranger)).sum(1) / JOINTS_AS_ONE
    error = np.c_[shift_variance, shift_variance, before.distance_variance + after.distance_variance]
    misfit = np.maximum((squares / variance).mean(1, keepdims=True), 1)  # a skeleton that jumped is also misplaced
    return pose, np.c_[shift, after.distance - before.distance], error * misfit


def appearance(
    before: Float[np.ndarray, "m parts features"], after: Float[np.ndarray, "m parts features"]
) -> Float[np.ndarray, "m"]:
    """How alike two templates are, over the parts of the body that both have seen.

    A template is a sum of unit vectors, so its length says how much was seen. Glare or someone in front can spoil a
    short one, and therefore the cue is bounded by the shorter.
    """
    seen = np.minimum(np.linalg.norm(before, axis=-1), np.linalg.norm(after, axis=-1))
    trust = seen / (seen + TEMPLATE_S)
    difference = np.vecdot(trust, 1 - np.vecdot(unit(before), unit(after))) / np.maximum(trust.sum(1), 1e-9)
    odds = 1 / ((np.maximum(difference, 0) / ALIKE) ** ALIKE_POWER + 1 / MAX_APPEARANCE_ODDS)
    return np.log1p(trust.mean(1) * (odds - 1))


def _motion(
    before: Ends, after: Ends, displacement: Float[np.ndarray, "m 3"], error: Float[np.ndarray, "m 3"]
) -> Float[np.ndarray, "m"]:
    """Within a gait, velocity is an Ornstein-Uhlenbeck process, so that the two velocities and the displacement
    between them are jointly Gaussian. A stranger's velocity is independent, and so is their gait."""
    share, memory, prior = GAITS[:, :1], GAITS[:, None, 3:], GAITS[:, None, [1, 2, 1]] ** 2
    gap = (after.time - before.time)[:, None]
    kept = np.exp(-np.abs(gap) / memory)
    reach = np.sign(gap) * memory * (1 - kept)
    first, second = prior + before.velocity_variance, prior + after.velocity_variance

    # Condition on the first velocity, and then on the second.
    gain = prior / first
    surprise, surprise_variance = after.velocity - gain * kept * before.velocity, second - gain * prior * kept**2
    covariance = prior * reach * (1 - gain * kept)
    miss = displacement - gain * reach * before.velocity - covariance / surprise_variance * surprise
    spread = 2 * prior * memory * (np.abs(gap) - np.abs(reach)) - gain * prior * reach**2
    miss_variance = spread - covariance**2 / surprise_variance + error

    def over_gaits(log_density: Float[np.ndarray, "gaits m 3"]) -> Float[np.ndarray, "m"]:
        return logsumexp(log_density.sum(-1) + np.log(share), axis=0)

    leaving, arriving = _log_heavy(before.velocity, first), _log_heavy(after.velocity, second)
    together = leaving + _log_heavy(surprise, surprise_variance) + _log_heavy(miss, miss_variance)
    return over_gaits(together) - over_gaits(leaving) - over_gaits(arriving)


def _log_heavy(value: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Student's t with eight degrees of freedom: the errors of rough 3D have outliers."""
    return -4.5 * np.log1p(value**2 / variance / 8) - np.log(2 * np.pi * variance) / 2


def _log_student(square: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The same in the plane, with four degrees of freedom, up to a constant."""
    return -3 * np.log1p(square / variance / 4) - np.log(variance)
