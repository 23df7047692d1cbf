"""The detectors that come with gntcn, by name."""

from pathlib import Path

from gntcn_jax.detection.detector import Detector
from gntcn_jax.errors import InputError

DETECTORS = ("blazepose", "blazepose-heavy", "rtmpose")


def build(name: str, model_dir: Path | str | None = None) -> Detector:
    """One of `DETECTORS`, with its model files fetched."""
    if name.lower() in ("blazepose", "blazepose-heavy"):
        from gntcn_jax.detection.blazepose import BlazePose

        return BlazePose(model_dir, heavy=name.lower().endswith("heavy"))
    if name.lower() == "rtmpose":
        from gntcn_jax.detection.rtmpose import RTMPose

        return RTMPose(model_dir)
    raise InputError(f"unknown detector {name!r}; the known ones are {', '.join(DETECTORS)}")
