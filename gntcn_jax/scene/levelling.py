"""The transform from each frame's camera to a level world, found from the people in view."""

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax.records import Poses
from gntcn_jax.scene import vertical

JOINT_CLEARANCE_M = 0.066
"""How far the lowest joint is from what it rests on: an ankle's height, 3.9% of stature (Drillis and Contini 1966)."""
STOREY_M = 0.4
"""Feet that are this far above the lowest ones are on something else than the floor, or in the air."""
EMPTY_SHOT_CAMERA_HEIGHT_M = 1.5
_LOWEST_QUANTILE = 0.1
_ENOUGH_ROWS = 200_000
_OPTICAL_AXIS = np.array([0.0, 0.0, 1.0])


def level(poses: Poses) -> Poses:
    """The same poses with `camera_to_world`: z up, the floor at 0, each shot's first camera facing +y above the origin.

    The scene moves as one rigid body, so someone on a roof stays on the roof.
    """
    count = len(poses.timestamps)
    camera_to_shot = np.tile(np.eye(3), (count, 1, 1)) if poses.camera_rotation is None else poses.camera_rotation
    transforms = np.tile(np.eye(4), (count, 1, 1))
    fps = 1 / float(np.median(np.diff(poses.timestamps))) if count > 1 else 1.0
    for frames, rows in poses_by_shot(poses):
        stride = 1 + len(rows) // _ENOUGH_ROWS
        if len(thinned := rows[poses.frame[rows] % stride == 0]):
            rows = thinned
        rotation = camera_to_shot[poses.frame[rows]]
        joints, confidence = poses.joints[rows] @ rotation.mT, poses.confidence[rows]
        votes = None if poses.up is None else np.einsum("nij,nj->ni", rotation, poses.up[rows])
        up = vertical.find_up(joints, confidence, poses.track_id[rows], votes, fps=fps / stride)
        transforms[frames, :3, :3] = vertical.upright_axes(up, ahead=_OPTICAL_AXIS) @ camera_to_shot[frames]
        transforms[frames, 2, 3] = -floor_height(joints @ up, confidence) if len(rows) else EMPTY_SHOT_CAMERA_HEIGHT_M
    return poses.replace(camera_to_world=transforms)


def poses_by_shot(poses: Poses) -> list[tuple[slice, Int[np.ndarray, "m"]]]:
    """Each shot's frames and rows."""
    cuts = [] if poses.shot is None else (np.flatnonzero(np.diff(poses.shot)) + 1).tolist()
    order = np.argsort(poses.frame, kind="stable")
    rows = np.split(order, np.searchsorted(poses.frame[order], cuts))
    return list(zip(map(slice, [0, *cuts], [*cuts, len(poses.timestamps)]), rows, strict=True))


def floor_height(heights: Float[np.ndarray, "n 17"], confidence: Float[np.ndarray, "n 17"]) -> float:
    """The height of the lowest surface on which people spend a tenth of their time or more."""
    lowest = heights.min(-1)
    if (seen := confidence.any(-1)).any():
        lowest = lowest[seen]
    on_floor = lowest[lowest < np.quantile(lowest, _LOWEST_QUANTILE) + STOREY_M]
    return float(np.median(on_floor)) - JOINT_CLEARANCE_M
