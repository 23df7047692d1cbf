"""Virtual cameras that film motion capture."""

import dataclasses

import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.training import bodies, noise
from gntcn_jax.training.bodies import Landmarks
from gntcn_jax.training.draws import log_uniform, pick

IMAGE_SIZE = (1920, 1080)


def _joints_of(*layouts: str) -> np.ndarray:
    return np.all([skeleton.layout_indices(layout) >= 0 for layout in layouts], 0)


_LANDMARKS = {
    "h36m17": Landmarks(_joints_of("h36m17"), 0.04, 0.255),
    "mpii16": Landmarks(_joints_of("mpii16"), 0.04, 0.235),
    "coco17": Landmarks(_joints_of("coco17"), -0.01, 0.215),
    "body25": Landmarks(_joints_of("body25"), -0.03, 0.22),
    "halpe26": Landmarks(_joints_of("halpe26"), -0.01, 0.215),
    "body25b": Landmarks(_joints_of("body25b"), -0.01, 0.215),
    "limbs": Landmarks(_joints_of("coco17", "mpii16"), 0.025, 0.24),
}
_SHARES = {
    "h36m17": 0.25,
    "mpii16": 0.2,
    "coco17": 0.27,
    "body25": 0.12,
    "halpe26": 0.03,
    "body25b": 0.02,
    "limbs": 0.11,
}
_DISTANCES_M = {(2.2, 10): 0.86, (0.9, 2.2): 0.05, (10, 60): 0.09}


@dataclasses.dataclass(frozen=True)
class View:
    """One person's motion before one still camera, or unrelated stills, and what a detector made of it."""

    camera: Camera
    image_size: tuple[int, int]
    joints: Float[np.ndarray, "t 17 3"]
    """The truth, in metres, in the camera frame."""
    up: Float[np.ndarray, "*t 3"]
    """Against gravity, in the camera frame; zeros if unknown."""
    pixels: Float[np.ndarray, "t 17 2"]
    confidence: Float[np.ndarray, "t 17"]


def place_cameras(
    joints_world: Float[np.ndarray, "n t 17 3"], fov_deg: float, rng: np.random.Generator
) -> tuple[Float[np.ndarray, "n 3 3"], Float[np.ndarray, "n 3"]]:
    """For each of `n` motions, `R_world_camera` and the position of a camera that has all of it in front."""
    count = len(joints_world)
    pitch = np.where(
        rng.random(count) < 0.75, rng.normal(10, 10, count), rng.uniform(-20, 65, count)
    )  # degrees above the person
    roll = np.where(rng.random(count) < 0.92, rng.normal(0, 2, count), rng.uniform(-40, 40, count))
    roll = np.where(rng.random(count) < 0.99, roll, rng.uniform(-180, 180, count))
    down, aside = rng.uniform(-1, 1, (2, count)) * fov_deg * np.array([[0.22], [0.36]])  # seldom in the middle
    # Level and looking along +y, then turned, tilted down, aimed aside, and rolled.
    R_world_facing = _turn(2, rng.uniform(0, 360, count)) @ _turn(0, -90 - pitch)
    R_world_camera = _turn(2, aside) @ R_world_facing @ _turn(0, down) @ _turn(2, roll)

    middle, forward = joints_world[:, :, 0].mean(1), R_world_facing[..., 2]
    offsets = joints_world.reshape(count, -1, 3) - middle[:, None]
    along = np.vecdot(offsets, forward[:, None])
    across = np.sqrt(np.maximum(np.vecdot(offsets, offsets) - along**2, 0))
    near, far = pick(rng, _DISTANCES_M)
    distance = np.maximum(near * (far / near) ** rng.random(count), (0.5 + 1.1 * across - along).max(1))
    return R_world_camera, middle - forward * distance[:, None]


def view(
    joints_world: Float[np.ndarray, "t 17 3"], rng: np.random.Generator, *, augment: bool = True, stills: bool = False
) -> View:
    """Films a motion on a random body, in a random 2D layout. `augment` adds a detector's errors and occlusions.

    With `stills`, each frame gets a body and a viewpoint of its own.
    """
    landmarks, count = _LANDMARKS[pick(rng, _SHARES)], len(joints_world) if stills else 1
    joints_world = _tumbled(bodies.reshape(joints_world, landmarks, rng, bodies=count), count, rng)
    fov = log_uniform(rng, 30, 95)
    R_world_camera, position = place_cameras(joints_world.reshape(count, -1, *joints_world.shape[1:]), fov, rng)
    camera, joints = Camera.from_fov(IMAGE_SIZE, fov), (joints_world - position[:, None]) @ R_world_camera
    pixels, confidence = camera.project(joints), np.tile(landmarks.present.astype(float), (len(joints), 1))
    if augment:
        pixels, confidence = noise.corrupt(pixels, confidence, joints, camera.fx, rng, stills=stills)
    return View(
        camera, IMAGE_SIZE, joints, R_world_camera[:, 2] if stills else R_world_camera[0, 2], pixels, confidence
    )


def film(joints_world: Float[np.ndarray, "t 17 3"], fps: float, rng: np.random.Generator) -> tuple[Keypoints, Poses]:
    """A `view` as records: the keypoints to lift, and the true poses, whose `camera` took the picture."""
    seen = view(joints_world, rng)
    frame = np.arange(len(seen.joints))
    shared = {"image_size": IMAGE_SIZE, "timestamps": frame / fps, "frame": frame, "track_id": np.zeros_like(frame)}
    shared |= {"confidence": seen.confidence, "camera": seen.camera}
    keypoints = Keypoints(skeleton="h36m17", keypoints=seen.pixels, **shared)  # type: ignore[arg-type]
    return keypoints, Poses(joints=seen.joints, up=np.tile(seen.up, (len(frame), 1)), **shared)  # type: ignore[arg-type]


def _tumbled(joints: Float[np.ndarray, "t 17 3"], count: int, rng: np.random.Generator) -> Float[np.ndarray, "t 17 3"]:
    """Turns a few of `count` bodies any way, since captures hold little lying and hardly anyone upside down."""
    if not (chosen := rng.random(count) < 0.025).any():
        return joints
    first, second = rng.uniform(-180, 180, (2, count)) * chosen
    return joints @ (_turn(2, first) @ _turn(0, second))


def _turn(axis: int, degrees: Float[np.ndarray, "n"]) -> Float[np.ndarray, "n 3 3"]:
    first, second, angle = (axis + 1) % 3, (axis + 2) % 3, np.radians(degrees)
    matrices = np.zeros((len(angle), 3, 3))
    matrices[:, axis, axis] = 1
    matrices[:, first, first] = matrices[:, second, second] = np.cos(angle)
    matrices[:, second, first], matrices[:, first, second] = np.sin(angle), -np.sin(angle)
    return matrices
