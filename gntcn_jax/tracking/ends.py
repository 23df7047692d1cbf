"""What is known of a person at the moment that their track stops or starts."""

import itertools
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from gntcn_jax.geometry import unit
from gntcn_jax.records import BLOCK_ROWS
from gntcn_jax.skeleton import JOINTS
from gntcn_jax.tracking.sightings import Sightings

JOINT_NOISE_M = 0.03
"""The error of a fully confident joint."""
JOINT_SWING_M = np.array([8, 9, 14, 22, 9, 14, 22, 8, 9, 12, 12, 11, 16, 24, 11, 16, 24]) / 100
"""How far each joint strays from the body's steady course."""
JOINTS_AS_ONE = 3
"""Joints swing and err together: this many tell as much as an independent one would."""
DISTANCE_NOISE = 0.05
"""The relative error of a distance judged from a whole body."""

_WINDOW_S = 1.5
_POSE_MEMORY_S = 0.04
_DISTANCE_MEMORY_S = 0.3
_VELOCITY_MEMORY_S = 0.4
_NOISE_MEMORY_S = 0.15  # a detector's errors drift: sightings closer than this are not independent
_SPEED_NOISE = 0.1  # metres per second; a mean over the window is not the velocity of the moment
_TYPICAL_SPEED = 1.5


class Ends(NamedTuple):
    """One row per track. Velocities are along `axes`."""

    time: Float[np.ndarray, "k"]
    axes: Float[np.ndarray, "k 3 3"]
    directions: Float[np.ndarray, "k 17 3"]
    """Each joint's nearest sighting, carried along with the body to `time`."""
    joint_age: Float[np.ndarray, "k 17"]
    """Seconds since that sighting."""
    joint_variance: Float[np.ndarray, "k 17"]
    distance: Float[np.ndarray, "k"]
    distance_variance: Float[np.ndarray, "k"]
    velocity: Float[np.ndarray, "k 3"]
    velocity_variance: Float[np.ndarray, "k 3"]

    def take(self, rows: Int[np.ndarray, "m"]) -> Self:
        return type(self)(*(column[rows] for column in self))

    def swapped(self) -> Self:
        """With left and right exchanged."""
        return self._replace(
            directions=self.directions[:, JOINTS.mirrored],
            joint_age=self.joint_age[:, JOINTS.mirrored],
            joint_variance=self.joint_variance[:, JOINTS.mirrored],
        )


def describe(sightings: Sightings, track: Int[np.ndarray, "n"], end_rows: Int[np.ndarray, "k"]) -> Ends:
    """The state of tracks 0 to k - 1 at `end_rows`, which are their first rows or their last."""
    time, axes = sightings.time[end_rows], sightings.axes[end_rows]
    near = np.flatnonzero(np.abs(sightings.time - time[track]) <= _WINDOW_S)
    near = near[np.argsort(track[near], kind="stable")]
    bounds = np.r_[np.unique(track[near[::BLOCK_ROWS]]), len(end_rows)]  # whole tracks, a block of rows at a time
    groups = zip(itertools.pairwise(bounds), np.split(near, track[near].searchsorted(bounds[1:-1])), strict=True)
    parts = [_describe(sightings.take(rows), track[rows] - a, time[a:b], axes[a:b]) for (a, b), rows in groups]
    return Ends._make(map(np.concatenate, zip(*parts, strict=True)))


def _describe(
    seen: Sightings, track: Int[np.ndarray, "n"], time: Float[np.ndarray, "k"], axes: Float[np.ndarray, "k 3 3"]
) -> Ends:
    lag = (seen.time - time[track])[:, None]
    samples = np.minimum(seen.duration[:, None] / _NOISE_MEMORY_S, 1)

    def fading(memory_s: float) -> Float[np.ndarray, "n 1"]:
        return samples * np.exp(-np.abs(lag) / memory_s)

    log_distance, share = np.log(seen.distance)[:, None, None], seen.distance_weight[:, None]
    growth, growth_evidence = _slope(track, lag, log_distance, share * fading(2 * _VELOCITY_MEMORY_S))
    distance = np.exp(_mean(track, log_distance, share * fading(_DISTANCE_MEMORY_S))[:, 0, 0])
    steadiness = seen.confidence / JOINT_SWING_M**2 / JOINTS_AS_ONE
    turn, turn_evidence = _slope(track, lag, seen.directions, steadiness * fading(_VELOCITY_MEMORY_S))
    velocity = np.c_[np.matvec(axes[:, :2], turn), growth] * distance[:, None]
    evidence = np.c_[turn_evidence, turn_evidence, growth_evidence / (DISTANCE_NOISE * distance) ** 2]
    trust = evidence / (evidence + _TYPICAL_SPEED**-2)

    weights = seen.confidence * fading(_POSE_MEMORY_S)
    carried = seen.directions - lag[..., None] * (trust[:, :1] * turn)[track, None]
    confidence = _mean(track, seen.confidence[..., None], weights)[..., 0]
    distance_lag = _mean(track, lag[..., None], share * fading(_DISTANCE_MEMORY_S))[:, 0, 0]
    mean_share = _mean(track, share[..., None], share * fading(_DISTANCE_MEMORY_S))[:, 0, 0]
    return Ends(
        time=time,
        axes=axes,
        directions=np.where(confidence[..., None] > 0, unit(_mean(track, carried, weights)), axes[:, None, 2]),
        joint_age=np.abs(_mean(track, lag[..., None], weights)[..., 0]),
        joint_variance=JOINT_NOISE_M**2 / np.maximum(confidence**2, JOINT_NOISE_M**2),
        distance=distance * np.exp(-trust[:, 2] * growth[:, 0] * distance_lag),
        distance_variance=(DISTANCE_NOISE * distance) ** 2 / np.maximum(mean_share, 0.01),
        velocity=velocity,
        velocity_variance=1 / (evidence + 1e-3) + _SPEED_NOISE**2,
    )


def total(track: Int[np.ndarray, "n"], values: Float[np.ndarray, "n *rest"]) -> Float[np.ndarray, "k *rest"]:
    """The sum over each track's rows."""
    members = sparse.csc_array((np.ones(len(track), np.float32), track, np.arange(len(track) + 1)))
    return (members @ values.reshape(len(track), -1)).reshape(members.shape[0], *values.shape[1:])


def _mean(
    track: Int[np.ndarray, "n"], values: Float[np.ndarray, "n #points d"], weights: Float[np.ndarray, "n points"]
) -> Float[np.ndarray, "k points d"]:
    return total(track, weights[..., None] * values) / np.maximum(total(track, weights), 1e-300)[..., None]


def _slope(
    track: Int[np.ndarray, "n"],
    time: Float[np.ndarray, "n 1"],
    values: Float[np.ndarray, "n points d"],
    weights: Float[np.ndarray, "n points"],
) -> tuple[Float[np.ndarray, "k d"], Float[np.ndarray, "k"]]:
    """The rate of change that a track's points share, by weighted least squares, and its inverse variance.

    Each point has its own intercept, so joints that appear or vanish do not look like motion.
    """
    centred = time - _mean(track, time[..., None], weights)[track, :, 0]
    evidence = total(track, (weights * centred**2).sum(1))
    return total(track, np.vecmat(weights * centred, values)) / (evidence[:, None] + 1e-9), evidence
