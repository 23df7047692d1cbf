"""The directed, confidence-weighted graphs over joints and over bones (Eq. 1 and 3)."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.sparse import csgraph

from gntcn_jax import skeleton

INCIDENCE = np.diff(np.eye(skeleton.NUM_JOINTS, dtype=np.float32)[skeleton.BONES], axis=1)[:, 0]
"""(bones, joints): -1 at each bone's parent and 1 at its child."""
JOINT_HOPS = csgraph.shortest_path(INCIDENCE.T @ INCIDENCE != 0, unweighted=True)
BONE_HOPS = csgraph.shortest_path(INCIDENCE @ INCIDENCE.T != 0, unweighted=True)
"""Two bones are neighbours when they share a joint."""


def bones(joints: Float[Array, "17 *rest"]) -> Float[Array, "16 *rest"]:
    """The vector from each bone's parent to its child."""
    return jnp.tensordot(INCIDENCE, joints, 1)


def propagate(
    features: Float[Array, "nodes *batch width"],
    confidence: Float[Array, "nodes *batch"],
    hops: Float[np.ndarray, "nodes nodes"],
    *,
    directed: bool = True,
) -> Float[Array, "nodes *batch width"]:
    """What each node receives: the normalised adjacency times `features`, as in Eq. 3.

    The edge from i to j weighs `confidence[i] * exp(-hops[i, j])` (Eq. 1), and each receiver's weights sum to 1. That
    matrix differs in every frame, but it factors, so one product with a constant matrix serves all frames.
    The undirected graph ignores confidence and is normalised symmetrically (Kipf and Welling 2016).
    """
    closeness = np.exp(-hops).astype(np.float32)
    if not directed:
        degree = closeness.sum(0)
        return jnp.tensordot(closeness / np.sqrt(np.outer(degree, degree)), features, 1)
    indegree = jnp.tensordot(closeness, confidence, 1)
    received = jnp.tensordot(closeness, confidence[..., None] * features, 1)
    return received * (1 / jnp.maximum(indegree, 1e-12))[..., None]  # where nothing is seen, nothing arrives
