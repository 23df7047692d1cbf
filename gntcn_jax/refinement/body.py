"""What bundle adjustment needs of a body model, and the built-in one: our skeleton with rigid bones."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.refinement.geometry import unit


class Motion(NamedTuple):
    """The unknowns of one person: a shape for the whole video, and a position and a pose per frame."""

    shape: Float[Any, "shape"]
    centre: Float[Any, "t 3"]
    """The mean of the joints, in metres."""
    pose: Float[Any, "t pose"]


class Body(Protocol):
    """A JAX pytree. Its poses can be blended linearly, and one unit of any parameter moves joints by about a metre."""

    def guess(self, joints: Float[np.ndarray, "t 17 3"], trust: Float[np.ndarray, "t 17"]) -> Motion:
        """A motion whose joints lie near `joints`."""

    def joints(self, motion: Motion) -> Float[Any, "t 17 3"]:
        """Takes NumPy and JAX arrays."""

    def shape_cost(self, shape: Float[Any, "shape"]) -> Float[Any, ""] | float:
        """Twice the negative log-probability of a shape."""

    def parameters(
        self, motion: Motion, camera_from_still: Float[np.ndarray, "t 3 3"], scale: float
    ) -> dict[str, Float[np.ndarray, "t _"]]:
        """What `Poses.body` keeps of a motion that is turned into each frame's camera and scaled about it."""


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

    def guess(self, joints: Float[np.ndarray, "t 17 3"], trust: Float[np.ndarray, "t 17"]) -> Motion:
        lengths = np.linalg.norm(_BONES_FROM_JOINTS @ joints, axis=-1)
        shape = np.quantile(lengths, 0.5, axis=0, weights=trust[:, skeleton.BONES].min(-1), method="inverted_cdf")
        centre = joints.mean(1)
        return Motion(shape, centre, (joints - centre[:, None]).reshape(len(joints), -1))

    def joints(self, motion: Motion) -> Float[Any, "t 17 3"]:
        directions = unit(_BONES_FROM_JOINTS @ motion.pose.reshape(-1, skeleton.NUM_JOINTS, 3))
        return motion.centre[:, None] + (_CENTRED_JOINTS_FROM_BONES * (_SYMMETRIC @ motion.shape)) @ directions

    def shape_cost(self, shape: Float[Any, "16"]) -> float:
        return 0.0  # the networks' result, which the pose is held to, already has plausible proportions

    def parameters(
        self, motion: Motion, camera_from_still: Float[np.ndarray, "t 3 3"], scale: float
    ) -> dict[str, Float[np.ndarray, "t _"]]:
        return {}  # the joints say it all
