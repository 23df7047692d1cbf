"""Bone confidences for detectors that give part-affinity fields (Cao et al. 2017)."""

import numpy as np
import scipy.ndimage
from jaxtyping import Float

from gntcn_jax import skeleton


def affinity_scores(
    field: Float[np.ndarray, "16 height width 2"], pixels: Float[np.ndarray, "17 2"], *, samples: int = 10
) -> Float[np.ndarray, "16"]:
    """The mean of each bone's field along the bone, projected on its direction: a row of `bone_confidence`.

    `field[b]` holds (x, y) vectors that point from the parent to the child of `skeleton.JOINTS.bones[b]`.
    `pixels` are the joints' (x, y) in the field's own grid.
    """
    start, end = pixels[skeleton.JOINTS.bones].swapaxes(0, 1)
    direction = (end - start) / np.maximum(np.linalg.norm(end - start, axis=-1, keepdims=True), 1e-9)
    x, y = np.linspace(start, end, samples).T
    where = np.broadcast_arrays(np.arange(len(skeleton.JOINTS.bones))[:, None], y, x)
    vectors = [scipy.ndimage.map_coordinates(field[..., axis], where, float, order=1) for axis in range(2)]
    return np.clip(np.einsum("abs,ba->b", vectors, direction) / samples, 0, 1)
