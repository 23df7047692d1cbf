"""Joining tracklets end to start, the surest links first."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from gntcn_jax.tracking import cues, ends
from gntcn_jax.tracking.sightings import Sightings

MAX_GAP_S = 3.5
"""Three seconds hidden, and a moment for the detector to notice the return."""
MAX_OVERLAP_S = 0.3
"""A detector may find a person anew before it lets go of their old skeleton."""
HANDOVER = 0.05
"""How often it does, against a short gap."""
NEXT_FRAME = 10
"""Detectors seldom miss a frame. Without this, two tracks could take turns on one person."""
NEWCOMERS = 1e-3
"""Per cubic metre: a track is continued where its person is more likely than this to be."""
INSIDE = 10
"""People come and go this many times more rarely inside the picture than at its edge."""
TYPICAL_GAP_S = 0.2
REAL_AFTER_S = 0.15
"""A track seen for this long is as likely a person as a phantom."""
BRIEF_S = 0.5
"""A shorter track shows no course, and may be of two people who cross."""
SURENESS = (0.99, 0.95, 0.8, 0.6, 0.4, 0.0, 0.0)
"""The probability that a link needs in each round. Longer tracks tell more, so the doubtful links wait."""
_INSIDE_M = 1.0
_ENDS_PER_BATCH = 64
_BELIEF_STEPS = 100


def join(sightings: Sightings, tracklet: Int[np.ndarray, "n"]) -> Int[np.ndarray, "n"]:
    """A track number for each row. Where a tracklet hands over to another, a track has two rows in a frame."""
    track = tracklet
    for sureness in SURENESS:
        _, first_rows, track = np.unique(track, return_index=True, return_inverse=True)
        before, after, odds = _candidates(sightings, track, first_rows)
        chosen = _choose(before, after, _probabilities(before, after, odds), sureness) & (odds > 1)
        if sureness:
            chosen &= _one_at_a_time(before, after, odds * chosen, ends.total(track, sightings.duration) < BRIEF_S)
        links = sparse.coo_array((odds[chosen], (before[chosen], after[chosen])), shape=(len(first_rows),) * 2)
        track = sparse.csgraph.connected_components(links, directed=False)[1][track]
    return track


def _candidates(
    sightings: Sightings, track: Int[np.ndarray, "n"], first_rows: Int[np.ndarray, "k"]
) -> tuple[Int[np.ndarray, "m"], Int[np.ndarray, "m"], Float[np.ndarray, "m"]]:
    """Pairs of a track and one that may continue it, with the odds of that against an exit and a newcomer."""
    last_rows = len(track) - 1 - np.unique(track[::-1], return_index=True)[1]
    stops, starts = ends.describe(sightings, track, last_rows), ends.describe(sightings, track, first_rows)
    quality = sightings.duration * sightings.distance_weight**2
    templates = ends.total(track, sightings.appearance * quality[:, None, None].astype(np.float32))
    log_real = -np.log1p(REAL_AFTER_S / ends.total(track, sightings.duration * sightings.confidence.max(1)))

    log_inside = np.log(INSIDE) * np.clip(sightings.margin / _INSIDE_M, 0, 1)
    stop_prior, start_prior = log_real + log_inside[last_rows], log_real + log_inside[first_rows]

    by_start = np.argsort(first_rows)
    earliest = np.maximum(stops.time - MAX_OVERLAP_S, starts.time)
    low, high = np.searchsorted(starts.time[by_start], [earliest, stops.time + MAX_GAP_S], side="right")
    found = []
    for batch in np.array_split(np.arange(len(low)), 1 + len(low) // _ENDS_PER_BATCH):
        before = np.repeat(batch, (high - low)[batch])
        after = np.concatenate([by_start[low[index] : high[index]] for index in batch])
        onward = stops.time[after] > stops.time[before]
        before, after = before[onward], after[onward]
        gap = starts.time[after] - stops.time[before]
        log_odds = (
            cues.pose_and_motion(stops.take(before), starts.take(after))
            + cues.appearance(templates[before], templates[after])
            + (stop_prior[before] + start_prior[after])
            + np.log(_gap_weight(gap, sightings.duration[last_rows[before]]))
            - np.log(NEWCOMERS)
        )
        likely = log_odds > 0
        found.append((before[likely], after[likely], np.exp(np.minimum(log_odds[likely], 30))))
    before, after, odds = map(np.concatenate, zip(*found, strict=True))
    return before, after, odds


def _gap_weight(gap: Float[np.ndarray, "m"], frame_s: Float[np.ndarray, "m"]) -> Float[np.ndarray, "m"]:
    """How common a gap is, against one of a few frames."""
    return np.select([gap <= 0, gap < 1.5 * frame_s], [HANDOVER, NEXT_FRAME], 1 / (1 + np.abs(gap) / TYPICAL_GAP_S))


def _probabilities(
    before: Int[np.ndarray, "m"], after: Int[np.ndarray, "m"], odds: Float[np.ndarray, "m"]
) -> Float[np.ndarray, "m"]:
    """The probability of each link, given that an end takes at most one.

    Loopy belief propagation (Williams and Lau 2014), whose time is linear in the number of links.
    """

    def unclaimed(end: Int[np.ndarray, "m"], claims: Float[np.ndarray, "m"]) -> Float[np.ndarray, "m"]:
        return 1 / (1 + np.maximum(np.bincount(end, claims)[end] - claims, 0))

    start_free = np.ones_like(odds)
    for _ in range(_BELIEF_STEPS):
        start_free = unclaimed(after, odds * unclaimed(before, odds * start_free))
    belief = odds * start_free * unclaimed(before, odds * start_free)
    return belief / (1 + belief)


def _choose(
    before: Int[np.ndarray, "m"], after: Int[np.ndarray, "m"], probability: Float[np.ndarray, "m"], sureness: float
) -> Bool[np.ndarray, "m"]:
    """The links that are sure enough, and the most probable at both of their ends."""
    order = np.argsort(-probability, kind="stable")
    chosen = probability > sureness
    for end in (before, after):
        chosen &= np.isin(np.arange(len(order)), order[np.unique(end[order], return_index=True)[1]])
    return chosen


def _one_at_a_time(
    before: Int[np.ndarray, "m"],
    after: Int[np.ndarray, "m"],
    odds: Float[np.ndarray, "m"],
    brief: Bool[np.ndarray, "k"],
) -> Bool[np.ndarray, "m"]:
    """A brief track takes only the better of its links in a round, so that the other is judged by the longer track."""
    onward, back = (np.bincount(end, odds, len(brief)) for end in (before, after))
    return ~(brief[before] & (back[before] >= odds)) & ~(brief[after] & (onward[after] > odds))
