"""What the solve finds, and what follows from it in each step of each person.

A person is placed in a virtual camera that looks at them, at the default height. Their size, the camera's place and the
way that gravity points then move them in the world and leave the picture as it is.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from gntcn_jax import geometry, skeleton


class Unknowns(NamedTuple):
    """One row per person and step. Rows share what does not change from one to the next."""

    position: Float[Any, "t 3"]
    """Of the pelvis, in the virtual camera."""
    rotation: Float[Any, "t 3 3"]
    """From the body's root to the virtual camera."""
    pose: Float[Any, "t coordinates"]
    """The body's joint angles."""
    shape: Float[Any, "t shape"]
    """The person's proportions."""
    log_size: Float[Any, "t"]
    """Of their height over the default one."""
    farther: Float[Any, "t"]
    """While the pose is held: the log of their distance over the one at which that pose fits the keypoints."""
    camera: Float[Any, "t 3"]
    """Its place in the world, whose floor is z = 0."""
    R_world_virtual: Float[Any, "t 3 3"]
    """The measured turning, and the unknown direction of gravity."""


class Scene(NamedTuple):
    """What the terms of the energy are functions of."""

    seen: Float[Array, "t points 3"]
    """In the virtual camera, at the default height."""
    world: Float[Array, "t points 3"]
    """Shrunk about the origin to the default height, so that no term prefers small people."""
    R_world_virtual: Float[Array, "t 3 3"]
    pose: Float[Array, "t coordinates"]
    shape: Float[Array, "t shape"]
    log_size: Float[Array, "t"]
    farther: Float[Array, "t"]


def scene(unknowns: Unknowns, points: Float[Array, "t points 3"]) -> Scene:
    """`points` are the body's, for that shape and pose."""
    seen = unknowns.position[:, None] + skeleton.DEFAULT_HEIGHT_M * rotated(unknowns.rotation, points)
    placed = seen + (jnp.expm1(unknowns.farther)[:, None] * unknowns.position)[:, None]
    R, camera = unknowns.R_world_virtual, unknowns.camera * jnp.exp(-unknowns.log_size)[:, None]
    world = camera[:, None] + rotated(R, placed)
    return Scene(seen, world, R, unknowns.pose, unknowns.shape, unknowns.log_size, unknowns.farther)


def rotated(rotation: Float[Array, "t 3 3"], points: Float[Array, "t points 3"]) -> Float[Array, "t points 3"]:
    return geometry.dot(rotation[:, None], points[:, :, None])
