"""Gathers what the energy needs to know of each track: the networks' result, a first guess, and the detections."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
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


def _detections(
    keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "m"]
) -> tuple[Float[np.ndarray, "m 17 3"], Float[np.ndarray, "m 17"]]:
    """The rays and confidences of `rows`, where -1 gives zeros."""
    rays, confidence = (np.zeros((len(rows), skeleton.NUM_JOINTS, *axes), np.float32) for axes in ([3], []))
    given = rows[rows >= 0]
    rays[rows >= 0], confidence[rows >= 0] = intruders.unit_rays(keypoints, camera, given), keypoints.joints(given)[1]
    return rays, confidence


def _nearest(
    guess: Float[np.ndarray, "t 17 3"], first: int, keypoints: Keypoints, camera: Camera, others: Int[np.ndarray, "m"]
) -> Int[np.ndarray, "t"]:
    """In each frame of a track that starts at frame `first`, the nearest of the detections `others`, or -1."""
    (rays, confidence), rows = _detections(keypoints, camera, others), keypoints.frame[others] - first
    angles = np.linalg.norm(unit(guess[rows].T).T - rays, axis=-1)
    order = np.argsort(np.average(angles, axis=-1, weights=confidence + 1e-9))
    nearest, (found, best) = np.full(len(guess), -1), np.unique(rows[order], return_index=True)
    nearest[found] = others[order[best]]
    return nearest


def gather(poses: Poses, keypoints: Keypoints) -> Iterator[Track]:
    """Each track of `poses`, by rising id.

    A frame's candidates are the track's own detection and the nearest that no other track has a good claim to.
    Offering every detection would glue someone who is hidden to the person who hides them.
    """
    keypoints, camera = keypoints.replace(camera_rotation=poses.camera_rotation, shot=poses.shot), poses.camera
    own = own_detections(poses, keypoints)
    own = np.where(foreign := np.append(intruders.find_intruders(keypoints, camera), False)[own], -1, own)
    unclaimed = np.setdiff1d(np.arange(len(keypoints.frame)), own)
    unclaimed = unclaimed[np.argsort(keypoints.frame[unclaimed])]
    unclaimed_frames = keypoints.frame[unclaimed]

    for _, rows in poses.tracks():
        frames, rotation = poses.frame[rows], poses.camera_rotation
        intruded = foreign[rows] & poses.confidence[rows].any(-1)  # elsewhere the networks were spared the intruder
        times, shot = poses.timestamps[frames], np.zeros_like(frames) if poses.shot is None else poses.shot[frames]
        still_from_camera = np.tile(np.eye(3), (len(rows), 1, 1)) if rotation is None else rotation[frames]
        network = (poses.joints[rows] @ still_from_camera.mT).astype(np.float32)
        guess = np.empty_like(network)
        for piece in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(shot)) + 1):
            guess[piece] = _guess(network[piece], times[piece], intruded[piece])

        others = unclaimed[slice(*np.searchsorted(unclaimed_frames, [frames[0], frames[-1] + 1]))]
        candidates = (own[rows], _nearest(guess, frames[0], keypoints, camera, others))
        seen = zip(*(_detections(keypoints, camera, each) for each in candidates), strict=True)
        (rays, confidence), centre = (np.stack(column, 1) for column in seen), guess.mean(1).T
        evidence = Evidence(
            network=network.T,
            trust=np.where(poses.confidence[rows].T >= intruders.SEEN, 1, _INFERRED_TRUST) * ~intruded,
            sight=unit(centre),
            distance=np.maximum(np.linalg.norm(centre, axis=0), _NEAREST_M),
            rays=rays.T,
            certainty=(_LANDMARK_WEIGHTS * np.minimum(confidence, _SURE) ** 2).T,
        )
        yield Track(rows, times, shot, still_from_camera, guess.T, intruded, evidence)
