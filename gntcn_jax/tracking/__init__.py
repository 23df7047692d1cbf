"""Who is who: identities for 2D detections, and left and right for their limbs."""

from gntcn_jax.tracking.identities import link, settle
from gntcn_jax.tracking.swaps import mend_swaps

__all__ = ["link", "mend_swaps", "settle"]
