"""The transform from each frame's camera to a level world, for poses that the solve has not given one."""

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax.body import anatomy
from gntcn_jax.records import Poses
from gntcn_jax.scene import vertical

STEP_M = 0.2
"""Feet that are this far above the lowest ones are on something else than the floor, or in the air."""
EMPTY_SHOT_CAMERA_HEIGHT_M = 1.5
_LOWEST_QUANTILE = 0.1
_ENOUGH_ROWS = 200_000
OPTICAL_AXIS = np.array([0.0, 0.0, 1.0])


def level(poses: Poses) -> Poses:
    """The same poses with `camera_to_world`: z up, the floor at 0, each shot's first camera facing +y above the origin.

    The scene moves as one rigid body, so someone on a roof stays on the roof.
    """
    count = len(poses.timestamps)
    camera_to_shot = np.tile(np.eye(3), (count, 1, 1)) if poses.camera_rotation is None else poses.camera_rotation
    transforms = np.tile(np.eye(4), (count, 1, 1))
    for frames, rows in poses_by_shot(poses):
        seen = rows[poses.confidence[rows].any(1)]
        if not len(rows := (seen if len(seen) else rows)[:: 1 + len(rows) // _ENOUGH_ROWS]):
            transforms[frames] = empty_shot(camera_to_shot[frames])
            continue
        rotation = camera_to_shot[poses.frame[rows]]
        points = poses.points(rows) @ rotation.mT
        votes = None if poses.up is None else np.matvec(rotation, poses.up[rows])
        transforms[frames] = world(camera_to_shot[frames], points, votes)
    return poses.replace(camera_to_world=transforms)


def world(
    R_shot_camera: Float[np.ndarray, "t 3 3"],
    points: Float[np.ndarray, "n points 3"],
    votes: Float[np.ndarray, "n 3"] | None,
) -> Float[np.ndarray, "t 4 4"]:
    """The transforms of a shot in which people stand at `points`, and vote for what is up, both along its axes."""
    up = vertical.find_up(points, votes)
    transforms = np.tile(np.eye(4), (len(R_shot_camera), 1, 1))
    transforms[:, :3, :3] = vertical.upright_axes(up, ahead=OPTICAL_AXIS) @ R_shot_camera
    transforms[:, 2, 3] = -floor_height((points @ up - anatomy.CLEARANCES_M[: points.shape[1]]).min(1))
    return transforms


def from_the_origin(
    R_world_camera: Float[np.ndarray, "t 3 3"], place: Float[np.ndarray, "#t 3"]
) -> Float[np.ndarray, "t 4 4"]:
    """A shot's transforms, in the level world in which its first camera is above the origin and faces +y."""
    heading = vertical.upright_axes(R_world_camera[0, 2], ahead=OPTICAL_AXIS) @ R_world_camera[0].T
    transforms = np.tile(np.eye(4), (len(R_world_camera), 1, 1))
    transforms[:, :3, :3], transforms[:, :3, 3] = heading @ R_world_camera, (place - place[0] * (1, 1, 0)) @ heading.T
    return transforms


def empty_shot(R_shot_camera: Float[np.ndarray, "t 3 3"]) -> Float[np.ndarray, "t 4 4"]:
    level = vertical.upright_axes(vertical.IMAGE_UP, ahead=OPTICAL_AXIS)
    return from_the_origin(level @ R_shot_camera, np.array([[0, 0, EMPTY_SHOT_CAMERA_HEIGHT_M]]))


def poses_by_shot(poses: Poses) -> list[tuple[slice, Int[np.ndarray, "m"]]]:
    """Each shot's frames and rows."""
    cuts = [] if poses.shot is None else (np.flatnonzero(np.diff(poses.shot)) + 1).tolist()
    order = np.argsort(poses.frame, kind="stable")
    rows = np.split(order, np.searchsorted(poses.frame[order], cuts))
    return list(zip(map(slice, [0, *cuts], [*cuts, len(poses.timestamps)]), rows, strict=True))


def floor_height(lowest: Float[np.ndarray, "n"]) -> float:
    """Of the lowest surface on which people spend a tenth of their time or more, from what each pose rests on."""
    return float(np.median(lowest[lowest < np.quantile(lowest, _LOWEST_QUANTILE) + STEP_M]))
