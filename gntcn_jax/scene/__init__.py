"""What the whole scene tells: which way is up, and where the floor is."""

from gntcn_jax.scene.levelling import level
from gntcn_jax.scene.world import camera_to_world, world_joints, world_points

__all__ = ["camera_to_world", "level", "world_joints", "world_points"]
