"""The directed, confidence-weighted graphs over joints and over bones (Eq. 1 and 3)."""

import functools

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy.sparse import csgraph

from gntcn_jax.skeleton import Skeleton


@functools.cache
def joint_hops(body: Skeleton) -> Float[np.ndarray, "points points"]:
    return csgraph.shortest_path(body.incidence.T @ body.incidence != 0, unweighted=True)


@functools.cache
def bone_hops(body: Skeleton) -> Float[np.ndarray, "bones bones"]:
    """Two bones are neighbours when they share a joint."""
    return csgraph.shortest_path(body.incidence @ body.incidence.T != 0, unweighted=True)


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
