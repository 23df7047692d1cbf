"""What the whole scene tells: which way is up, where the floor is, and who it is about."""

from gntcn_jax.scene.levelling import level
from gntcn_jax.scene.world import camera_to_world, with_angles, world_joints, world_points

__all__ = ["camera_to_world", "level", "with_angles", "world_joints", "world_points"]
