"""What bundle adjustment needs of a body model, and the built-in one: our skeleton with rigid bones."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Float, Int

from gntcn_jax import skeleton
from gntcn_jax.refinement.geometry import unit


class Motion(NamedTuple):
    """The unknowns of one person: a shape for the whole video, and a position and a pose per frame."""

    shape: Float[Any, "shape"]
    centre: Float[Any, "3 t"]
    """The mean of the joints, in metres."""
    pose: Float[Any, "pose t"]


class Body(Protocol):
    """A JAX pytree. Its poses can be blended linearly, and one unit of any parameter moves joints by about a metre."""

    def guess(self, joints: Float[np.ndarray, "3 17 t"], trust: Float[np.ndarray, "17 t"]) -> Motion:
        """A motion whose joints lie near `joints`."""

    def joints(self, motion: Motion) -> Float[Any, "3 17 t"]:
        """Takes NumPy and JAX arrays."""

    def strain(self, motion: Motion) -> Float[Any, "t"] | float:
        """A prior on what the 17 joints leave open."""

    def parameters(
        self, motion: Motion, camera_from_still: Float[np.ndarray, "t 3 3"], scale: float
    ) -> dict[str, Float[np.ndarray, "t _"]]:
        """What `Poses.body` keeps of a motion that is turned into each frame's camera and scaled about it."""


def usual_lengths(
    joints: Float[np.ndarray, "3 17 t"], trust: Float[np.ndarray, "17 t"], pairs: Int[np.ndarray, "n 2"]
) -> Float[np.ndarray, "n"]:
    """The median distance between the joints of each pair, by `trust`."""
    lengths = np.linalg.norm(joints[:, pairs[:, 1]] - joints[:, pairs[:, 0]], axis=0)
    return np.quantile(lengths, 0.5, axis=-1, weights=trust[pairs].min(1) + 1e-6, method="inverted_cdf")


def _bone_matrix() -> Float[np.ndarray, "16 17"]:
    identity = np.eye(skeleton.NUM_JOINTS, dtype=np.float32)
    return identity[skeleton.BONES[:, 1]] - identity[skeleton.BONES[:, 0]]


_BONES_FROM_JOINTS = _bone_matrix()
_CENTRED_JOINTS_FROM_BONES = np.linalg.pinv(_BONES_FROM_JOINTS)
_SYMMETRIC = (np.eye(skeleton.NUM_BONES) + np.eye(skeleton.NUM_BONES)[skeleton.MIRRORED_BONES]).astype(np.float32) / 2


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Skeleton:
    """The shape is 16 bone lengths, equal left and right. A pose is 17 free points, which only aim the bones.

    Moving one point moves little but its own joint, whereas an angle swings all that hangs on it, so the solver
    needs far fewer steps than with joint angles.
    """

    def guess(self, joints: Float[np.ndarray, "3 17 t"], trust: Float[np.ndarray, "17 t"]) -> Motion:
        shape = usual_lengths(joints, trust, skeleton.BONES)
        centre = joints.mean(1)
        return Motion(shape, centre, (joints - centre[:, None]).reshape(3 * skeleton.NUM_JOINTS, -1))

    def joints(self, motion: Motion) -> Float[Any, "3 17 t"]:
        directions = unit(_BONES_FROM_JOINTS @ motion.pose.reshape(3, skeleton.NUM_JOINTS, -1))
        return motion.centre[:, None] + (_CENTRED_JOINTS_FROM_BONES * (_SYMMETRIC @ motion.shape)) @ directions

    def strain(self, motion: Motion) -> float:
        return 0.0  # the joints leave nothing open

    def parameters(
        self, motion: Motion, camera_from_still: Float[np.ndarray, "t 3 3"], scale: float
    ) -> dict[str, Float[np.ndarray, "t _"]]:
        return {}  # the joints say it all
