"""One bundle adjustment per shot (after Arnab, Doersch and Zisserman 2019). See docs/refinement.md."""

from gntcn_jax.refinement.adjustment import refine
from gntcn_jax.refinement.energy import Weights

__all__ = ["Weights", "refine"]
