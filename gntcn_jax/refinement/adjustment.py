"""Bundle adjustment of everyone in a `Poses`, shot by shot, in time and memory that are linear in its rows."""

import collections
import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import threadpoolctl
from jaxtyping import Bool, Float, Int

from gntcn_jax import geometry, progress, skeleton
from gntcn_jax.body import HUMAN, Body
from gntcn_jax.body import smpl as smpl_model
from gntcn_jax.body.fitting import Motion
from gntcn_jax.lifting import resample
from gntcn_jax.options import PathLike
from gntcn_jax.records import Keypoints, Poses, blocks
from gntcn_jax.refinement import camera_path, evidence, window
from gntcn_jax.refinement.energy import Weights
from gntcn_jax.refinement.window import Person
from gntcn_jax.scene import levelling
from gntcn_jax.skeleton import DEFAULT_HEIGHT_M, JOINTS

WINDOW_STEPS = 6_000
"""Of all people together. A shot with more is solved in overlapping windows."""
OVERLAP_S = 3.0
_SURVEYED_STRETCHES = 16
_LOG = logging.getLogger(__name__)


def refine(
    poses: Poses,
    keypoints: Keypoints,
    *,
    heights: Mapping[int, float] | None = None,
    smpl: PathLike | None = None,
    weights: Weights | None = None,
) -> Poses:
    """Fits one body per track, and one world per shot, to the networks' `poses` and the `keypoints` of the same video.

    The result has the same rows, and `camera_to_world`. A track's height is its entry in `heights`; the others' follow
    from the floor and from their proportions. With `smpl`, the path of a model file, that body is fitted, and
    `Poses.body` holds its parameters. If a solve fails, the poses are only levelled, with a warning.
    """
    body = HUMAN if smpl is None else smpl_model.read(Path(smpl))
    solver = _Solver(poses, keypoints, heights or {}, body, weights or Weights())
    del poses  # hours take gigabytes, so the solver lets go of them before it makes their successors
    return solver.solved(with_smpl=smpl is not None)


