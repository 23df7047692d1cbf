"""The camera's rotation and zoom, from corners of the background followed by optical flow.

Each frame is compared with an anchor frame rather than with the one before, so errors add up only when the anchor
changes, and a still camera does not drift.
"""

import dataclasses

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from gntcn_jax import geometry
from gntcn_jax.camera import Camera
from gntcn_jax.detection import boxes, focal

Grey = UInt8[np.ndarray, "height width"]

_CORNERS, _MIN_CORNERS = 200, 12
_STILL_PX, _INLIER_PX, _ROUND_TRIP_PX = 0.35, 1.5, 0.7
_STILL_SHARE, _PLAINLY_STILL_SHARE, _GLANCED_CORNERS = 0.4, 0.7, 32
_FAINTEST = 1e-4
"""Of the strongest corner, which may be a burnt-in logo over a lawn."""
_KEPT_SHARE = 0.6
_MAX_SHIFT_PX = 20.0
_EXPLAINED_SHARE, _PARALLAX_SHARE = 0.85, 0.25
"""At most corners a zoom explains all but a small share of the growth. In travel, near things grow faster."""


@dataclasses.dataclass(frozen=True)
class Anchor:
    grey: Grey
    corners: Float[np.ndarray, "n 2"]
    rotation: Float[np.ndarray, "3 3"]
    zoom: float


class Background:
    """Follows the camera through one shot. Distances are pixels of the small grey images that it is given."""

    def __init__(self, camera: Camera, image_size: tuple[int, int]) -> None:
        self._camera, self._image_size = camera, np.array(image_size)
        self._anchor: Anchor | None = None
        self.lens = focal.Evidence()
        self.turned, self.zoom = np.eye(3), 1.0
        """`zoom` is the last frame's focal length over the first's."""
        self._shift = self._velocity = np.zeros(2, np.float32)

    def rotation(self, grey: Grey, people: Float[np.ndarray, "n 4"]) -> Float[np.ndarray, "3 3"]:
        """From this frame's camera to the shot's first. Where too little background shows, the camera is held still."""
        scale = self._image_size / grey.shape[::-1]
        free = boxes.outside(people / np.tile(scale, 2), grey.shape)
        if self._anchor is None or not self._follow(self._anchor, grey, free, scale):
            spacing = max(grey.shape) / 30
            corners = cv2.goodFeaturesToTrack(
                grey, _CORNERS, _FAINTEST, spacing, mask=free.astype(np.uint8), blockSize=5
            )
            self._anchor = Anchor(grey, np.reshape(() if corners is None else corners, (-1, 2)), self.turned, self.zoom)
            self._shift = np.zeros(2, np.float32)
        return self.turned

    def has_stayed(self, grey: Grey) -> bool:
        """Whether a camera that has been still so far is plainly still now."""
        anchor = self._anchor
        if anchor is None or len(anchor.corners) < _MIN_CORNERS or self._shift.any() or self._velocity.any():
            return False
        if still := _is_plainly_still(anchor, grey):
            self.turned, self.zoom = anchor.rotation, anchor.zoom
        return still

    def _follow(self, anchor: Anchor, grey: Grey, free: np.ndarray, scale: Float[np.ndarray, "2"]) -> bool:
        """Updates the rotation, and says whether the anchor will serve for the next frame too."""
        if len(anchor.corners) < _MIN_CORNERS:
            return False
        if self.has_stayed(grey):
            return True
        before, now = _matches(anchor, grey, free, self._shift + self._velocity)
        if len(now) < _MIN_CORNERS and self._velocity.any():
            before, now = _matches(anchor, grey, free, self._shift)
        self._velocity = np.zeros(2, np.float32)
        if len(now) < _MIN_CORNERS:
            return False

        agree = np.linalg.norm(now - before, axis=-1) < _STILL_PX
        if agree.mean() > _STILL_SHARE:
            self.turned, self.zoom, self._shift = anchor.rotation, anchor.zoom, np.zeros(2, np.float32)
            return bool(agree.sum() > _KEPT_SHARE * len(anchor.corners))

        # A homography picks the background, since it fits a turning camera whatever its true focal length.
        source, target = (self._camera.rays((points + 0.5) * scale, anchor.zoom) for points in (now, before))
        fx = anchor.zoom * self._camera.fx / scale[0]
        _, inliers = cv2.findHomography(source[:, :2] * fx, target[:, :2] * fx, cv2.RANSAC, _INLIER_PX)
        if inliers is None or (agree := inliers[:, 0] > 0).sum() < _MIN_CORNERS:
            return False
        turn, growth = _turn_and_zoom(source, target, agree, still_rad=_STILL_PX / fx)
        self.turned, self.zoom = anchor.rotation @ turn, anchor.zoom * growth
        flow = (now - before)[agree]
        self._velocity, self._shift = np.median(flow, 0) - self._shift, np.median(flow, 0)
        far = np.abs(flow).max() >= _MAX_SHIFT_PX
        if far and self.zoom == 1:
            self.lens.add(before[agree] + 0.5, now[agree] + 0.5, np.array(grey.shape[::-1]))
        return bool(agree.sum() > _KEPT_SHARE * len(anchor.corners) and not far)


