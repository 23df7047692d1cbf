"""Virtual cameras that film motion capture."""

import dataclasses

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.training import bodies, noise
from gntcn_jax.training.draws import log_uniform

IMAGE_SIZE = (1920, 1080)
_LAYOUT_SHARES = {"h36m17": 0.3, "coco17": 0.3, "mpii16": 0.17, "body25": 0.08, "halpe26": 0.03, "body25b": 0.02}
_LIMBS_ONLY = (skeleton.layout_indices("coco17") >= 0) & (skeleton.layout_indices("mpii16") >= 0)
_LAYOUTS = [skeleton.layout_indices(layout) >= 0 for layout in _LAYOUT_SHARES] + [_LIMBS_ONLY]
_SHARES = [*_LAYOUT_SHARES.values(), 1 - sum(_LAYOUT_SHARES.values())]


@dataclasses.dataclass(frozen=True)
class View:
    """One person's motion before one still camera, and what a detector made of it."""

    camera: Camera
    image_size: tuple[int, int]
    joints: Float[np.ndarray, "t 17 3"]
    """The truth, in metres, in the camera frame."""
    up: Float[np.ndarray, "3"]
    """Against gravity, in the camera frame; zeros if unknown."""
    pixels: Float[np.ndarray, "t 17 2"]
    confidence: Float[np.ndarray, "t 17"]


def place_camera(
    joints_world: Float[np.ndarray, "t 17 3"], rng: np.random.Generator
) -> tuple[Camera, Float[np.ndarray, "3 3"], Float[np.ndarray, "3"]]:
    """A camera that has the whole motion in front of it, its `R_camera_world`, and its position."""
    pitch = rng.normal(8, 11) if rng.random() < 0.8 else rng.uniform(-25, 70)  # degrees above the person
    roll = rng.choice([rng.normal(0, 2), rng.uniform(-40, 40), rng.uniform(-180, 180)], p=[0.87, 0.1, 0.03])
    fov = log_uniform(rng, 30, 95)
    aim = rng.uniform(-1, 1, 2) * fov * (0.22, 0.36)  # the person is seldom in the middle of the image
    # Intrinsic rotations: level and looking along +y, then turned, tilted down, aimed aside, and rolled.
    R_world_facing = Rotation.from_euler("ZX", [rng.uniform(0, 360), -90 - pitch], degrees=True)
    R_world_camera = Rotation.from_euler("z", aim[1], degrees=True) * R_world_facing
    R_world_camera *= Rotation.from_euler("XZ", [aim[0], roll], degrees=True)

    middle = joints_world[:, 0].mean(0)
    forward = R_world_facing.apply((0, 0, 1))
    nominal = log_uniform(rng, *((2.2, 10), (0.9, 2.2), (10, 60))[rng.choice(3, p=[0.85, 0.05, 0.1])])
    along = (joints_world - middle) @ forward
    across = np.linalg.norm(joints_world - middle - along[..., None] * forward, axis=-1)
    position = middle - forward * max(nominal, (0.5 + 1.1 * across - along).max())
    return Camera.from_fov(IMAGE_SIZE, fov), R_world_camera.as_matrix().T, position


def view(joints_world: Float[np.ndarray, "t 17 3"], rng: np.random.Generator, *, augment: bool = True) -> View:
    """Films a motion on a random body, in a random 2D layout. `augment` adds a detector's errors and occlusions."""
    layout = _LAYOUTS[rng.choice(len(_LAYOUTS), p=_SHARES)]
    joints_world = bodies.reshape(joints_world, layout, rng)
    camera, R_camera_world, position = place_camera(joints_world, rng)
    joints = (joints_world - position) @ R_camera_world.T
    pixels, confidence = camera.project(joints), np.tile(layout.astype(float), (len(joints), 1))
    if augment:
        pixels, confidence = noise.corrupt(pixels, confidence, joints, camera.fx, rng)
    return View(camera, IMAGE_SIZE, joints, R_camera_world[:, 2], pixels, confidence)


def film(joints_world: Float[np.ndarray, "t 17 3"], fps: float, rng: np.random.Generator) -> tuple[Keypoints, Poses]:
    """A `view` as records: the keypoints to lift, and the true poses, whose `camera` took the picture."""
    seen = view(joints_world, rng)
    frame = np.arange(len(seen.joints))
    shared = {"image_size": IMAGE_SIZE, "timestamps": frame / fps, "frame": frame, "track_id": np.zeros_like(frame)}
    shared |= {"confidence": seen.confidence, "camera": seen.camera}
    keypoints = Keypoints(skeleton="h36m17", keypoints=seen.pixels, **shared)  # type: ignore[arg-type]
    return keypoints, Poses(joints=seen.joints, up=np.tile(seen.up, (len(frame), 1)), **shared)  # type: ignore[arg-type]
