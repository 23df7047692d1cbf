"""Short, sure tracklets: runs of detections that overlap from frame to frame, with no rival nearby."""

import itertools

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax.tracking.sightings import Sightings

STEP_M = 0.15
"""The largest sure step between two frames."""
RIVAL_RATIO = 2.0
"""A step is sure if every rival is this many times as far."""
MAX_STEP_S = 0.21
MIN_JOINTS = 3
"""Fewer do not make a pose."""
_OUTLIER_M = 0.5


def separation(a: Sightings, b: Sightings) -> Float[np.ndarray, "*pairs"]:
    """The mean distance in the image between the joints that two skeletons share, in metres at their place."""
    weights = a.confidence * b.confidence
    distance = (a.distance * a.distance_weight + b.distance * b.distance_weight) / (
        a.distance_weight + b.distance_weight
    )
    metres = np.linalg.norm(a.directions - b.directions, axis=-1) * distance[..., None]
    mean = (weights * np.minimum(metres, _OUTLIER_M)).sum(-1) / np.maximum(weights.sum(-1), 1e-12)
    return np.where((weights > 0).sum(-1) >= MIN_JOINTS, mean, np.inf)


def clearance(sightings: Sightings, strength: Float[np.ndarray, "n"]) -> Float[np.ndarray, "n"]:
    """Each row's separation from the nearest stronger row of its frame."""
    nearest = np.full(len(strength), np.inf)
    for rows in _frames(sightings):
        if rows.stop - rows.start > 1:
            people, rank = sightings.take(rows), strength[rows].argsort(kind="stable").argsort()
            nearest[rows] = separation(people.take(np.s_[:, None]), people).min(
                1, where=rank[:, None] < rank, initial=np.inf
            )
    return nearest


def unbroken(tracklet: Int[np.ndarray, "n"], frame: Int[np.ndarray, "n"]) -> Int[np.ndarray, "n"]:
    """The detector's tracklets, cut wherever they miss a frame."""
    order = np.lexsort((frame, tracklet))
    breaks = (np.diff(tracklet[order]) != 0) | (np.diff(frame[order]) != 1)
    return np.r_[0, np.cumsum(breaks)][order.argsort()]


def follow(sightings: Sightings) -> Int[np.ndarray, "n"]:
    """A tracklet number for each row."""
    tracklet = np.arange(len(sightings.frame))
    for before, after in itertools.pairwise(_frames(sightings)):
        if sightings.time[after.start] - sightings.time[before.start] <= MAX_STEP_S:
            steps = separation(sightings.take((before, None)), sightings.take(after))
            rivals = sum((steps <= RIVAL_RATIO * steps.min(k, keepdims=True)).sum(k, keepdims=True) for k in (0, 1))
            nearest = (steps == steps.min(0)) & (steps == steps.min(1, keepdims=True))
            old, new = np.nonzero(nearest & (rivals == 2) & (steps < STEP_M))
            tracklet[after.start + new] = tracklet[before.start + old]
    return tracklet


def _frames(sightings: Sightings) -> list[slice]:
    _, starts = np.unique(sightings.frame, return_index=True)
    return [slice(*bounds) for bounds in itertools.pairwise([*starts, len(sightings.frame)])]