class _Solver:
    """Holds each row's motion and each person's build as windows find them."""

    def __init__(
        self, poses: Poses, keypoints: Keypoints, heights: Mapping[int, float], body: Body, weights: Weights
    ) -> None:
        self._poses, self._keypoints, self._body, self._weights = poses, keypoints, body, weights
        self._detections = evidence.own_detections(poses, keypoints)
        self._clock = np.append(0, np.cumsum(resample.counted_intervals(poses.timestamps)))
        statures = {track: _stature(poses.joints, poses.confidence, rows) for track, rows in poses.tracks()}
        if poses.hints is None:  # nothing but the poses' own size is known
            self._scales, heights = statures, statures | dict(heights)
        else:
            self._scales = {track: float(poses.hints.scale_m[rows[0]]) for track, rows in poses.tracks()}
        self._heights = {track: height for track, height in heights.items() if track in statures}
        self._people, self._seen_s = dict[int, Person](), dict[int, float]()
        self._settled = {
            track: Person(np.log(height / statures[track] * self._scales[track] / DEFAULT_HEIGHT_M))
            for track, height in self._heights.items()
        }
        sizes = ((3,), (3, 3), (len(body.coordinates),))
        self._motion = Motion._make(np.zeros((len(poses.frame), *size), np.float32) for size in sizes)

    def solved(self, *, with_smpl: bool) -> Poses:
        transforms = np.tile(np.eye(4), (len(self._clock), 1, 1))
        try:
            with threadpoolctl.threadpool_limits(1, "blas"):  # its threads only spin on matrices this small
                for frames, rows in levelling.poses_by_shot(self._poses):
                    transforms[frames] = self._solve_shot(frames, rows)
        except FloatingPointError as error:
            _LOG.warning("the poses are left unrefined: %s", error)
            return levelling.level(self._poses.replace(hints=None))
        return self._result(with_smpl=with_smpl).replace(camera_to_world=transforms)

    def _solve_shot(self, frames: slice, rows: Int[np.ndarray, "m"]) -> Float[np.ndarray, "frames 4 4"]:
        """The shot's `camera_to_world`. `rows` are in order of time."""
        poses, clock = self._poses, self._clock[frames]
        R_shot_camera = (
            np.tile(np.eye(3), (len(clock), 1, 1)) if poses.camera_rotation is None else poses.camera_rotation[frames]
        )
        if not len(rows):
            return levelling.empty_shot(R_shot_camera)
        turning = camera_path.Turning.of(clock, R_shot_camera) if poses.camera_moves(frames) else None
        times = self._clock[poses.frame[rows]]
        spans, still = list(_spans(times, clock)), None
        if len(spans) > 1:  # what lasts is found first, from all over the shot
            surveyed = self._solve(rows[_survey(times, len(spans))], None, turning)
            still = None if turning else dataclasses.replace(surveyed.path, free=False)

        rotation, place, done = np.zeros((len(clock), 3, 3)), np.zeros((len(clock), 3)), -np.inf
        for start, end in progress.bar(spans, "refining", unit="window"):
            path = self._solve(
                rows[slice(*np.searchsorted(times, [start, end]))], still, turning, blended_from=(start, done)
            ).path
            new = slice(*np.searchsorted(clock, [start, end]))
            share, overlap = _share(clock[new], start, done), clock[new] < done
            if overlap.any():  # each window has an origin of its own
                path = path.shifted(_seam((place[new] - path.place(clock[new]))[overlap].mean(0)))
            place[new] += share[:, None] * (path.place(clock[new]) - place[new])
            rotation[new] += share[:, None, None] * (path.R_world_shot(clock[new]) - rotation[new])
            done = end
        return levelling.from_the_origin(geometry.nearest_rotation(rotation) @ R_shot_camera, place)

    def _solve(
        self,
        rows: Int[np.ndarray, "m"],
        path: camera_path.Path | None,
        turning: camera_path.Turning | None,
        blended_from: tuple[float, float] = (-np.inf, -np.inf),
    ) -> window.Solution:
        poses = self._poses
        rows = rows[np.lexsort((poses.frame[rows], poses.track_id[rows]))]
        breaks = (np.diff(poses.frame[rows]) != 1) | (np.diff(poses.track_id[rows]) != 0)
        pieces = np.split(rows, np.flatnonzero(breaks) + 1)
        stretches = list(map(self._stretch, pieces))
        found = window.solve(stretches, self._settled, path, turning=turning, body=self._body, weights=self._weights)
        self._learn(found.people, stretches)
        for each, motion in zip(pieces, found.motions, strict=True):
            if not all(np.isfinite(field).all() for field in motion):
                raise FloatingPointError("the solve gave numbers that are not finite")
            share = _share(self._clock[poses.frame[each]], *blended_from)
            for kept, field in zip(self._motion, motion, strict=True):
                kept[each] += (share * (field - kept[each]).T).T
        return found

    def _learn(self, people: Mapping[int, Person], stretches: Sequence[evidence.Stretch]) -> None:
        """Each person has the build from the solve that saw most of them, and for good once that was seconds."""
        seen_s = collections.defaultdict[int, float](float)
        for each in stretches:
            seen_s[each.track] += len(each.clock) * each.grid.step_s
        for track, person in people.items():
            if seen_s[track] > self._seen_s.get(track, 0):
                self._people[track], self._seen_s[track] = person, seen_s[track]
            if seen_s[track] > OVERLAP_S:
                self._settled[track] = self._people[track]

    def _stretch(self, rows: Int[np.ndarray, "m"]) -> evidence.Stretch:
        scale_m, start_s = self._scales[self._poses.track_id[rows[0]]], self._clock[self._poses.frame[rows[0]]]
        return evidence.gather(self._poses, rows, self._keypoints, self._detections[rows], scale_m, start_s)

    def _result(self, *, with_smpl: bool) -> Poses:
        points = np.zeros((len(self._poses.frame), len(self._poses.skeleton), 3), np.float32)
        joints, landmarks = np.split(points, [len(JOINTS)], 1)
        poses = self._poses = self._poses.replace(
            joints=joints, landmarks=landmarks if landmarks.shape[1] else None, hints=None
        )
        body, parameters, growth = self._body, dict[str, np.ndarray](), np.empty((len(points), 1), np.float32)
        for track, rows in poses.tracks():
            log_size, shape = self._people[track]
            assert log_size is not None and shape is not None
            for block in blocks(len(rows)):
                position, rotation, pose = self._in_camera(rows[block])
                about_pelvis = body.points(shape, pose)[:, : points.shape[1]] @ rotation.mT
                points[rows[block]] = position[:, None] + DEFAULT_HEIGHT_M * about_pelvis
            size = float(np.exp(log_size))
            if track in self._heights:  # the solve has it to within a percent
                size = self._heights[track] / _stature(points, poses.confidence, rows)
            points[rows], growth[rows] = size * points[rows], size * DEFAULT_HEIGHT_M / self._scales[track]
            if with_smpl:
                motion = self._in_camera(rows)
                motion = motion._replace(position=size * motion.position)
                for name, values in smpl_model.parameters(body, motion, shape, size * DEFAULT_HEIGHT_M).items():
                    parameters.setdefault(name, np.empty((len(points), values.shape[-1]), np.float32))[rows] = values
        return poses.replace(
            joints=joints,
            landmarks=None if poses.landmarks is None else landmarks,
            uncertainty=None if poses.uncertainty is None else growth * poses.uncertainty,
            body=parameters,
            body_pose=None if with_smpl else self._motion.pose,
        )

    def _in_camera(self, rows: Int[np.ndarray, "m"]) -> Motion:
        (position, blended, pose), turned = (field[rows] for field in self._motion), self._poses.camera_rotation
        R_camera_shot = np.eye(3, dtype=np.float32) if turned is None else turned[self._poses.frame[rows]].mT
        rotation = geometry.axes(blended[..., geometry.UP], blended[..., geometry.LEFT]).mT
        return Motion(np.matvec(R_camera_shot, position), R_camera_shot @ rotation, pose)


