"""The 3D skeleton of every person in a video."""
