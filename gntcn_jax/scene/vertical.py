"""The direction against gravity, from many poses in one frame of reference.

Each pose votes. A picture shows a body's roll plainly but its lean towards the camera poorly, and that error is shared
by all frames, so no number of votes removes it. The paths that feet take over the floor then correct the pitch.
"""

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage

from gntcn_jax import skeleton

IMAGE_UP = np.array([0.0, -1.0, 0.0])
_ANKLES, _SHOULDERS = [3, 6], [11, 14]
_ANKLE_TO_SHOULDER = 0.779
"""In statures, standing straight (Drillis and Contini 1966)."""
_CROUCHED_TO_STRAIGHT = (0.75, 0.95)
_CROUCHED_VOTE = 0.05
_STRAY_VOTE_RAD, _VOTED_PITCH_ERROR_RAD = np.radians([15, 6])
_STEEPEST_FLOOR = np.tan(np.radians(20))
"""Against the voted vertical. Paths that climb more are stairs (30 degrees and up), jumps, or noise on the spot."""
_STRIDE_S = 1.1
_FOOT_ERROR_M, _DEPTH_ERROR = 0.03, 0.05
_INDEPENDENT_STEPS = 30
"""Errors of depth drift slowly, so a shot's feet count as this many measurements, however many frames it has."""
_LOOKS_STRAIGHT_DOWN = 0.99
_ITERATIONS = 10

Trail = tuple[Float[np.ndarray, "m 3"], Float[np.ndarray, "m"]]
"""Where one person stood, at the height of their lower ankle, and how much each place counts."""


def find_up(
    joints: Float[np.ndarray, "n 17 3"],
    confidence: Float[np.ndarray, "n 17"],
    track_id: Int[np.ndarray, "n"],
    votes: Float[np.ndarray, "n 3"] | None,
    *,
    fps: float,
) -> Float[np.ndarray, "3"]:
    """A unit vector, from rows in the order of time.

    Without the networks' `votes`, the bodies' own axes vote. Without people, it is the image's up.
    """
    axes = joints[:, _SHOULDERS].mean(1) - joints[:, _ANKLES].mean(1)
    straight = np.maximum(_ANKLE_TO_SHOULDER * skeleton.stature(joints), 1e-6)
    standing = np.interp(np.linalg.norm(axes, axis=-1) / straight, _CROUCHED_TO_STRAIGHT, (0, 1))
    weights = confidence.mean(-1) * (standing + _CROUCHED_VOTE)
    up = _consensus((axes if votes is None else votes) * weights[:, None])
    if not weights.any():
        return up

    upright = upright_axes(up, ahead=joints[:, 0].mean(0))
    ankles = joints[:, _ANKLES] @ upright.T
    feet = np.column_stack([ankles[..., :2].mean(1), ankles[..., 2].min(1)])
    trails = _flat_trails(feet, standing * confidence[:, _ANKLES].all(-1), track_id, fps)
    _, rise_ahead = _floor_slope(trails)
    return (upright[2] - rise_ahead * upright[1]) / np.hypot(1, rise_ahead)


def upright_axes(up: Float[np.ndarray, "3"], *, ahead: Float[np.ndarray, "3"]) -> Float[np.ndarray, "3 3"]:
    """The rotation that takes `up` to +z and the heading of `ahead` to +y. Seen from above, the image's top is +y."""
    if abs(up @ ahead) >= _LOOKS_STRAIGHT_DOWN * np.linalg.norm(ahead):
        ahead = np.array([0, np.sign(up[2]), 0] if abs(up[2]) > 0.5 else [0, 0, 1])
    right = np.cross(ahead, up)
    right /= np.linalg.norm(right)
    return np.stack([right, np.cross(up, right), up])


def _consensus(votes: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "3"]:
    """The direction that most votes agree on, each weighing its length: a mean under Cauchy's loss."""
    total = votes.sum(0)
    if np.linalg.norm(total) < 1e-6:
        return IMAGE_UP
    directions = votes / np.maximum(np.linalg.norm(votes, axis=-1, keepdims=True), 1e-9)
    for _ in range(_ITERATIONS):
        misses = ((directions - total / np.linalg.norm(total)) ** 2).sum(-1)
        total = 1 / (1 + misses / _STRAY_VOTE_RAD**2) @ votes
    return total / np.linalg.norm(total)


def _flat_trails(
    feet: Float[np.ndarray, "n 3"], weights: Float[np.ndarray, "n"], track_id: Int[np.ndarray, "n"], fps: float
) -> list[Trail]:
    """The trails of those who stay on one level, averaged over a stride so that steps are not taken for slopes."""
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(track_id[rows], kind="stable")]
    trails = []
    for each in np.split(rows, np.flatnonzero(np.diff(track_id[rows])) + 1):
        if len(each) > (stride := max(1, round(_STRIDE_S * fps))):
            places = ndimage.uniform_filter1d(feet[each], stride, axis=0)
            x, y, z = weights[each] @ (places - np.average(places, 0, weights[each])) ** 2
            if z < _STEEPEST_FLOOR**2 * (x + y):
                trails.append((places, weights[each]))
    return trails


def _floor_slope(trails: list[Trail]) -> Float[np.ndarray, "2"]:
    """The rise along x and y of parallel planes, one per person at a height of its own, held towards level.

    Gauss-Newton under Cauchy's loss. An error of depth slides a foot along its ray, which plain least squares would
    take for a slope; so each foot first slides back by the share of its miss that depth explains (total least squares).
    """
    slope, total = np.zeros(2), sum(weights.sum() for _, weights in trails)
    for _ in range(_ITERATIONS):
        hessian, descent = np.eye(2) / _VOTED_PITCH_ERROR_RAD**2, -slope / _VOTED_PITCH_ERROR_RAD**2
        for feet, weights in trails:
            heights = feet[:, 2] - feet[:, :2] @ slope
            floor = np.median(heights)
            misses, variance = heights - floor, _FOOT_ERROR_M**2 + (_DEPTH_ERROR * floor) ** 2
            places = feet[:, :2] * (1 - _DEPTH_ERROR**2 * floor * misses / variance)[:, None]
            precision = _INDEPENDENT_STEPS * weights / total / (variance + (misses / 2) ** 2)
            places -= np.average(places, 0, precision)
            hessian += places.T * precision @ places
            descent += places.T * precision @ misses
        slope += np.linalg.solve(hessian, descent)
    return slope