def _turn_and_zoom(
    source: Float[np.ndarray, "n 3"],
    target: Float[np.ndarray, "n 3"],
    agree: Bool[np.ndarray, "n"],
    *,
    still_rad: float,
) -> tuple[Float[np.ndarray, "3 3"], float]:
    """What takes rays at depth 1 to the anchor's. The angles between rays change with the lens, not with a turn.

    It is fitted to those that `agree`, which may be one far wall, and must then explain most of the rest too.
    """

    def spread(rays: Float[np.ndarray, "n 3"]) -> float:
        return float(geometry.length(rays[agree] - rays[agree].mean(0)).mean())

    target, growth = geometry.unit(target), 1.0
    for _ in range(4):
        growth *= spread(geometry.unit(source * (1, 1, growth))) / spread(target)
    zoomed = geometry.unit(source * (1, 1, growth))
    turn = geometry.best_rotation(zoomed[agree], target[agree])
    if np.quantile(geometry.length(zoomed @ turn.T - target), _EXPLAINED_SHARE) >= _PARALLAX_SHARE * abs(
        np.log(growth)
    ) * spread(target):
        return geometry.best_rotation(source[agree], target[agree]), 1.0
    return np.eye(3) if np.median(geometry.length(zoomed - target)) < still_rad else turn, growth


def _is_plainly_still(anchor: Anchor, grey: Grey) -> bool:
    """A glance at a few of the corners, which on a tripod saves nine tenths of the work."""
    corners = anchor.corners[:: max(len(anchor.corners) // _GLANCED_CORNERS, 1)].copy()
    moved, found = _flow(anchor.grey, grey, corners, np.zeros(2, np.float32), levels=1)
    return bool((found & (np.linalg.norm(moved - corners, axis=-1) < _STILL_PX)).mean() > _PLAINLY_STILL_SHARE)


def _matches(
    anchor: Anchor, grey: Grey, free: np.ndarray, shift: Float[np.ndarray, "2"]
) -> tuple[Float[np.ndarray, "m 2"], Float[np.ndarray, "m 2"]]:
    """The anchor's corners that flow to the background of `grey` and back again, and where they are there."""
    now, found = _flow(anchor.grey, grey, anchor.corners, shift)
    back, returned = _flow(grey, anchor.grey, now, -shift)
    good = found & returned & (np.linalg.norm(back - anchor.corners, axis=-1) < _ROUND_TRIP_PX)
    good &= ((now >= 0) & (now < grey.shape[::-1])).all(-1)
    x, y = now[good].astype(int).T
    good[good] = free[y, x]
    return anchor.corners[good], now[good]


def _flow(
    source: Grey, target: Grey, points: Float[np.ndarray, "n 2"], shift: Float[np.ndarray, "2"], *, levels: int = 4
) -> tuple[Float[np.ndarray, "n 2"], np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        source, target, points, points + shift, winSize=(15, 15), maxLevel=levels, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return moved, found[:, 0] > 0
