"""Vector algebra that takes NumPy and JAX arrays alike, with finite gradients at zero."""

from typing import Any

from jaxtyping import Float


def squared(vectors: Float[Any, "*batch 3"]) -> Float[Any, "*batch"]:
    """Squared lengths."""
    return (vectors * vectors).sum(-1)


def unit(vectors: Float[Any, "*batch d"]) -> Float[Any, "*batch d"]:
    """The same directions at length 1. Zero stays zero."""
    return vectors / (squared(vectors)[..., None] + 1e-12) ** 0.5


def frame(first: Float[Any, "*batch 3"], second: Float[Any, "*batch 3"]) -> Float[Any, "*batch 3 3"]:
    """Right-handed axes, as rows: along `first`, as near to `second` as can be, and across both."""
    xp = first.__array_namespace__()
    along = unit(first)
    across = unit(xp.linalg.cross(along, second))
    return xp.stack([along, xp.linalg.cross(across, along), across], axis=-2)
