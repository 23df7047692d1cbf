"""From detections to identities."""

import itertools

import numpy as np
from jaxtyping import Bool, Int

from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints, blocks
from gntcn_jax.tracking import doubles, intruders, joining, swaps, tracklets
from gntcn_jax.tracking.sightings import Sightings, frame_durations, locate

TWIN_M = 0.09
"""Two skeletons whose joints lie this close in a frame, on average, are one person."""
SHADOW_M = 0.15
"""So are two that never lie further apart than this."""
MIN_SEEN_S = 0.23
"""A track that is not clearly seen for longer than this within any one second is a phantom."""
FAINT = 0.3
"""A joint is clearly seen above this share of the shot's highest confidence."""


def link(keypoints: Keypoints, camera: Camera) -> Keypoints:
    """Gives each person one `track_id`: 0, 1, ... in order of appearance, and from left to right within a frame.

    Ids that come in are taken as the detector's tracklets. Phantoms, second skeletons on one person and rows without
    a seen joint are left out; the rest come back ordered by frame and identity.
    """
    rows, identity = identify(keypoints, camera)
    return keypoints.take(rows).replace(track_id=identity)


def identify(keypoints: Keypoints, camera: Camera) -> tuple[Int[np.ndarray, "m"], Int[np.ndarray, "m"]]:
    """The rows that `link` keeps, and their identities."""
    seen = _seen_rows(keypoints)
    frame, durations = keypoints.frame[seen], frame_durations(keypoints, seen)
    shot = np.zeros(len(keypoints.timestamps), int) if keypoints.shot is None else keypoints.shot
    cuts = [0, *np.flatnonzero(np.diff(shot)) + 1, len(shot)]

    track = np.full(len(seen), -1)
    for start, stop in itertools.pairwise(cuts):
        rows = np.arange(*np.searchsorted(frame, [start, stop]))
        if len(rows):
            given = None if keypoints.track_id is None else keypoints.track_id[seen[rows]]
            shot_s = np.ptp(keypoints.timestamps[start:stop])
            kept, joined = _link_shot(locate(keypoints, camera, seen[rows], durations), given, shot_s=shot_s)
            track[rows[kept]] = rows[0] + joined

    rows = np.flatnonzero(track >= 0)
    _, first_rows, track = np.unique(track[rows], return_index=True, return_inverse=True)
    identity = first_rows.argsort().argsort()[track]
    order = np.lexsort((identity, frame[rows]))
    return seen[rows[order]], identity[order]


def settle(keypoints: Keypoints, camera: Camera) -> Keypoints:
    """Keypoints that can be lifted: one identity per person, no rows that show someone else, and the sides right."""
    if (points := _mere_points(keypoints)).any():
        keypoints = keypoints.take(~points)
    if keypoints.track_id is None:
        keypoints = link(keypoints, camera)
    keypoints = doubles.without(keypoints.replace(appearance=None), camera)
    intruding = intruders.find_intruders(keypoints, camera)
    return swaps.mend_swaps(keypoints.take(~intruding) if intruding.any() else keypoints)


def _mere_points(keypoints: Keypoints) -> Bool[np.ndarray, "n"]:
    """The rows whose several joints all lie on one pixel, as some tools write for nobody."""
    found = []
    for block in blocks(len(keypoints.frame)):
        pixels, confidence = keypoints.joints(block)
        surest = np.take_along_axis(pixels, confidence.argmax(1)[:, None, None], 1)
        together = (np.abs(pixels - surest).max(-1) < 0.5) | (confidence == 0)
        found.append(together.all(1) & (np.count_nonzero(confidence, 1) >= tracklets.MIN_JOINTS))
    return np.concatenate(found)


def _seen_rows(keypoints: Keypoints) -> Int[np.ndarray, "m"]:
    """The rows with a seen joint, by frame and from left to right, whatever order they came in."""
    rows, keys = np.flatnonzero(keypoints.sighted()), []
    for block in blocks(len(rows)):
        pixels, confidence = keypoints.joints(rows[block])
        total = confidence.sum(1, keepdims=True)
        keys.append(np.hstack([total, (np.vecmat(confidence, pixels) / total)[:, ::-1]]))
    return rows[np.lexsort((*np.concatenate(keys).T, keypoints.frame[rows]))]


def _link_shot(
    seen: Sightings, tracklet: Int[np.ndarray, "n"] | None, *, shot_s: float
) -> tuple[Int[np.ndarray, "m"], Int[np.ndarray, "m"]]:
    """The rows to keep, and their tracks' numbers, which are less than n."""
    rows = np.flatnonzero(tracklets.clearance(seen, seen.confidence.sum(1)) > TWIN_M)
    seen = seen.take(rows)
    track = joining.join(
        seen, tracklets.follow(seen) if tracklet is None else tracklets.unbroken(tracklet[rows], seen.frame)
    )
    by_confidence = np.argsort(-seen.confidence.sum(1), kind="stable")
    best = by_confidence[np.unique((seen.frame * len(rows) + track)[by_confidence], return_index=True)[1]]
    seen = seen.take(best)
    kept = best[_real(seen, track[best], shot_s=shot_s)]
    return rows[kept], track[kept]


def _real(sightings: Sightings, track: Int[np.ndarray, "n"], *, shot_s: float) -> Bool[np.ndarray, "n"]:
    """The rows of tracks that are more than a blip, a stray limb, a faint guess or the shadow of a longer track.

    A very short shot asks for less.
    """
    clear = (sightings.confidence > FAINT * sightings.confidence.max()).sum(1) >= tracklets.MIN_JOINTS
    clear &= tracklets.clearance(sightings, np.bincount(track, sightings.confidence.sum(1))[track]) > SHADOW_M
    real = np.zeros(len(track), bool)
    order = np.argsort(track, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(track[order])) + 1):
        time, seen_s = sightings.time[rows], np.r_[0, np.cumsum(sightings.duration[rows] * clear[rows])]
        real[rows] = (seen_s[np.searchsorted(time, time + 1)] - seen_s[:-1]).max() > min(MIN_SEEN_S, shot_s / 4)
    return real
