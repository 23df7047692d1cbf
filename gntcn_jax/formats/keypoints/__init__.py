"""Reading 2D keypoints, ours or another tool's. Each tool has a module that turns its files into `Detections`."""

from gntcn_jax.formats.keypoints.reading import read

__all__ = ["read"]
