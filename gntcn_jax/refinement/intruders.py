"""Finds the detections of a track that show someone else: the track leaps away, and soon leaps back.

A capped cost only ignores an outlier if the solver starts nearer to the truth, so these must not shape its start.
"""

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

_LEAP_M = 0.2  # more than a detector's noise, less than the distance between two people
_ACCELERATION_M_S2 = 30.0
_DRIFT_M_S = 4.0  # how fast two people move apart
_LEAP_COST_S = 1.0  # believing one leap is as bad as disbelieving this much of the track
_USUAL_VELOCITY_STEPS = 9
_FEWEST_KEYPOINTS = 4


def _surprises(
    times: Float[np.ndarray, "n"],
    rays: Float[np.ndarray, "n 17 3"],
    seen: Bool[np.ndarray, "n 17"],
    distance: Float[np.ndarray, "n"],
) -> Float[np.ndarray, "n-1 17 3"]:
    """Metres by which each keypoint moved otherwise than in the steps around. An unseen one moves with the rest."""
    both, steps = seen[1:] & seen[:-1], np.diff(times)[:, None, None]
    known = np.ma.masked_array(np.diff(rays, axis=0) / steps, np.repeat(~both[..., None], 3, -1))
    velocity = np.where(both[..., None], known.data, np.ma.median(known, axis=1, keepdims=True).filled(0))
    usual = scipy.ndimage.median_filter(velocity, _USUAL_VELOCITY_STEPS, mode="mirror", axes=(0,))
    return (velocity - usual) * steps * (distance[1:] * (both.sum(-1) >= _FEWEST_KEYPOINTS))[:, None, None]


def _size(moves: Float[np.ndarray, "n 17 3"]) -> Float[np.ndarray, "n"]:
    """How far most of the body moved."""
    return np.median(np.linalg.norm(moves, axis=-1), axis=-1)


def find(
    times: Float[np.ndarray, "n"],
    rays: Float[np.ndarray, "n 17 3"],
    seen: Bool[np.ndarray, "n 17"],
    distance: Float[np.ndarray, "n"],
) -> Bool[np.ndarray, "n"]:
    """Which of a track's detections, given as unit rays, are intruders.

    Leaps cut the track into stretches. The cheapest path through them pays for each second that it skips, and for
    each link between two stretches that the leaps between them have left far apart.
    """
    if len(times) < 3:
        return np.zeros(len(times), bool)
    surprises, steps = _surprises(times, rays, seen, distance), np.diff(times)
    leaps = np.flatnonzero(_size(surprises) > _LEAP_M + _ACCELERATION_M_S2 * steps**2)
    displaced = np.cumsum([np.zeros_like(rays[0]), *surprises[leaps]], axis=0)
    edges = np.array([times[0] - steps[0] / 2, *(times[leaps] + steps[leaps] / 2), times[-1] + steps[-1] / 2])

    cost, previous = edges[:-1] - edges[0], np.full(len(displaced), -1)
    for stretch in range(1, len(displaced)):
        earlier = np.arange(max(np.searchsorted(edges, edges[stretch] - 2 * _LEAP_COST_S) - 1, 0), stretch)
        skipped = edges[stretch] - edges[earlier + 1]
        apart = _size(displaced[stretch] - displaced[earlier]) > _LEAP_M + _DRIFT_M_S * skipped
        options = cost[earlier] + skipped + _LEAP_COST_S * apart
        if options.min() < cost[stretch]:
            cost[stretch], previous[stretch] = options.min(), earlier[options.argmin()]

    intruding, kept = np.ones(len(displaced), bool), (cost + edges[-1] - edges[1:]).argmin()
    while kept >= 0:
        intruding[kept], kept = False, previous[kept]
    return np.repeat(intruding, np.diff([0, *(leaps + 1), len(times)]))
