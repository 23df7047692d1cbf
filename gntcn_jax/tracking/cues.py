"""Whether one track continues another. Each cue is a log likelihood ratio: the same person, against a stranger."""

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from gntcn_jax.tracking.ends import JOINT_SWING_M, Ends

GAITS = np.array(
    [
        # share of the time, speed per axis in m/s, seconds for which a velocity persists
        (0.35, 0.15, 1.0),  # staying in place
        (0.35, 0.7, 1.0),  # moving about
        (0.27, 1.0, 10.0),  # walking somewhere
        (0.03, 3.0, 4.0),  # running
    ]
)
AXIS_SPEEDS = np.array([1.0, 0.35, 1.0])
"""People move along the floor, which shows less in the picture's vertical."""
POSE_MEMORY_S = 0.6
STRANGER_SWING = 1.3
"""Two people's poses differ by this many times the swing of one person's joints."""
ALIKE = 0.15
"""One minus the similarity of two templates that are as likely one person's as two people's."""


def pose_and_motion(before: Ends, after: Ends) -> Float[np.ndarray, "m"]:
    """How well the joints and the body's course carry on across each gap. A density: per cubic metre of `after`."""
    gap = after.time - before.time
    weights = after.distance_variance / before.distance**2, before.distance_variance / after.distance**2
    distance = (weights[0] * before.distance + weights[1] * after.distance) / (weights[0] + weights[1])
    shifts = (after.directions - before.directions) @ (before.axes + after.axes)[:, :2].mT / 2 * distance[:, None, None]
    noise = before.joint_variance + after.joint_variance
    change = 1 - np.exp(-(np.abs(gap)[:, None] + before.joint_age + after.joint_age) / POSE_MEMORY_S)
    variance = noise + 2 * (JOINT_SWING_M * change) ** 2
    shift = np.vecmat(1 / variance, shifts) / (1 / variance).sum(1, keepdims=True)
    shift_variance = 3 / (1 / variance).sum(1)  # joints err together: about three count as one

    squares = ((shifts - shift[:, None]) ** 2).sum(-1)
    stranger = noise + 2 * (STRANGER_SWING * JOINT_SWING_M) ** 2
    pose = (_log_student(squares, variance) - _log_student(squares, stranger)).sum(1) / 3

    displacement = np.c_[shift, after.distance - before.distance]
    error = np.c_[shift_variance, shift_variance, before.distance_variance + after.distance_variance]
    return pose + _motion(before, after, displacement, error)


def appearance(
    before: Float[np.ndarray, "m features"], after: Float[np.ndarray, "m features"]
) -> Float[np.ndarray, "m"]:
    """How alike two templates are, which are unit vectors; 0 where either is unknown."""
    difference = np.maximum(1 - np.vecdot(before, after), 1e-3)
    return np.where(before.any(1) & after.any(1), np.minimum(4 * np.log(ALIKE / difference), 4), 0)


def _motion(
    before: Ends, after: Ends, displacement: Float[np.ndarray, "m 3"], error: Float[np.ndarray, "m 3"]
) -> Float[np.ndarray, "m"]:
    """Within a gait, velocity is an Ornstein-Uhlenbeck process, so that the two velocities and the displacement
    between them are jointly Gaussian. A stranger's velocity is independent, and so is their gait."""
    share, speed, memory = GAITS.T[..., None, None]
    prior = (speed * AXIS_SPEEDS) ** 2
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
        return logsumexp(log_density.sum(-1) + np.log(share[..., 0]), axis=0)

    leaving, arriving = _log_normal(before.velocity, first), _log_normal(after.velocity, second)
    together = leaving + _log_normal(surprise, surprise_variance) + _log_heavy(miss, miss_variance)
    return over_gaits(together) - over_gaits(leaving) - over_gaits(arriving)


def _log_normal(value: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return -(value**2 / variance + np.log(2 * np.pi * variance)) / 2


def _log_heavy(value: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Student's t with eight degrees of freedom: the errors of rough 3D have outliers."""
    return -4.5 * np.log1p(value**2 / variance / 8) - np.log(2 * np.pi * variance) / 2


def _log_student(square: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The same in the plane, with four degrees of freedom, up to a constant."""
    return -3 * np.log1p(square / variance / 4) - np.log(variance)
