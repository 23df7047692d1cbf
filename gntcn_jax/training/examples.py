"""What the networks learn from: a view as their inputs and targets."""

import functools
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from gntcn_jax.lifting import normalise, resample
from gntcn_jax.models.network import Inputs
from gntcn_jax.skeleton import Skeleton
from gntcn_jax.training import simulation
from gntcn_jax.training.draws import normal
from gntcn_jax.training.simulation import View


class Targets(NamedTuple):
    """The truth, in the virtual camera. What a data set does not tell is NaN."""

    points: Float[Any, "*batch t points 3"]
    velocity: Float[Any, "*batch t points 3"]
    """In the world, per frame."""
    up: Float[Any, "*batch t 3"]
    contact: Float[Any, "*batch t 4"]
    height_m: Float[Any, "*batch t"]
    R_virtual_world: Float[Any, "*batch t 3 3"]


class Batch(NamedTuple):
    inputs: Inputs
    targets: Targets
    stills: "Batch | None" = None
    """Frames that have nothing to do with each other."""


def example(
    view: View, grid: resample.Grid | None, body: Skeleton, rng: np.random.Generator, *, stills: bool = False
) -> Batch:
    """One piece, through the same normalisation as at inference."""
    on_body = functools.partial(_on_body, body=body)
    rays, confidence = view.camera.rays(on_body(view.pixels, 0)).astype(np.float32), on_body(view.confidence, 0)
    points, R_world_camera = on_body(view.points, np.nan), view.R_world_camera
    if grid is not None:
        (rays, confidence), points = grid.observe(rays, confidence), grid.sample(points)
    bones = body.bone_confidence(confidence)
    if rng.random() < 0.4:  # scores that a detector measured follow the points' only loosely
        bones = np.clip(bones ** rng.uniform(0, 1.2) * (1 + 0.15 * normal(rng, *bones.shape)), 0, 1)
    inputs, R_virtual_world = normalise.normalise(
        rays if R_world_camera is None else rays @ R_world_camera.mT,
        confidence,
        bones,
        body,
        focal=view.camera.fx / max(view.image_size),
        R_world_camera=R_world_camera,
        stills=stills,
    )
    R_camera_virtual = (R_virtual_world if R_world_camera is None else R_virtual_world @ R_world_camera).mT
    R_camera_virtual, unknown = np.ascontiguousarray(R_camera_virtual, np.float32), np.full(len(points), np.nan)
    velocity = simulation.velocity(points) if view.velocity is None else on_body(view.velocity, np.nan)
    targets = Targets(
        points @ R_camera_virtual,
        velocity @ R_camera_virtual,
        (view.up[:, None] @ R_camera_virtual)[:, 0] if view.up.any() else np.tile(unknown, (3, 1)).T,
        np.tile(unknown, (4, 1)).T if view.contact is None else view.contact,
        unknown if view.height_m is None else np.broadcast_to(view.height_m, len(points)),
        R_virtual_world,
    )
    return Batch(inputs, Targets._make(target.astype(np.float32, copy=False) for target in targets))


def _on_body(
    values: Float[np.ndarray, "t k *rest"], absent: float, *, body: Skeleton
) -> Float[np.ndarray, "t points *rest"]:
    lacking = np.full((len(values), max(len(body) - values.shape[1], 0), *values.shape[2:]), absent, values.dtype)
    return np.concatenate([values, lacking], 1) if lacking.size else values[:, : len(body)]
