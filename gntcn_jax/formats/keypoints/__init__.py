"""Reading 2D keypoints, ours or another tool's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gntcn_jax.formats import npz
from gntcn_jax.records import Keypoints

__all__ = ["read"]


def read(
    path: Path | str,
    *,
    skeleton: str | None = None,
    image_size: Sequence[int] | None = None,
    fps: float | None = None,
    timestamps: np.ndarray | None = None,
) -> Keypoints:
    """The keypoints in a file."""
    return npz.read_keypoints(Path(path))
