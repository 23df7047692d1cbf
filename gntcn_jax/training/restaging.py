"""Other people for a filmed motion, since a network soon knows a studio's few actors and their spots by heart."""

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.body.limbs import ANKLES, PELVIS
from gntcn_jax.skeleton import JOINTS

_TWIN = np.minimum(np.arange(len(JOINTS)), JOINTS.mirrored)[1:]
_SIZE_SPREAD, _BONE_SPREAD = 0.025, 0.025
_SHIFT = 0.07  # of the distance


def restaged(
    joints: Float[np.ndarray, "t 17 3"], up: Float[np.ndarray, "3"], rng: np.random.Generator, *, turn_rad: float
) -> Float[np.ndarray, "t 17 3"]:
    """With other proportions, turned by about `turn_rad` and shifted, on the same floor before the same camera."""
    sizes = np.exp(rng.normal(0, _SIZE_SPREAD) + rng.normal(0, _BONE_SPREAD, len(JOINTS))[_TWIN])
    pose = JOINTS.ancestry[:, 1:] @ (sizes[:, None] * (JOINTS.incidence @ joints))
    middle = joints[:, PELVIS].mean(0)
    path = (joints[:, [PELVIS]] - middle) * sizes[ANKLES - 1].mean()
    moved = (pose + path) @ geometry.rotation(rng.normal(0, turn_rad) * up).T + middle
    moved += np.cross(up, rng.normal(0, _SHIFT * middle[2], 3))
    return moved + up * ((joints @ up).min(1) - (moved @ up).min(1)).mean()
