"""Gathers what the energy needs to know of each track: the networks' result, a first guess, and the detections."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.refinement import intruders, smoothing
from gntcn_jax.refinement.energy import Evidence
from gntcn_jax.refinement.geometry import unit

_INFERRED_TRUST = 0.4
_SURE = 0.8  # a higher score says no more, and a detector without scores, which gives 1, is no better for it
_LANDMARK_WEIGHTS = np.where(np.isin(skeleton.JOINT_NAMES, ("spine", "thorax", "nose", "head")), 0.05, 1)
"""Detectors differ by centimetres on where these four are."""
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
    """Where the networks were shown someone else."""
    evidence: Evidence


class _Detections(NamedTuple):
    """The rows of `Keypoints`, and a last, empty one that the index -1 picks."""

    rays: Float[np.ndarray, "n 17 3"]
    confidence: Float[np.ndarray, "n 17"]


def own_detections(poses: Poses, keypoints: Keypoints) -> Int[np.ndarray, "n"]:
    """For each row of `poses`, the row of `keypoints` of the same track and frame, or -1."""
    own, detected = np.full(len(poses.frame), -1), dict(keypoints.tracks())
    for track, rows in poses.tracks():
        if (theirs := detected.get(track)) is not None:
            _, here, there = np.intersect1d(poses.frame[rows], keypoints.frame[theirs], return_indices=True)
            own[rows[here]] = theirs[there]
    return own


def _guess(
    network: Float[np.ndarray, "t 17 3"], times: Float[np.ndarray, "t"], intruded: Bool[np.ndarray, "t"]
) -> Float[np.ndarray, "t 17 3"]:
    intruded = intruded & ~intruded.all()
    bridged = np.apply_along_axis(lambda values: np.interp(times, times[~intruded], values), 0, network[~intruded])
    stencil = smoothing.stencil(times, np.ones(len(times) - 1, bool))
    return smoothing.smooth(bridged, stencil, np.where(intruded, 1e-3, 1), cutoff_hz=_GUESS_CUTOFF_HZ)


def _nearest_unclaimed(
    guess: Float[np.ndarray, "t 17 3"],
    frames: Int[np.ndarray, "t"],
    detections: _Detections,
    unclaimed: Int[np.ndarray, "m"],
    unclaimed_frames: Int[np.ndarray, "m"],
) -> Int[np.ndarray, "t"]:
    """In each of a track's frames, the nearest of the `unclaimed` detections, or -1."""
    inside = slice(*np.searchsorted(unclaimed_frames, [frames[0], frames[-1] + 1]))
    others, rows = unclaimed[inside], unclaimed_frames[inside] - frames[0]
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
    keypoints = keypoints.replace(camera_rotation=poses.camera_rotation, shot=poses.shot)
    own, intruding = own_detections(poses, keypoints), intruders.find_intruders(keypoints, poses.camera)
    columns = intruders.unit_rays(keypoints, poses.camera), keypoints.joints()[1]
    detections = _Detections(*(np.insert(column.astype(np.float32), len(column), 0, axis=0) for column in columns))
    own = np.where(foreign := np.append(intruding, False)[own], -1, own)
    intruded = foreign & poses.confidence.any(-1)  # elsewhere the networks were spared the intruder
    times = poses.timestamps[poses.frame]
    shot = np.zeros(len(own), int) if poses.shot is None else poses.shot[poses.frame]
    rotation = poses.camera_rotation
    still_from_camera = np.tile(np.eye(3), (len(own), 1, 1)) if rotation is None else rotation[poses.frame]
    network = (poses.joints @ still_from_camera.mT).astype(np.float32)

    guess = np.empty_like(network)
    for _, rows in poses.tracks():
        for piece in np.split(rows, np.flatnonzero(np.diff(shot[rows])) + 1):
            guess[piece] = _guess(network[piece], times[piece], intruded[piece])
    unclaimed = np.setdiff1d(np.arange(len(keypoints.frame)), own)
    unclaimed = unclaimed[np.argsort(keypoints.frame[unclaimed])]
    unclaimed_frames = keypoints.frame[unclaimed]

    for _, rows in poses.tracks():
        other = _nearest_unclaimed(guess[rows], poses.frame[rows], detections, unclaimed, unclaimed_frames)
        candidates = np.stack([own[rows], other], -1)
        centre = guess[rows].mean(1).T
        evidence = Evidence(
            network=network[rows].T,
            trust=np.where(poses.confidence[rows].T >= intruders.SEEN, 1, _INFERRED_TRUST) * ~intruded[rows],
            sight=unit(centre),
            distance=np.maximum(np.linalg.norm(centre, axis=0), _NEAREST_M),
            rays=detections.rays[candidates].T,
            certainty=(_LANDMARK_WEIGHTS * np.minimum(detections.confidence[candidates], _SURE) ** 2).T,
        )
        yield Track(rows, times[rows], shot[rows], still_from_camera[rows], guess[rows].T, intruded[rows], evidence)
