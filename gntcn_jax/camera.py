"""The pinhole camera (Eq. 4-5), with OpenCV's lens distortion. Axes: x right, y down, z forward."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from gntcn_jax.errors import InputError

ASSUMED_FOV_DEG = 60.0
"""Across the longer side of the image: between a phone's main camera and a camcorder."""
SOURCES = ("given", "estimated", "assumed")
_UNDISTORT_STEPS = 40
Picture = tuple[int, int, int, int]
"""Left, top, right and bottom of the part of an image that lies between black bars."""


def extent(image_size: Sequence[int], picture: Picture | None) -> tuple[tuple[int, int], tuple[float, float]]:
    """The size and the centre of the picture, which without bars is the whole image."""
    left, top, right, bottom = picture or (0, 0, *image_size)
    return (right - left, bottom - top), ((left + right) / 2, (top + bottom) / 2)


@dataclasses.dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels of the image as displayed."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    """OpenCV's k1, k2, p1, p2[, k3[, k4, k5, k6]]; empty for an ideal lens."""
    source: str = "given"
    """Where the focal length came from: one of `SOURCES`."""

    def __post_init__(self) -> None:
        if not np.isfinite(self.intrinsics).all() or min(self.fx, self.fy) <= 0:
            raise InputError(f"intrinsics need positive fx, fy and finite cx, cy, not {self.intrinsics.tolist()}")
        if len(self.distortion) not in (0, 4, 5, 8) or not np.isfinite(self.distortion).all():
            raise InputError("distortion needs 4, 5 or 8 finite numbers: k1,k2,p1,p2[,k3[,k4,k5,k6]]")
        if self.source not in SOURCES:
            raise InputError(f"the source of the intrinsics is {self.source!r}, not one of {', '.join(SOURCES)}")

    @classmethod
    def from_fov(
        cls, image_size: Sequence[int], fov_deg: float | None = None, picture: Picture | None = None
    ) -> "Camera":
        """A centred camera that sees `fov_deg`, or else `ASSUMED_FOV_DEG`, across the picture's longer side."""
        if fov_deg is not None and not 0 < fov_deg < 180:
            raise InputError(f"fov_deg must lie between 0 and 180, not {fov_deg}")
        size, centre = extent(image_size, picture)
        focal = max(size) / 2 / math.tan(math.radians(max(fov_deg or ASSUMED_FOV_DEG, 1e-9)) / 2)
        return cls(focal, focal, *centre, source="assumed" if fov_deg is None else "given")

    @classmethod
    def from_35mm(cls, image_size: Sequence[int], focal_mm: float, picture: Picture | None = None) -> "Camera":
        """A centred camera that sees across its diagonal what a lens of `focal_mm` sees on 36 by 24 mm film."""
        size, centre = extent(image_size, picture)
        focal = focal_mm * math.hypot(*size) / math.hypot(36, 24)
        return cls(focal, focal, *centre, source="estimated")

    def fov_deg(self, image_size: Sequence[int], picture: Picture | None = None) -> float:
        return math.degrees(2 * math.atan(max(extent(image_size, picture)[0]) / 2 / self.fx))

    def moved(self, right: float, down: float) -> "Camera":
        """For an image in which everything lies so many pixels further."""
        return dataclasses.replace(self, cx=self.cx + right, cy=self.cy + down)

    @property
    def intrinsics(self) -> Float[np.ndarray, "4"]:
        return np.array([self.fx, self.fy, self.cx, self.cy], float)

    def project(self, points: Float[np.ndarray, "*batch 3"], zoom: ArrayLike = 1.0) -> Float[np.ndarray, "*batch 2"]:
        """The pixels at which points in front of the camera appear (Eq. 4). `zoom` multiplies the focal length."""
        plane = points[..., :2] / points[..., 2:] * zoom
        if self.distortion:
            gain, shift = self._lens(plane)
            plane = plane * gain + shift
        return plane * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self, pixels: Float[np.ndarray, "*batch 2"], zoom: ArrayLike = 1.0) -> Float[np.ndarray, "*batch 3"]:
        """The points at depth 1 that appear at `pixels`. Times a depth Z, they are Eq. 5."""
        plane = seen = (np.asarray(pixels, float) - (self.cx, self.cy)) / (self.fx, self.fy)
        for _ in range(_UNDISTORT_STEPS if self.distortion else 0):
            gain, shift = self._lens(plane)
            # Far outside the calibrated field the polynomial folds back; the bounds keep such points finite.
            plane = np.clip((seen - shift) / np.maximum(gain, 0.1), -20, 20)
        return np.concatenate([plane / zoom, np.ones_like(plane[..., :1])], -1)

    def _lens(
        self, plane: Float[np.ndarray, "*batch 2"]
    ) -> tuple[Float[np.ndarray, "*batch 1"], Float[np.ndarray, "*batch 2"]]:
        """The radial gain and the tangential shift at undistorted points."""
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0, 0)[:8]
        x, y = plane[..., :1], plane[..., 1:]
        r2 = x**2 + y**2
        gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        shift = [2 * p1 * x * y + p2 * (r2 + 2 * x**2), p1 * (r2 + 2 * y**2) + 2 * p2 * x * y]
        return gain, np.concatenate(shift, -1)


def look_at(direction: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3 3"]:
    """The smallest rotation that takes a forward `direction` to the z axis: `geometry.swing`, in closed form."""
    x, y, z = np.moveaxis(direction / np.linalg.norm(direction, axis=-1, keepdims=True), -1, 0)
    k = 1 / (1 + z)
    rows = [1 - k * x * x, -k * x * y, -x, -k * x * y, 1 - k * y * y, -y, x, y, z]
    return np.stack(rows, -1).reshape(*x.shape, 3, 3)
