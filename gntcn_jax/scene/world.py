"""Levelled poses in the world frame: z up, the floor at 0, each shot's first camera above the origin, facing +y."""

import numpy as np
from jaxtyping import Float

from gntcn_jax.body import opensim
from gntcn_jax.errors import InputError
from gntcn_jax.records import Poses, Rows
from gntcn_jax.skeleton import JOINTS


def camera_to_world(poses: Poses) -> Float[np.ndarray, "t 4 4"]:
    """The transforms of poses that must have them."""
    if poses.camera_to_world is None:
        raise InputError("the poses have no camera_to_world; pass them through gntcn_jax.scene.level first")
    return poses.camera_to_world


def world_points(poses: Poses, rows: Rows = slice(None)) -> Float[np.ndarray, "n points 3"]:
    """The joints and any landmarks of `rows`, by default all, in the world frame, in metres."""
    transforms = camera_to_world(poses)[poses.frame[rows]].astype(np.float32)
    return poses.points(rows) @ transforms[:, :3, :3].mT + transforms[:, None, :3, 3]


def world_joints(poses: Poses, rows: Rows = slice(None)) -> Float[np.ndarray, "n 17 3"]:
    return world_points(poses, rows)[:, : len(JOINTS)]


def with_angles(poses: Poses) -> Poses:
    """The same poses with `angles`, if they lack them."""
    if poses.angles is not None:
        return poses
    angles = np.empty((len(poses.frame), len(opensim.ANGLE_NAMES)), np.float32)
    for _, rows in poses.tracks():
        angles[rows] = opensim.of_track(
            world_points(poses, rows), None if poses.body_pose is None else poses.body_pose[rows]
        )
    return poses.replace(angles=angles)
