"""From tracks of 2D keypoints to 3D poses."""

from gntcn_jax.lifting.affinity import affinity_scores
from gntcn_jax.lifting.tracks import lift

__all__ = ["affinity_scores", "lift"]
