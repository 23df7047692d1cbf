"""Video to 2D keypoints. Importing this loads no network: a detector's libraries are imported when it is built."""

from gntcn_jax.detection.detector import DETECTORS, Detector, Sighting
from gntcn_jax.detection.loop import detect

__all__ = ["DETECTORS", "Detector", "Sighting", "detect"]