def _stature(
    points: Float[np.ndarray, "n points 3"], confidence: Float[np.ndarray, "n 17"], rows: Int[np.ndarray, "m"]
) -> float:
    """The median over those of a track's `rows` in which it is seen."""
    seen = rows[confidence[rows].any(1)]
    return max(float(np.median(skeleton.stature(points[seen if len(seen) else rows]))), 0.01)


def _spans(times: Float[np.ndarray, "m"], clock: Float[np.ndarray, "frames"]) -> Iterator[tuple[float, float]]:
    """Windows that cover all time, for rows at these rising `times`."""
    steps = np.cumsum(np.interp(times, clock, resample.WORKING_FPS * np.gradient(clock)) if len(clock) > 1 else times)
    start, first = -np.inf, 0
    while True:
        last = np.searchsorted(steps, steps[first] + WINDOW_STEPS)
        if last >= len(times) or (end := max(times[last], times[first] + 3 * OVERLAP_S)) > times[-1]:
            yield start, np.inf
            return
        yield start, end
        start = end - OVERLAP_S
        first = np.searchsorted(times, start)


def _survey(times: Float[np.ndarray, "m"], windows: int) -> Bool[np.ndarray, "m"]:
    """One window's worth of rows, in stretches spread evenly over them."""
    return (np.searchsorted(times, times) / len(times) * _SURVEYED_STRETCHES % 1) < 1 / windows


def _share(clock: Float[np.ndarray, "t"], start: float, done: float) -> Float[np.ndarray, "t"]:
    """Each window is least sure at its ends. A raised cosine hides them, and leaves no kink in the velocity."""
    return (
        np.sin(np.pi / 2 * np.clip((clock - start) / (done - start), 0, 1)) ** 2
        if done > start
        else np.ones(len(clock))
    )


def _seam(offset: Float[np.ndarray, "3"]) -> Float[np.ndarray, "3"]:
    """Two windows whose floors nearly agree have found the same one; else the camera has gone up or down stairs."""
    return offset * (1, 1, abs(offset[2]) > levelling.STEP_M)
