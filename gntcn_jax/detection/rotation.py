"""Rotations of a camera that stays in one place."""

import numpy as np
from jaxtyping import Float

from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints


def between(
    source: Float[np.ndarray, "*batch n 3"], target: Float[np.ndarray, "*batch n 3"]
) -> Float[np.ndarray, "*batch 3 3"]:
    """The rotation that best takes the directions `source` to the directions `target` (Kabsch 1976)."""
    source, target = (rays / np.linalg.norm(rays, axis=-1, keepdims=True) for rays in (source, target))
    u, _, vt = np.linalg.svd(target.swapaxes(-1, -2) @ source)
    u[..., -1] *= np.linalg.det(u @ vt)[..., None]
    return u @ vt


def for_camera(keypoints: Keypoints, camera: Camera) -> Keypoints:
    """The same keypoints with `camera`, and with the rotations that explain the same image motion through its lens.

    What was measured is how the background moved in pixels; with a longer focal length that is a smaller turn.
    """
    measured, rotations = keypoints.camera, keypoints.camera_rotation
    if rotations is None or measured is None or measured == camera:
        return keypoints.replace(camera=camera)
    grid = np.stack(np.meshgrid(*[np.linspace(0.1, 0.9, 5)] * 2), -1).reshape(-1, 2) * keypoints.image_size
    rays, measured_rays = camera.rays(grid), measured.rays(grid)
    shot = np.zeros(len(rotations)) if keypoints.shot is None else keypoints.shot
    result = np.tile(np.eye(3), (len(rotations), 1, 1))
    for t in np.flatnonzero(np.diff(shot) == 0) + 1:
        if np.array_equal(rotations[t - 1], rotations[t]):
            result[t] = result[t - 1]
        else:
            earlier = measured.project(measured_rays @ (rotations[t - 1].T @ rotations[t]).T)
            result[t] = result[t - 1] @ between(rays, camera.rays(earlier))
    return keypoints.replace(camera=camera, camera_rotation=result)
