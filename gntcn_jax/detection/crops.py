"""The square, upright cut-outs that BlazePose looks at."""

import dataclasses
from collections.abc import Iterable

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from gntcn_jax.detection.detector import Sighting
from gntcn_jax.formats.display import Image

SIDE = 256
_RADII = 2.25
"""A crop's side in body radii. MediaPipe takes 2.5; a tighter crop holds less of the neighbours."""
_MAX_GAIN = 2.5
NOBODY = np.zeros((SIDE, SIDE), np.float32)


@dataclasses.dataclass(frozen=True, eq=False)
class Crop:
    """A square around the hips, turned so that the head is at its top."""

    centre: Float[np.ndarray, "2"]
    up: Float[np.ndarray, "2"]
    """Towards the head; as long as the radius of the circle that holds the body."""
    mirrored: bool = False

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.up))

    @property
    def to_image(self) -> Float[np.ndarray, "3 3"]:
        x, y = self.up * _RADII / SIDE
        linear = np.array([[-y, -x], [x, -y]]) * (-1 if self.mirrored else 1, 1)
        return np.block([[linear, (self.centre - linear.sum(1) * SIDE / 2)[:, None]], [np.array([0, 0, 1])]])

    def changed(
        self, *, shift: Float[np.ndarray, "2"] | float = 0.0, zoom: float = 1.0, turn: float = 0.0, mirror: bool = False
    ) -> "Crop":
        """Moved by `shift` pixels, `zoom` times as large, and turned clockwise by `turn` radians."""
        cos, sin = np.cos(turn), np.sin(turn)
        return Crop(self.centre + shift, zoom * np.array([[cos, -sin], [sin, cos]]) @ self.up, self.mirrored != mirror)


@dataclasses.dataclass(frozen=True, eq=False)
class Silhouette:
    """A person's mask, and the crop that it covers."""

    mask: UInt8[np.ndarray, "256 256"]
    crop: Crop


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class CroppedSighting(Sighting):
    """With crops relative to the hips, so that they move with the keypoints."""

    hips: list[int]
    """Indices into the keypoints."""
    relative_crop: Crop
    relative_silhouette: Silhouette
    turn: float
    """Radians by which the body was turned since the frame before."""
    clarity: float
    """The mean heatmap peak of the joints in the image."""

    @property
    def crop(self) -> Crop:
        return self.relative_crop.changed(shift=self.keypoints[self.hips].mean(0))

    @property
    def silhouette(self) -> Silhouette:
        relative = self.relative_silhouette
        return Silhouette(relative.mask, relative.crop.changed(shift=self.keypoints[self.hips].mean(0)))


def cut_out(image: Image, crop: Crop) -> Float[np.ndarray, "256 256 3"]:
    """RGB from 0 to 1."""
    # warpAffine does not low-pass, so a large person is sampled finer than needed and then averaged.
    fine = int(np.clip(np.round(crop.radius * _RADII / SIDE), 1, 3))
    sampled = _warp(image, crop.to_image / (fine, fine, 1), fine * SIDE, cv2.BORDER_REPLICATE)
    return cv2.resize(sampled, (SIDE, SIDE), interpolation=cv2.INTER_AREA) * np.float32(1 / 255)


def stretched(pixels: Float[np.ndarray, "256 256 3"]) -> Float[np.ndarray, "256 256 3"]:
    """With the contrast of the middle, where the person is, spread over the whole range: against haze and gloom."""
    low, high = np.percentile(pixels[48:208:4, 88:168:4], (1, 90)).tolist()
    return np.clip((pixels - low) * min(0.8 / max(high - low, 1e-3), _MAX_GAIN), 0, 1)


def covered(
    crop: Crop, silhouettes: Iterable[Silhouette], *, beside: Float[np.ndarray, "256 256"] = NOBODY
) -> Float[np.ndarray, "256 256"]:
    """How surely each pixel of `crop` belongs to one of `silhouettes`, or to what is covered `beside` them."""
    masks = [
        _warp(each.mask, np.linalg.solve(each.crop.to_image, crop.to_image), SIDE, cv2.BORDER_CONSTANT)
        for each in silhouettes
        if np.linalg.norm(each.crop.centre - crop.centre) < crop.radius + each.crop.radius
    ]
    return np.maximum(np.max(masks, 0) / np.float32(255), beside) if masks else beside


def painted_over(
    pixels: Float[np.ndarray, "256 256 3"], others: Float[np.ndarray, "256 256"], own: Float[np.ndarray, "256 256"]
) -> Float[np.ndarray, "256 256 3"]:
    """With `others` in the colours of the background around them: BlazePose knows of one person per crop only."""
    if not others.any():
        return pixels
    others = cv2.dilate(others, np.ones((5, 5), np.uint8))
    background = ((1 - others) * (1 - own))[::8, ::8, None] + np.float32(1e-3)
    weighted = cv2.GaussianBlur(np.dstack([pixels[::8, ::8] * background, background]), (0, 0), 3)
    paint = cv2.resize(np.asarray(weighted[..., :3] / weighted[..., 3:], np.float32), (SIDE, SIDE))
    share = others * (1 - own)
    return np.asarray(cv2.blendLinear(paint, pixels, share, 1 - share), np.float32)


def _warp(source: np.ndarray, to_source: Float[np.ndarray, "3 3"], side: int, border: int) -> np.ndarray:
    matrix = to_source[:2].copy()
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from the first pixel's centre, we from its corner
    return cv2.warpAffine(
        source, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=border
    )
