"""Who is meant."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.errors import InputError
from gntcn_jax.records import Poses

MAIN = "main"
Tracks = Iterable[int | str] | str | None
"""Ids, among which "main" may stand; None for everyone."""
_IDS_IN_A_MESSAGE = 20


def presence(poses: Poses) -> Float[np.ndarray, "n"]:
    """How much each row's person fills the picture, summed over time, with the middle counting more than the edges."""
    pelvis, size = poses.joints[:, PELVIS], np.array(poses.image_size)
    off_centre = geometry.length(poses.camera.project(pelvis[:, None], poses.zoom())[:, 0] / size - 0.5)
    height = geometry.length(np.ptp(poses.joints, axis=1))
    shares = (height / geometry.length(pelvis)) ** 2 * poses.confidence.mean(1) / (1 + (3 * off_centre) ** 2)
    person = np.unique(poses.track_id, return_inverse=True)[1]
    return np.bincount(person, np.nan_to_num(shares))[person]


def main_subject(poses: Poses) -> int:
    return int(poses.track_id[presence(poses).argmax()])


def chosen(poses: Poses, tracks: Tracks) -> list[int]:
    """The ids, in rising order."""
    if not (known := np.unique(poses.track_id).tolist()):
        raise InputError("the poses hold nobody")
    asked = known if tracks is None else [tracks] if isinstance(tracks, str) else tracks
    ids = {main_subject(poses) if each == MAIN else each for each in asked}
    if unknown := sorted(ids - set(known), key=str):
        listed = ", ".join(map(str, known[:_IDS_IN_A_MESSAGE])) + ", ..." * (len(known) > _IDS_IN_A_MESSAGE)
        raise InputError(f"the poses have no track {unknown[0]!r}; their tracks are {listed}")
    if not ids:
        raise InputError("no track was chosen")
    return [each for each in known if each in ids]
