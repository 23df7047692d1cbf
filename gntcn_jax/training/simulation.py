"""Filming motion capture: a random body, before a random camera, through a random detector."""

import dataclasses
from typing import Any

import numpy as np
from jaxtyping import Float

from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.camera import Camera
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.skeleton import JOINTS, WHOLE_BODY
from gntcn_jax.training import bodies, cameras, draws, noise
from gntcn_jax.training.bodies import Convention
from gntcn_jax.training.captures import Capture
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.draws import log_uniform, pick

IMAGE_SIZE = (1920, 1080)

_ON_THE_HAIR = WHOLE_BODY.by_part(head=0.05)
_AS_IN_MPII = _ON_THE_HAIR - WHOLE_BODY.by_part(pelvis=0.02, hip=0.02)
_LAYOUTS: dict[
    tuple[str, ...], tuple[Any, ...]
] = {  # the points that these have in common: how often, and the rest of their `Convention`
    ("mediapipe33",): (0.31, -0.005, 0.205),
    ("h36m17",): (0.14, 0.04, 0.255),
    ("mpii16",): (0.18, 0.04, 0.255, _AS_IN_MPII),
    ("coco17",): (0.08, -0.01, 0.215),
    ("coco17", "h36m17"): (0.02, 0.0, 0.22),
    ("coco17", "mpii16"): (0.08, 0.03, 0.255),
    ("body25",): (0.11, -0.03, 0.22),
    ("halpe26",): (0.02, -0.01, 0.215, _ON_THE_HAIR),
    ("halpe136",): (0.01, -0.01, 0.215, _ON_THE_HAIR),
    ("body25b",): (0.01, -0.01, 0.215, _ON_THE_HAIR),
    ("posetrack17",): (0.01, -0.01, 0.215, _ON_THE_HAIR),
    ("wholebody133",): (0.03, -0.01, 0.215),
}
_CONVENTIONS = {
    layouts: Convention(np.all([WHOLE_BODY.in_layout(each) for each in layouts], 0), *rest)
    for layouts, (_, *rest) in _LAYOUTS.items()
}
_SHARES = {layouts: share for layouts, (share, *_) in _LAYOUTS.items()}
_CAMERAS = {"stands": 0.5, "wanders": 0.17, "follows": 0.26, "untold": 0.07}
"""An untold camera follows, but passes for a still one: a treadmill, or keypoints that came without the rotation."""
_ZOOM_SHARE, _MISJUDGED_LENS_SHARE, _TUMBLED_SHARE = 0.25, 0.15, 0.015


@dataclasses.dataclass(frozen=True)
class View:
    """One person's motion before one camera, or unrelated stills, and what a detector made of it."""

    camera: Camera
    image_size: tuple[int, int]
    points: Float[np.ndarray, "t points 3"]
    """The truth, in metres, in each frame's camera: the whole body, or only the joints."""
    up: Float[np.ndarray, "#t 3"]
    """Against gravity, in the camera frame; zeros if unknown."""
    pixels: Float[np.ndarray, "t points 2"]
    confidence: Float[np.ndarray, "t points"]
    R_world_camera: Float[np.ndarray, "t 3 3"] | None = None
    """As measured. None: the camera is taken to be still."""
    velocity: Float[np.ndarray, "t points 3"] | None = None
    """Metres per frame in the world, along the camera's axes. None: as `points` move."""
    contact: Float[np.ndarray, "t 4"] | None = None
    height_m: Float[np.ndarray, "#t"] | None = None
    """Of the person whom `points` show at the default height."""


def view(
    motion: Capture,
    rng: np.random.Generator,
    *,
    augment: bool = True,
    stills: bool = False,
    camera: str | None = None,
    bias_m: float = TrainConfig.detector_bias_m,
) -> View:
    """Films a motion on a random body, in a random 2D layout. `augment` adds a detector's errors and occlusions.

    With `stills`, each frame gets a body and a viewpoint of its own. `camera` is a key of `_CAMERAS`.
    """
    convention, count = _CONVENTIONS[pick(rng, _SHARES)], len(motion.joints) if stills else 1
    world, height = bodies.reshape(motion, convention, rng, bodies=count)
    tumbled, fov = rng.random() < _TUMBLED_SHARE, log_uniform(rng, 30, 95)
    world = cameras.tumbled(world, count, rng) if tumbled else world
    kind = "stands" if stills else camera or pick(rng, _CAMERAS)
    if kind == "stands":
        path = cameras.standing(world, fov, rng, count=count)
    else:
        path = cameras.moving(world, fov, rng, follow=0 if kind == "wanders" else min(rng.uniform(0.4, 1.6), 1))
    lens, points = Camera.from_fov(IMAGE_SIZE, fov), path.sees(world)
    pixels, confidence = lens.project(points), np.tile(convention.present.astype(np.float32), (len(points), 1))

    told, zoom = {}, np.ones((len(points), 1, 1), np.float32)
    if kind in ("wanders", "follows"):
        told = {"R_world_camera": cameras.as_measured(path.R_world_camera, rng)}
        told["velocity"] = velocity(world) @ path.R_world_camera
        zoom *= np.exp((rng.random() < _ZOOM_SHARE) * rng.uniform(0, 0.3) * draws.sway(rng, zoom.shape, frames=400))
    if augment and not camera:  # the networks are not told, and so must take the person to be nearer
        zoom *= np.exp((rng.random() < _MISJUDGED_LENS_SHARE) * rng.normal(0, 0.3))
        zoom = np.minimum(zoom, np.maximum(points[:, [PELVIS], 2:] / 2, 1))
        pixels = pixels[:, [PELVIS]] + zoom * (pixels - pixels[:, [PELVIS]])
        points = points + (1 / zoom - 1) * points[:, [PELVIS]]
    if augment:
        pixels, confidence = noise.corrupt(
            pixels,
            confidence,
            points,
            lens.fx,
            rng,
            stills=stills,
            bias_m=bias_m,
            marked_above_m=convention.marked_above_m,
        )
    up = path.R_world_camera[:, 2] * (not tumbled)  # it does not move as gravity would have it
    return View(lens, IMAGE_SIZE, points, up, pixels, confidence, contact=motion.contact, height_m=height, **told)


def velocity(points: Float[np.ndarray, "t points 3"]) -> Float[np.ndarray, "t points 3"]:
    """Per frame."""
    return np.gradient(points, axis=0) if len(points) > 1 else np.zeros_like(points)


def film(motion: Capture, fps: float, rng: np.random.Generator) -> tuple[Keypoints, Poses]:
    """A `view` from a still camera as records of the 17 joints: the keypoints to lift, and the true poses."""
    seen, joints = view(motion, rng, camera="stands"), slice(len(JOINTS))
    frame = np.arange(len(seen.points))
    shared = {"image_size": IMAGE_SIZE, "timestamps": frame / fps, "frame": frame, "track_id": np.zeros_like(frame)}
    shared |= {"confidence": seen.confidence[:, joints], "camera": seen.camera}
    keypoints = Keypoints(skeleton="h36m17", keypoints=seen.pixels[:, joints], **shared)  # type: ignore[arg-type]
    return keypoints, Poses(joints=seen.points[:, joints], up=np.tile(seen.up, (len(frame), 1)), **shared)  # type: ignore[arg-type]
