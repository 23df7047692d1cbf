"""Video to 2D keypoints. Importing this loads neither a network nor a decoder."""

import importlib
from typing import TYPE_CHECKING, Any

from gntcn_jax.detection.choice import DETECTORS
from gntcn_jax.detection.detector import Detector, Sighting

if TYPE_CHECKING:
    from gntcn_jax.detection.loop import detect

__all__ = ["DETECTORS", "Detector", "Sighting", "detect"]


def __getattr__(name: str) -> Any:
    if name != "detect":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.loop").detect
