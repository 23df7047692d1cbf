"""Bundle adjustment over the whole video (Arnab, Doersch and Zisserman 2019). See docs/refinement.md."""

from gntcn_jax.refinement.adjustment import refine
from gntcn_jax.refinement.bridging import bridged
from gntcn_jax.refinement.energy import Weights
from gntcn_jax.refinement.intruders import find_intruders
from gntcn_jax.refinement.rescoring import lacks_scores, rescored

__all__ = ["Weights", "bridged", "find_intruders", "lacks_scores", "refine", "rescored"]
