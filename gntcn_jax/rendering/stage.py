"""The overlay's 3D panel: the people on a level floor, seen from above and to the right of the camera."""

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage

from gntcn_jax import clock, geometry, scene
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.records import Poses, blocks
from gntcn_jax.rendering import drawing, figure
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.scene import subjects
from gntcn_jax.scene.levelling import poses_by_shot

_AZIMUTH, _ELEVATION = np.radians([40.0, 25.0])
_RIGHT = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0])
_AHEAD = np.cross((0, 0, 1), _RIGHT) * np.cos(_ELEVATION) - (0, 0, np.sin(_ELEVATION))
VIEW = np.stack([_RIGHT, np.cross(_AHEAD, _RIGHT)])
"""World to the panel's right and down. The projection is parallel: equal heights look equal at any distance."""

_FLAT = np.array([1, 1, 0])
_FOLLOW_S = 0.5
_MARGIN = 1.15
_SMALLEST_SPAN_M = 2.2
_COMPANY_M = 5.0
"""The view holds the most prominent person, and whoever is this near to them. With more, all would be specks."""
BACKDROP, _GRID, _SHADOW, _CAMERA = (44, 50, 62), (78, 86, 102), (24, 28, 35), (205, 210, 220)


def camera_outline(poses: Poses) -> Float[np.ndarray, "8 2 3"]:
    """The edges of the camera's viewing pyramid, in its own frame, each ray of length 1."""
    corners = poses.camera.rays(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * poses.image_size)
    corners /= np.linalg.norm(corners, axis=-1, keepdims=True)
    return np.stack([np.tile(corners, (2, 1)), np.concatenate([0 * corners, np.roll(corners, 1, 0)])], 1)


def framing(poses: Poses, joints: Float[np.ndarray, "n points 3"]) -> Float[np.ndarray, "t 3"]:
    """Per frame, the centre and the side of a square in `VIEW` that holds those who matter, and glides."""
    count, by_presence = len(poses.timestamps), np.argsort(subjects.presence(poses), kind="stable")
    anchor, reach = (
        np.zeros((count, 3)),
        np.full((count, 4), -np.inf),
    )  # right, down, left and up: all four grow outwards
    anchor[poses.frame[by_presence]] = joints[by_presence, PELVIS]
    framed = np.flatnonzero(geometry.length(joints[:, PELVIS] - anchor[poses.frame]) < _COMPANY_M)
    for rows in (framed[block] for block in blocks(len(framed))):
        points = np.concatenate([joints[rows], joints[rows, PELVIS, None] * _FLAT], 1) @ VIEW.T
        np.maximum.at(reach, poses.frame[rows], np.concatenate([points.max(1), -points.min(1)], -1))
    window = 2 * round(_FOLLOW_S * clock.frame_rate(poses.timestamps)) + 1
    for frames, people in poses_by_shot(poses):
        shot = reach[frames] if len(people) else np.full_like(reach[frames], _SMALLEST_SPAN_M)
        filled = np.flatnonzero(np.isfinite(shot[:, 0]))
        shot = np.stack([np.interp(np.arange(len(shot)), filled, side) for side in shot[filled].T], -1)
        # A mean of maxima over the same window never falls below the frame's own reach.
        reach[frames] = ndimage.uniform_filter1d(ndimage.maximum_filter1d(shot, window, 0), window, 0)
    return np.column_stack([(reach[:, :2] - reach[:, 2:]) / 2, _MARGIN * _span(reach)])


def _span(reach: Float[np.ndarray, "t 4"]) -> Float[np.ndarray, "t"]:
    return np.maximum((reach[:, :2] + reach[:, 2:]).max(-1), _SMALLEST_SPAN_M)


class Stage:
    """Draws the frames of levelled poses on square panels."""

    def __init__(self, poses: Poses, side: int) -> None:
        self._poses, self._side, self._colours = poses, side, track_colours(poses)
        self._points = scene.world_points(poses)
        self._figure = figure.of(poses.skeleton)
        self._framing = framing(poses, self._points)
        self._backdrop = np.full((side, side, 3), BACKDROP, np.uint8)

    def draw(self, frame: int, rows: Int[np.ndarray, "m"]) -> drawing.Image:
        """The panel of one frame, whose people are `rows`. Each is tagged with their distance from the camera."""
        image = self._backdrop.copy()
        self._draw_floor(image, frame)
        joints = self._points[rows]
        shadows = self._pixels(joints * _FLAT, frame)
        drawing.lines(image, shadows[:, np.concatenate(self._figure)].reshape(-1, 2, 2), _SHADOW, 2)
        drawing.lines(image, np.stack([shadows[:, PELVIS], self._pixels(joints[:, PELVIS], frame)], 1), _SHADOW)
        for row in rows[np.argsort(-joints[:, PELVIS] @ _AHEAD)]:
            track, seen = self._poses.track_id[row], self._poses.confidence[row] > 0
            name = f"{track}: {np.linalg.norm(self._poses.joints[row, PELVIS]):.1f} m away"
            drawing.person(
                image, self._figure, self._pixels(self._points[row], frame), seen, self._colours[track], name
            )
        return image

    def _pixels(self, points: Float[np.ndarray, "*batch 3"], frame: int) -> Float[np.ndarray, "*batch 2"]:
        centre, span = self._framing[frame, :2], self._framing[frame, 2]
        return ((points @ VIEW.T - centre) / span + 0.5) * self._side

    def _draw_floor(self, image: drawing.Image, frame: int) -> None:
        centre, span = self._framing[frame, :2], self._framing[frame, 2]
        step = 5.0 ** max(0, np.ceil(np.log(span / 15) / np.log(5)))
        corners = (centre + span / 2 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])) @ np.linalg.inv(VIEW[:, :2]).T
        xs, ys = (np.arange(np.floor(axis.min()), np.ceil(axis.max()) + 1) * step for axis in corners.T / step)
        grid = [[(x, ys[0], 0), (x, ys[-1], 0)] for x in xs] + [[(xs[0], y, 0), (xs[-1], y, 0)] for y in ys]
        drawing.lines(image, self._pixels(np.array(grid), frame), _GRID)
        drawing.label(image, f"grid {step:g} m", np.array([self._side, self._side]), _CAMERA)
