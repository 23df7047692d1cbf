"""Tracks that are nobody of their own: a second id that takes turns with someone's first, and a faint blip."""

import logging

import numpy as np
from jaxtyping import Bool, Int

from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints
from gntcn_jax.tracking import tracklets
from gntcn_jax.tracking.sightings import Sightings, locate

STAND_IN_M, STAND_IN_SHARE = 0.15, 1 / 3
"""A track that spends this share of its rows this near to where another went missing is that person."""
APART_M = 0.45
"""But not if the two are ever seen this far apart."""
BLIP_S, CLEAR, CLEAR_JOINTS = 0.5, 0.5, 4
"""A briefer track that never has this many joints at this share of the highest confidence is no person."""
_AROUND_S = np.linspace(-1, 1, 9)
_log = logging.getLogger(__name__)


def without(keypoints: Keypoints, camera: Camera) -> Keypoints:
    """The keypoints must have identities. Where a track and its stand-in share a frame, the surer row stays."""
    assert keypoints.track_id is not None
    track_id, kept, sighted = keypoints.track_id.copy(), np.ones(len(keypoints.frame), bool), keypoints.sighted()
    tracks = {track: rows[sighted[rows]] for track, rows in keypoints.tracks() if sighted[rows].any()}
    done = np.zeros(len(kept), bool)  # longer tracks take in shorter ones
    by_frame = np.flatnonzero(sighted)[np.argsort(keypoints.frame[sighted], kind="stable")]
    frames, highest = keypoints.frame[by_frame], keypoints.confidence.max(initial=0)
    for track, rows in sorted(tracks.items(), key=lambda item: -len(item[1])):
        if done[rows].any():
            continue
        done[rows] = True
        if _is_blip(keypoints, rows, highest):
            _log.warning(f"track {track} is left out: it is brief, and never clearly seen")
            kept[rows] = False
            continue
        own = keypoints.frame[rows]
        others = by_frame[slice(*np.searchsorted(frames, own[[0, -1]]))] if np.ptp(own) >= len(own) else rows[:0]
        others = others[~np.isin(keypoints.frame[others], own) & ~done[others]]
        near = others[_in_its_place(keypoints, camera, rows, others)]
        ids, counts = np.unique(keypoints.track_id[near], return_counts=True)
        shares = counts / [len(tracks[each]) for each in ids]
        double = ids[shares.argmax()] if len(ids) and shares.max() >= STAND_IN_SHARE else None
        if double is not None and not _ever_apart(keypoints, camera, rows, tracks[double]):
            _log.warning(f"track {double} takes turns with track {track}, so they are one person")
            both, done[tracks[double]] = np.concatenate([rows, tracks[double]]), True
            both = both[np.argsort(-keypoints.confidence[both].sum(1), kind="stable")]
            kept[np.isin(keypoints.track_id, (track, double))] = False
            track_id[both], kept[both[np.unique(keypoints.frame[both], return_index=True)[1]]] = track, True
    if kept.all() and (track_id == keypoints.track_id).all():
        return keypoints
    return keypoints.take(kept).replace(track_id=track_id[kept])


def _is_blip(keypoints: Keypoints, rows: Int[np.ndarray, "m"], highest: float) -> bool:
    if np.ptp(keypoints.timestamps[keypoints.frame[rows]]) >= min(BLIP_S, np.ptp(keypoints.timestamps) / 4):
        return False
    return bool((keypoints.joints(rows)[1] >= CLEAR * highest).sum(1).max() < CLEAR_JOINTS)


def _ever_apart(keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "m"], others: Int[np.ndarray, "k"]) -> bool:
    _, here, there = np.intersect1d(keypoints.frame[rows], keypoints.frame[others], return_indices=True)
    apart = tracklets.separation(*(_located(keypoints, camera, each) for each in (rows[here], others[there])))
    return bool((apart > APART_M).any())


def _located(keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "m"]) -> Sightings:
    return locate(keypoints, camera, rows, np.ones(len(keypoints.timestamps)))


def _in_its_place(
    keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "m"], others: Int[np.ndarray, "k"]
) -> Bool[np.ndarray, "k"]:
    """Whether each of `others` lies where `rows` are around then. The rows next to a gap are often the worst."""
    if not len(others):
        return np.zeros(0, bool)
    seen, theirs = (_located(keypoints, camera, each) for each in (rows, others))
    around = np.interp(theirs.time + _AROUND_S[:, None], seen.time, np.arange(len(rows))).round().astype(int)
    return np.min([tracklets.separation(seen.take(each), theirs) for each in around], 0) < STAND_IN_M
