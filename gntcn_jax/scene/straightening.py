"""Correcting each body's lean towards the camera by the scene's vertical.

One picture hardly shows whether a body leans away or the camera looks down. The networks' `up` errs with the lean, so
its angle to the vertical that everyone's poses and paths agree on measures the error.
"""

import numpy as np
from jaxtyping import Float

from gntcn_jax.records import Poses, blocks
from gntcn_jax.scene import levelling, world

_GAIN = 0.8
_GROSS_RAD = 0.35
"""Past this, the networks have misread the pose, or the camera has turned unnoticed; the correction fades out."""


def straighten(poses: Poses) -> Poses:
    """The same poses, each tilted about its pelvis. Joints move only along their rays, so the picture stays."""
    if poses.up is None:
        return poses
    vertical, joints = world.camera_to_world(levelling.level(poses))[:, 2, :3], np.empty_like(poses.joints)
    for rows in blocks(len(joints)):
        joints[rows] = _tilted(poses.joints[rows], poses.up[rows], vertical[poses.frame[rows]])
    return poses.replace(joints=joints)


def _tilted(
    joints: Float[np.ndarray, "n 17 3"], up: Float[np.ndarray, "n 3"], vertical: Float[np.ndarray, "n 3"]
) -> Float[np.ndarray, "n 17 3"]:
    sight = joints[:, 0] / (np.linalg.norm(joints[:, 0], axis=-1, keepdims=True) + 1e-9)
    # The vertical as the picture shows it. It shrinks to nothing seen from straight above, and the correction too.
    upwards = vertical - np.vecdot(vertical, sight)[:, None] * sight
    upwards /= np.maximum(np.linalg.norm(upwards, axis=-1, keepdims=True), 0.2)

    def elevation(direction: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "n"]:
        return np.arctan2(np.vecdot(direction, sight), np.vecdot(direction, upwards))

    error = elevation(vertical) - elevation(up)
    angle = (_GAIN * np.minimum(np.vecdot(up, up), 1) * error / (1 + (error / _GROSS_RAD) ** 4))[:, None]
    offsets = joints - joints[:, :1]
    farther = np.sin(angle) * np.matvec(offsets, upwards) + (np.cos(angle) - 1) * np.matvec(offsets, sight)
    return joints * np.clip(1 + farther / np.maximum(np.matvec(joints, sight), 1e-3), 0.5, 2)[..., None]
