"""Linear joint adaptation: from one skeleton's definition of the joints to another's (Tripathi et al. 2020)."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Float

from gntcn_jax.errors import InputError
from gntcn_jax.evaluation.metrics import Pose, root_relative
from gntcn_jax.skeleton import JOINTS

RIDGE = 1e-4
"""Relative to the joints' mean square. Joints such as the two hips are collinear, and then stay as they are."""


def fit(pairs: Iterable[tuple[Pose, Pose]]) -> Float[np.ndarray, "17 17"]:
    """The weights with which predicted joints sum most nearly to each true one, both taken from the pelvis."""
    gram, cross = np.zeros((2, len(JOINTS), len(JOINTS)))
    for pose, target in pairs:
        pose, target = root_relative(pose.astype(float)), root_relative(target)
        gram += np.einsum("nic,njc->ij", pose, pose)
        cross += np.einsum("nic,njc->ij", pose, target)
    if not gram.any():
        raise InputError("no pose was found in the data that the joint adaptation is to be fitted on")
    ridge = RIDGE * gram.diagonal().mean() * np.eye(len(JOINTS))
    return np.linalg.solve(gram + ridge, cross + ridge).T


def apply(weights: Float[np.ndarray, "17 17"], pose: Pose) -> Pose:
    """The adapted poses. The pelvis stays, and as all three axes share the weights, any camera will do."""
    return pose[:, :1] + weights @ root_relative(pose)
