"""The overlay's 3D panel: everyone on a level floor, seen from above and to the right of the camera."""

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage

from gntcn_jax import scene
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.records import Poses, blocks
from gntcn_jax.rendering import drawing, figure
from gntcn_jax.rendering.colours import track_colours
from gntcn_jax.scene.levelling import poses_by_shot

_AZIMUTH, _ELEVATION = np.radians([40.0, 25.0])
_RIGHT = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0])
_AHEAD = np.cross((0, 0, 1), _RIGHT) * np.cos(_ELEVATION) - (0, 0, np.sin(_ELEVATION))
VIEW = np.stack([_RIGHT, np.cross(_AHEAD, _RIGHT)])
"""World to the panel's right and down. The projection is parallel: equal heights look equal at any distance."""

_FLAT = np.array([1, 1, 0])
_FOLLOW_S = 2.0
_MARGIN = 1.2
_SMALLEST_SPAN_M = 2.8
_ROOM_FOR_CAMERA = 1.6
"""The view widens by up to this factor to take in the camera; a farther one is drawn at the panel's edge."""
_GRID, _SHADOW, _CAMERA = (58, 64, 76), (88, 95, 108), (205, 210, 220)


def camera_outline(poses: Poses) -> Float[np.ndarray, "8 2 3"]:
    """The edges of the camera's viewing pyramid, in its own frame, each ray of length 1."""
    corners = poses.camera.rays(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * poses.image_size)
    corners /= np.linalg.norm(corners, axis=-1, keepdims=True)
    return np.stack([np.tile(corners, (2, 1)), np.concatenate([0 * corners, np.roll(corners, 1, 0)])], 1)


def framing(poses: Poses, joints: Float[np.ndarray, "n points 3"]) -> Float[np.ndarray, "t 3"]:
    """Per frame, the centre and the side of a square in `VIEW` that holds everyone and their shadows, and glides."""
    count = len(poses.timestamps)
    reach = np.full((count, 4), -np.inf)  # right, down, left and up: all four grow outwards
    for rows in blocks(len(joints)):
        points = np.concatenate([joints[rows], joints[rows, PELVIS, None] * _FLAT], 1) @ VIEW.T
        np.maximum.at(reach, poses.frame[rows], np.concatenate([points.max(1), -points.min(1)], -1))
    cameras = scene.camera_to_world(poses)[:, :3, 3] @ VIEW.T
    cameras = np.concatenate([cameras, -cameras], -1)
    window = 2 * round(_FOLLOW_S / np.median(np.diff(poses.timestamps))) + 1 if count > 1 else 1
    for frames, people in poses_by_shot(poses):
        shot = reach[frames] if len(people) else cameras[frames] + _SMALLEST_SPAN_M
        filled = np.flatnonzero(np.isfinite(shot[:, 0]))
        shot = np.stack([np.interp(np.arange(len(shot)), filled, side) for side in shot[filled].T], -1)
        # A mean of maxima over the same window never falls below the frame's own reach.
        shot = ndimage.uniform_filter1d(ndimage.maximum_filter1d(shot, window, 0), window, 0)
        with_camera = np.maximum(shot, cameras[frames])
        reach[frames] = with_camera if np.median(_span(with_camera) / _span(shot)) < _ROOM_FOR_CAMERA else shot
    return np.column_stack([(reach[:, :2] - reach[:, 2:]) / 2, _MARGIN * _span(reach)])


def _span(reach: Float[np.ndarray, "t 4"]) -> Float[np.ndarray, "t"]:
    return np.maximum((reach[:, :2] + reach[:, 2:]).max(-1), _SMALLEST_SPAN_M)


class Stage:
    """Draws the frames of levelled poses on square panels."""

    def __init__(self, poses: Poses, side: int) -> None:
        self._poses, self._side, self._colours = poses, side, track_colours(poses)
        self._points, self._outline = scene.world_points(poses), camera_outline(poses)
        self._figure = figure.of(poses.skeleton)
        self._framing = framing(poses, self._points)
        self._backdrop = np.full((side, side, 3), drawing.DARK, np.uint8)

    def draw(self, frame: int, rows: Int[np.ndarray, "m"]) -> drawing.Image:
        """The panel of one frame, whose people are `rows`. Each is tagged with their distance from the camera."""
        image = self._backdrop.copy()
        self._draw_floor(image, frame)
        self._draw_camera(image, frame)
        joints = self._points[rows]
        shadows = self._pixels(joints * _FLAT, frame)
        drawing.lines(image, shadows[:, np.concatenate(self._figure)].reshape(-1, 2, 2), _SHADOW, 2)
        drawing.lines(image, np.stack([shadows[:, PELVIS], self._pixels(joints[:, PELVIS], frame)], 1), _SHADOW)
        for row in rows[np.argsort(-joints[:, PELVIS] @ _AHEAD)]:
            track, seen = self._poses.track_id[row], self._poses.confidence[row] > 0
            name = f"{track}: {np.linalg.norm(self._poses.joints[row, PELVIS]):.1f} m"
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
        drawing.label(image, f"grid {step:g} m", np.array([self._side, self._side]), _SHADOW)

    def _draw_camera(self, image: drawing.Image, frame: int) -> None:
        transform, span = scene.camera_to_world(self._poses)[frame], self._framing[frame, 2]
        position = transform[:3, 3]
        outline = self._pixels(0.07 * span * self._outline @ transform[:3, :3].T + position, frame)
        eye, foot = self._pixels(np.stack([position, position * _FLAT]), frame)
        overshoot = np.abs(eye / self._side - 0.5).max() / (0.5 / _MARGIN)
        if overshoot > 1.01:
            at_edge = (eye - self._side / 2) / overshoot + self._side / 2
            drawing.lines(image, outline - eye + at_edge, _CAMERA)
            drawing.label(image, "to the camera", at_edge + np.array([0, 34]), _CAMERA)
        else:
            drawing.lines(image, np.array([[eye, foot]]), _SHADOW)
            drawing.lines(image, outline, _CAMERA)
            drawing.label(image, "camera", eye + np.array([0, 34]), _CAMERA)
