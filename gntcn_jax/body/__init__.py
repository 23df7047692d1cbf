"""The articulated body that the solve fits, and that exports read."""

from gntcn_jax.body.human import HUMAN
from gntcn_jax.body.tree import Body

__all__ = ["HUMAN", "Body"]
