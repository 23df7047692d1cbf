"""Vector algebra that takes NumPy and JAX arrays alike, with finite gradients at zero.

Whatever the solver touches has its coordinates first and its frames last, "3 17 t": the transpose of `Poses.joints`.
A CPU then runs its vector instructions along time, not along three coordinates, which nearly triples its speed.
"""

from typing import Any

from jaxtyping import Float


def squared(vectors: Float[Any, "d *batch"]) -> Float[Any, "*batch"]:
    """Squared lengths."""
    return (vectors * vectors).sum(0)


def unit(vectors: Float[Any, "d *batch"]) -> Float[Any, "d *batch"]:
    """The same directions at length 1. Zero stays zero."""
    return vectors * (1 / vectors.__array_namespace__().sqrt(squared(vectors) + 1e-12))


def cross(first: Float[Any, "3 *batch"], second: Float[Any, "3 *batch"]) -> Float[Any, "3 *batch"]:
    return first.__array_namespace__().linalg.cross(first, second, axis=0)


def axes(first: Float[Any, "3 *batch"], second: Float[Any, "3 *batch"]) -> Float[Any, "3 3 *batch"]:
    """A rotation whose columns run along `first`, as near to `second` as can be, and across both."""
    along = unit(first)
    across = unit(cross(along, second))
    return first.__array_namespace__().stack([along, cross(across, along), across], axis=1)
