"""What a result rests on that its input did not tell, in words for the summary, the viewer and the JSON."""

from collections.abc import Collection

import numpy as np

from gntcn_jax.body.limbs import ANKLES
from gntcn_jax.records import Poses
from gntcn_jax.scene import levelling
from gntcn_jax.skeleton import DEFAULT_HEIGHT_M

SENTENCES = {
    "height": f"Sizes and distances assume adults of about {DEFAULT_HEIGHT_M:g} m; --height_m sets them.",
    "floor": "In at least one shot nobody is seen standing on the floor, so its height is a guess.",
    "travel": "The camera moves, and people's steps did not tell how far, so paths in the world are a guess.",
}
_STEPPING_SHARE = 0.25  # of the time; a sprinter's feet are down for about twice as long


def of(poses: Poses, *, measured: Collection[int], solved: bool) -> tuple[str, ...]:
    """The keys that hold, given the heights of the tracks in `measured`. A solve passes one on to its whole shot."""
    standing = poses.confidence[:, ANKLES].max(1) >= 0.5
    if poses.contact is not None:
        standing &= poses.contact.max(1) >= 0.5
    holds, sized = dict.fromkeys(SENTENCES, False), np.isin(poses.track_id, list(measured))
    for frames, rows in levelling.poses_by_shot(poses):
        if len(rows):
            share = len(np.unique(poses.frame[rows[standing[rows]]])) / len(np.unique(poses.frame[rows]))
            holds["height"] |= not (sized[rows].any() if solved else sized[rows].all())
            holds["floor"] |= not share
            holds["travel"] |= poses.camera_moves(frames) and not (solved and share >= _STEPPING_SHARE)
    return tuple(key for key, value in holds.items() if value)


def in_words(poses: Poses) -> dict[str, str]:
    """A sentence for "lens", if the camera was not given, and for each of `poses.assumed`."""
    if not len(poses.frame):
        return {}
    degrees = poses.camera.fov_deg(poses.image_size, poses.picture)
    lens = {
        "assumed": f"Distances assume a field of view of {degrees:.0f} degrees; --fov_deg or --intrinsics sets it.",
        "estimated": f"Distances rest on an estimated field of view of {degrees:.0f} degrees; --fov_deg overrides it.",
    }
    words = {"lens": lens[poses.camera.source]} if poses.camera.source in lens else {}
    return words | {key: sentence for key, sentence in SENTENCES.items() if key in poses.assumed}
