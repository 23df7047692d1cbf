"""Finds the detections of a track that show someone else: the track leaps away, and soon leaps back.

A capped cost only ignores an outlier if the solver starts nearer to the truth, so these must not shape its start.
"""

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

_LEAP_M = 0.25  # more than a detector's noise, less than the distance between two people
_ACCELERATION_M_S2 = 30.0
_DRIFT_M_S = 4.0  # how fast two people move apart
_LEAP_COST_S = 1.0  # believing one leap is as bad as disbelieving this much of the track
_USUAL_VELOCITY_STEPS = 9


def _surprises(
    times: Float[np.ndarray, "n"],
    rays: Float[np.ndarray, "n 17 3"],
    seen: Bool[np.ndarray, "n 17"],
    distance: Float[np.ndarray, "n"],
) -> Float[np.ndarray, "n-1 3"]:
    """Metres by which most of the body's keypoints moved otherwise than in the steps before and after."""
    both = seen[1:] & seen[:-1]
    moves = np.ma.masked_array(np.diff(rays, axis=0), np.repeat(~both[..., None], 3, -1))
    steps = np.diff(times)[:, None]
    velocity = np.ma.median(moves, axis=1).filled(0) / steps
    usual = scipy.ndimage.median_filter(velocity, (_USUAL_VELOCITY_STEPS, 1), mode="mirror")
    return (both.sum(-1) >= 4)[:, None] * (velocity - usual) * steps * distance[1:, None]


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
    leaps = np.flatnonzero(np.linalg.norm(surprises, axis=-1) > _LEAP_M + _ACCELERATION_M_S2 * steps**2)
    displaced = np.cumsum([np.zeros(3), *surprises[leaps]], axis=0)
    edges = np.array([times[0] - steps[0] / 2, *(times[leaps] + steps[leaps] / 2), times[-1] + steps[-1] / 2])

    cost, previous = edges[:-1] - edges[0], np.full(len(displaced), -1)
    for stretch in range(1, len(displaced)):
        earlier = np.arange(max(np.searchsorted(edges, edges[stretch] - 2 * _LEAP_COST_S) - 1, 0), stretch)
        skipped = edges[stretch] - edges[earlier + 1]
        apart = np.linalg.norm(displaced[stretch] - displaced[earlier], axis=-1) > _LEAP_M + _DRIFT_M_S * skipped
        options = cost[earlier] + skipped + _LEAP_COST_S * apart
        if options.min() < cost[stretch]:
            cost[stretch], previous[stretch] = options.min(), earlier[options.argmin()]

    intruding, kept = np.ones(len(displaced), bool), (cost + edges[-1] - edges[1:]).argmin()
    while kept >= 0:
        intruding[kept], kept = False, previous[kept]
    return np.repeat(intruding, np.diff([0, *(leaps + 1), len(times)]))
