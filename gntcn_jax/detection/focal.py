"""The focal length of a camera that pans or tilts.

Through a wide lens the edges of the picture move faster than its middle, and through a long one hardly. So the flow
of the background fits a pure rotation only at the true focal length.
"""

import dataclasses

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.camera import ASSUMED_FOV_DEG, Camera

_FOVS_DEG = np.geomspace(6, 115, 48)
_MIN_TRAVEL = 0.2
"""In image sizes: how far the background must have moved in all."""
_MAX_MISFIT = 0.02
"""Relative to the flow. Parallax, a zoom and a distorting lens leave more than this unexplained."""
_CLEARLY_WORSE, _MARGIN_STEPS = 1.1, 4
"""A quarter wider or narrower, the misfit must have grown by this factor."""
_RULED_OUT = 1.7
"""Long lenses all look alike. One still serves where the assumed lens fits this much worse."""


@dataclasses.dataclass(eq=False)
class Evidence:
    """Sums over pairs of frames, in image sizes."""

    misfit: Float[np.ndarray, "fovs"] = dataclasses.field(default_factory=lambda: np.zeros(len(_FOVS_DEG)))
    travel: float = 0.0

    def add(
        self, before: Float[np.ndarray, "n 2"], now: Float[np.ndarray, "n 2"], size: Float[np.ndarray, "2"]
    ) -> None:
        """The same points of the background in two pictures of `size`, in pixels."""
        focals = 0.5 / np.tan(np.radians(_FOVS_DEG) / 2)[:, None, None]
        source, target = (
            np.pad((points - size / 2) / size.max() / focals, ((0, 0), (0, 0), (0, 1)), constant_values=1)
            for points in (now, before)
        )
        turned = source @ geometry.best_rotation(source, target).mT
        misses = (turned[..., :2] / turned[..., 2:] - target[..., :2]) * focals
        self.misfit += np.linalg.norm(misses, axis=-1).mean(-1)
        self.travel += float(np.linalg.norm(now - before, axis=-1).mean() / size.max())

    def camera(self, image_size: tuple[int, int]) -> Camera | None:
        """The camera that fits, if one clearly does."""
        best = int(self.misfit.argmin())
        if not _MARGIN_STEPS <= best < len(_FOVS_DEG) - _MARGIN_STEPS or self.travel < _MIN_TRAVEL:
            return None
        least, beside = self.misfit[best], self.misfit[[best - _MARGIN_STEPS, best + _MARGIN_STEPS]].min()
        clear = least < _MAX_MISFIT * self.travel and beside > _CLEARLY_WORSE * least
        if not clear and np.interp(ASSUMED_FOV_DEG, _FOVS_DEG, self.misfit) < _RULED_OUT * least:
            return None
        curve, slope, _ = np.polyfit(_FOVS_DEG[best - 1 : best + 2], self.misfit[best - 1 : best + 2] ** 2, 2)
        return dataclasses.replace(Camera.from_fov(image_size, float(-slope / curve / 2)), source="estimated")
