"""Whether the ids in a file are identities."""

import itertools
import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax.records import Keypoints

_JUMP = 0.2  # of the body's extent, from one frame to the next
_NEARER = 4
_MAX_STEP_S = 0.21  # given longer, two people can really change places


def with_ids(keypoints: Keypoints, ids: Sequence[int | None]) -> Keypoints:
    """`keypoints`, whose rows must be in order of time, with `ids` if they tell who is who, and otherwise without."""
    if all(track is None for track in ids):
        return keypoints
    if None in ids:
        doubt = "some people have none"
    elif len(set(zip(keypoints.frame.tolist(), ids, strict=True))) < len(ids):
        doubt = "people in one frame share an id"
    elif _only_count(keypoints, np.array(ids)):
        doubt = "they count the people in each frame, and jump from one person to another"
    else:
        return keypoints.replace(track_id=_per_shot(keypoints, np.array(ids)))
    logging.getLogger(__name__).warning("The file's ids are not identities (%s); people are tracked anew.", doubt)
    return keypoints


def _only_count(keypoints: Keypoints, ids: Int[np.ndarray, "n"]) -> bool:
    """Whether the ids are 0, 1, ... (or 1, 2, ...) in every frame, and one lands where another just was."""
    _, starts, counts = np.unique(keypoints.frame, return_index=True, return_counts=True)
    if ids.min() > 1 or (np.maximum.reduceat(ids, starts) - ids.min() + 1 != counts).any():
        return False
    pixels, confidence = keypoints.joints()
    points = np.where(confidence > 0, pixels[..., 0] + 1j * pixels[..., 1], np.nan)
    extent = np.fmax.reduce(np.abs(points - _mean(points)[:, None]), axis=1) * 2
    shot = np.zeros_like(ids) if keypoints.shot is None else keypoints.shot[keypoints.frame]
    time = keypoints.timestamps[keypoints.frame]
    for before, after in itertools.pairwise(np.split(np.arange(len(ids)), starts[1:])):
        if shot[before[0]] == shot[after[0]] and time[after[0]] - time[before[0]] <= _MAX_STEP_S:
            steps = _mean(np.abs(points[before, None] - points[after]))
            nearest = np.fmin(np.fmin.reduce(steps, 0), np.fmin.reduce(steps, 1, keepdims=True))
            jumped = (steps > _JUMP * extent[after]) & (steps > _NEARER * nearest)
            if (jumped & (ids[before, None] == ids[after])).any():
                return True
    return False


def _mean(values: Float[np.ndarray, "*batch points"]) -> Float[np.ndarray, "*batch"]:
    """Over the points that are not NaN; NaN if all are."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / np.isfinite(values).sum(-1)


def _per_shot(keypoints: Keypoints, ids: Int[np.ndarray, "n"]) -> Int[np.ndarray, "n"]:
    """Each of a file's videos has ids of its own, so with several videos everyone is numbered anew."""
    if keypoints.shot is None:
        return ids
    return np.unique(np.c_[keypoints.shot[keypoints.frame], ids], axis=0, return_inverse=True)[1].ravel()
