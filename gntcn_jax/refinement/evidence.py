"""Gathers what the energy needs to know of each track: the networks' result, a first guess, and the detections."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float, Int

from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.refinement import intruders, smoothing
from gntcn_jax.refinement.energy import Evidence
from gntcn_jax.refinement.geometry import unit

_SEEN = 0.5
_INFERRED_TRUST = 0.4
_GUESS_CUTOFF_HZ = 6.0
_NEAREST_M = 0.1


class Track(NamedTuple):
    """One person's rows of `Poses`, in the still frame."""

    rows: Int[np.ndarray, "t"]
    times: Float[np.ndarray, "t"]
    piece: Int[np.ndarray, "t"]
    """Changes at a scene cut, across which nothing is smoothed."""
    still_from_camera: Float[np.ndarray, "t 3 3"]
    guess: Float[np.ndarray, "3 17 t"]
    """The networks' joints, lightly smoothed, and bridged over intruders."""
    intruded: Bool[np.ndarray, "t"]
    """Where the track's own detection shows someone else."""
    evidence: Evidence


class _Detections(NamedTuple):
    """The rows of `Keypoints`, and a last, empty one that the index -1 picks."""

    rays: Float[np.ndarray, "n 17 3"]
    confidence: Float[np.ndarray, "n 17"]


def _still_from_camera(poses: Poses, frames: Int[np.ndarray, "n"]) -> Float[np.ndarray, "n 3 3"]:
    if poses.camera_rotation is None:
        return np.broadcast_to(np.eye(3), (len(frames), 3, 3))
    return poses.camera_rotation[frames]


def _detections(poses: Poses, keypoints: Keypoints) -> _Detections:
    pixels, confidence = keypoints.joints()
    rays = unit(poses.camera.rays(pixels).T).T @ _still_from_camera(poses, keypoints.frame).mT
    return _Detections(np.pad(rays.astype(np.float32), ((0, 1), (0, 0), (0, 0))), np.pad(confidence, ((0, 1), (0, 0))))


def own_detections(poses: Poses, keypoints: Keypoints) -> Int[np.ndarray, "n"]:
    """For each row of `poses`, the row of `keypoints` of the same track and frame, or -1."""
    own, detected = np.full(len(poses.frame), -1), dict(keypoints.tracks())
    for track, rows in poses.tracks():
        if (theirs := detected.get(track)) is not None:
            _, here, there = np.intersect1d(poses.frame[rows], keypoints.frame[theirs], return_indices=True)
            own[rows[here]] = theirs[there]
    return own


def _intruded(
    network: Float[np.ndarray, "t 17 3"],
    times: Float[np.ndarray, "t"],
    own: Int[np.ndarray, "t"],
    detections: _Detections,
) -> Bool[np.ndarray, "t"]:
    seen = detections.confidence[own] >= _SEEN
    shown, intruded = seen.any(-1), np.zeros(len(own), bool)
    distance = scipy.ndimage.median_filter(np.linalg.norm(network.mean(1), axis=-1), 15, mode="mirror")
    intruded[shown] = intruders.find(times[shown], detections.rays[own[shown]], seen[shown], distance[shown])
    return intruded


def _guess(
    network: Float[np.ndarray, "t 17 3"], times: Float[np.ndarray, "t"], intruded: Bool[np.ndarray, "t"]
) -> Float[np.ndarray, "t 17 3"]:
    bridged = np.apply_along_axis(lambda values: np.interp(times, times[~intruded], values), 0, network[~intruded])
    stencil = smoothing.stencil(times, np.ones(len(times) - 1, bool))
    return smoothing.smooth(bridged, stencil, np.where(intruded, 1e-3, 1), cutoff_hz=_GUESS_CUTOFF_HZ)


def _nearest_unclaimed(
    guess: Float[np.ndarray, "t 17 3"],
    frames: Int[np.ndarray, "t"],
    own: Int[np.ndarray, "t"],
    detections: _Detections,
    unclaimed: Int[np.ndarray, "m"],
    unclaimed_frames: Int[np.ndarray, "m"],
) -> Int[np.ndarray, "t"]:
    """In each of a track's frames, the nearest of the `unclaimed` detections other than its own, or -1."""
    inside = slice(*np.searchsorted(unclaimed_frames, [frames[0], frames[-1] + 1]))
    others, rows = unclaimed[inside], unclaimed_frames[inside] - frames[0]
    others, rows = others[others != own[rows]], rows[others != own[rows]]
    angles = np.linalg.norm(unit(guess[rows].T).T - detections.rays[others], axis=-1)
    order = np.argsort(np.average(angles, axis=-1, weights=detections.confidence[others] + 1e-9))
    nearest, (found, first) = np.full(len(frames), -1), np.unique(rows[order], return_index=True)
    nearest[found] = others[order[first]]
    return nearest


def gather(poses: Poses, keypoints: Keypoints) -> Iterator[Track]:
    """Each track of `poses`, by rising id.

    A frame's candidates are the track's own detection and the nearest that no other track has a good claim to.
    Offering every detection would glue someone who is hidden to the person who hides them.
    """
    detections, own = _detections(poses, keypoints), own_detections(poses, keypoints)
    times = poses.timestamps[poses.frame]
    shot = np.zeros(len(own), int) if poses.shot is None else poses.shot[poses.frame]
    still_from_camera = _still_from_camera(poses, poses.frame)
    network = (poses.joints @ still_from_camera.mT).astype(np.float32)

    guess, intruded = np.empty_like(network), np.empty(len(own), bool)
    for _, rows in poses.tracks():
        for piece in np.split(rows, np.flatnonzero(np.diff(shot[rows])) + 1):
            intruded[piece] = _intruded(network[piece], times[piece], own[piece], detections)
            guess[piece] = _guess(network[piece], times[piece], intruded[piece])
    unclaimed = np.setdiff1d(np.arange(len(keypoints.frame)), own[~intruded])
    unclaimed = unclaimed[np.argsort(keypoints.frame[unclaimed])]
    unclaimed_frames = keypoints.frame[unclaimed]

    for _, rows in poses.tracks():
        other = _nearest_unclaimed(guess[rows], poses.frame[rows], own[rows], detections, unclaimed, unclaimed_frames)
        candidates = np.stack([np.where(intruded[rows], -1, own[rows]), other], -1)
        centre = guess[rows].mean(1).T
        evidence = Evidence(
            network=network[rows].T,
            trust=np.where(poses.confidence[rows].T >= _SEEN, 1, _INFERRED_TRUST) * ~intruded[rows],
            sight=unit(centre),
            distance=np.maximum(np.linalg.norm(centre, axis=0), _NEAREST_M),
            rays=detections.rays[candidates].T,
            certainty=detections.confidence[candidates].T ** 2,
        )
        yield Track(rows, times[rows], shot[rows], still_from_camera[rows], guess[rows].T, intruded[rows], evidence)
