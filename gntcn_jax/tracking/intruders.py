"""Finds the detections of a track that show someone else: the track leaps away, and soon leaps back.

One such frame disturbs all those within the networks' receptive field.
"""

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float, Int

from gntcn_jax import geometry, skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints

SEEN = 0.5
_LEAP_M = 0.12  # more than a detector's noise, less than two people's joints differ even where they overlap
_ACCELERATION_M_S2 = 30.0
_DRIFT_M_S = 2.0  # how fast two people usually move apart
_LEAP_COST_S = 1.0  # believing one leap is as bad as disbelieving this much of the track
_END_COST = 4.0  # at a track's ends there is no leap back to confirm an intruder, so skipping costs more
_USUAL_VELOCITY_STEPS = 9
_FEWEST_KEYPOINTS = 4
_USUAL_SIZE_FRAMES = 15
_IS_LEFT = np.char.startswith(skeleton.JOINT_NAMES, "left")
_FORESHORTENING = 0.85  # a limb's usual length in the image, over its full length


def unit_rays(keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "n"]) -> Float[np.ndarray, "n 17 3"]:
    """The directions of our joints' keypoints in the still frame."""
    rays = geometry.unit(camera.rays(keypoints.joints(rows)[0], keypoints.zoom(rows)))
    return rays if keypoints.camera_rotation is None else rays @ keypoints.camera_rotation[keypoints.frame[rows]].mT


def find_intruders(keypoints: Keypoints, camera: Camera) -> Bool[np.ndarray, "n"]:
    """The rows that show someone else than the rest of their track does."""
    intruding = np.zeros(len(keypoints.frame), bool)
    shot = np.zeros(len(keypoints.timestamps), int) if keypoints.shot is None else keypoints.shot
    for _, rows in keypoints.tracks():
        if len(rows) < 3:
            continue
        rows = rows[(keypoints.joints(rows)[1] >= SEEN)[:, skeleton.SIZE_SEGMENTS].all(-1).any(-1)]
        for piece in np.split(rows, np.flatnonzero(np.diff(shot[keypoints.frame[rows]])) + 1):
            if len(piece) >= 3:
                rays, seen = unit_rays(keypoints, camera, piece), keypoints.joints(piece)[1] >= SEEN
                intruding[piece] = _off_the_path(keypoints.timestamps[keypoints.frame[piece]], rays, seen)
    return intruding


def _distance(rays: Float[np.ndarray, "n 17 3"], seen: Bool[np.ndarray, "n 17"]) -> Float[np.ndarray, "n"]:
    """How far an adult of this apparent size is, roughly."""
    start, end = skeleton.SIZE_SEGMENTS.T
    both = seen[:, start] & seen[:, end]
    angles = (both * np.linalg.norm(rays[:, end] - rays[:, start], axis=-1)).sum(-1)
    metres = _FORESHORTENING * skeleton.DEFAULT_HEIGHT_M * both @ skeleton.SIZE_FRACTIONS
    return scipy.ndimage.median_filter(metres / (angles + 1e-6), _USUAL_SIZE_FRAMES, mode="mirror")


def _surprises(
    times: Float[np.ndarray, "n"], rays: Float[np.ndarray, "n 17 3"], seen: Bool[np.ndarray, "n 17"]
) -> Float[np.ndarray, "n-1 17 3"]:
    """Metres by which each keypoint moved otherwise than in the steps around. An unseen one moves with the rest."""
    # Sorting each left and right pair's coordinates makes a swap of sides no leap: that can be mended, not dropped.
    partners, paired = rays[:, skeleton.JOINTS.mirrored], seen & seen[:, skeleton.JOINTS.mirrored]
    sideless = np.where(_IS_LEFT[:, None], np.minimum(rays, partners), np.maximum(rays, partners))
    both, steps = paired[1:] & paired[:-1], np.diff(times)[:, None, None]
    known = np.ma.masked_array(np.diff(sideless, axis=0) / steps, np.repeat(~both[..., None], 3, -1))
    velocity = np.where(both[..., None], known.data, np.ma.median(known, axis=1, keepdims=True).filled(0))
    usual = scipy.ndimage.median_filter(velocity, _USUAL_VELOCITY_STEPS, mode="mirror", axes=(0,))
    return (velocity - usual) * steps * (_distance(rays, seen)[1:] * (both.sum(-1) >= _FEWEST_KEYPOINTS))[:, None, None]


def _size(moves: Float[np.ndarray, "n 17 3"]) -> Float[np.ndarray, "n"]:
    """How far most of the body moved."""
    return np.median(np.linalg.norm(moves, axis=-1), axis=-1)


def _off_the_path(
    times: Float[np.ndarray, "n"], rays: Float[np.ndarray, "n 17 3"], seen: Bool[np.ndarray, "n 17"]
) -> Bool[np.ndarray, "n"]:
    """Which of one track's detections are intruders.

    Leaps cut the track into stretches. The cheapest path through them pays for each second that it skips, and for
    each link between two stretches that the leaps between them have left far apart.
    """
    surprises, steps = _surprises(times, rays, seen), np.diff(times)
    leaps = np.flatnonzero(_size(surprises) > _LEAP_M + _ACCELERATION_M_S2 * steps**2)
    displaced = np.cumsum([np.zeros_like(rays[0]), *surprises[leaps]], axis=0)
    edges = np.array([times[0] - steps[0] / 2, *(times[leaps] + steps[leaps] / 2), times[-1] + steps[-1] / 2])

    cost, previous = _END_COST * (edges[:-1] - edges[0]), np.full(len(displaced), -1)
    for stretch in range(1, len(displaced)):
        earlier = np.arange(max(np.searchsorted(edges, edges[stretch] - 2 * _LEAP_COST_S) - 1, 0), stretch)
        skipped = edges[stretch] - edges[earlier + 1]
        apart = _size(displaced[stretch] - displaced[earlier]) > _LEAP_M + _DRIFT_M_S * skipped
        options = cost[earlier] + skipped + _LEAP_COST_S * apart
        if options.min() < cost[stretch]:
            cost[stretch], previous[stretch] = options.min(), earlier[options.argmin()]

    intruding, kept = np.ones(len(displaced), bool), (cost + _END_COST * (edges[-1] - edges[1:])).argmin()
    while kept >= 0:
        intruding[kept], kept = False, previous[kept]
    return np.repeat(intruding, np.diff([0, *(leaps + 1), len(times)]))
