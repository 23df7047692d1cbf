"""Rotations of a camera that stays in one place."""

import numpy as np

from gntcn_jax import geometry
from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints


def for_camera(keypoints: Keypoints, camera: Camera) -> Keypoints:
    """The same keypoints with `camera`, and with the rotations that explain the same image motion through its lens.

    What was measured is how the background moved in pixels; with a longer focal length that is a smaller turn.
    """
    measured, rotations = keypoints.camera, keypoints.camera_rotation
    if rotations is None or measured is None or measured == camera:
        return keypoints.replace(camera=camera)
    grid = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 5)] * 2), -1).reshape(-1, 2) * keypoints.image_size
    zoom = np.ones(len(rotations)) if keypoints.camera_zoom is None else keypoints.camera_zoom
    shot = np.zeros(len(rotations)) if keypoints.shot is None else keypoints.shot
    result = np.tile(np.eye(3), (len(rotations), 1, 1))
    for t in np.flatnonzero(np.diff(shot) == 0) + 1:
        if np.array_equal(rotations[t - 1], rotations[t]):
            result[t] = result[t - 1]
        else:
            earlier = measured.project(measured.rays(grid, zoom[t]) @ (rotations[t - 1].T @ rotations[t]).T, zoom[t])
            result[t] = result[t - 1] @ geometry.best_rotation(*camera.rays(np.stack([grid, earlier]), zoom[t]))
    return keypoints.replace(camera=camera, camera_rotation=result)
