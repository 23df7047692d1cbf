"""The 3D motion of every person in a video. `run` takes a video, `lift` 2D keypoints, `stream` a camera."""

import importlib
from typing import TYPE_CHECKING, Any

from gntcn_jax.errors import InputError

if TYPE_CHECKING:
    from gntcn_jax.batch import run_many
    from gntcn_jax.camera import Camera
    from gntcn_jax.formats.exports import export
    from gntcn_jax.formats.npz import read_keypoints, read_poses
    from gntcn_jax.live import stream
    from gntcn_jax.pipeline import lift, run
    from gntcn_jax.records import Keypoints, Poses
    from gntcn_jax.reporting import report

__all__ = [
    "Camera",
    "InputError",
    "Keypoints",
    "Poses",
    "export",
    "lift",
    "read_keypoints",
    "read_poses",
    "report",
    "run",
    "run_many",
    "stream",
]

_HOMES = {
    "Camera": "camera",
    "Keypoints": "records",
    "Poses": "records",
    "export": "formats.exports",
    "lift": "pipeline",
    "read_keypoints": "formats.npz",
    "read_poses": "formats.npz",
    "report": "reporting",
    "run": "pipeline",
    "run_many": "batch",
    "stream": "live",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `gntcn --help` and `gntcn export` do not wait for JAX."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
