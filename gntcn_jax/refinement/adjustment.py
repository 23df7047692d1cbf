"""Whole-video bundle adjustment of everyone in a `Poses`."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gntcn_jax import progress, skeleton, threads
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.refinement import evidence, solver, windows
from gntcn_jax.refinement.body import Body, Motion, Skeleton
from gntcn_jax.refinement.energy import Weights
from gntcn_jax.refinement.smpl import Smpl

_LOG = logging.getLogger(__name__)


def refine(
    poses: Poses,
    keypoints: Keypoints,
    *,
    heights: Mapping[int, float] | None = None,
    smpl: Path | None = None,
    weights: Weights | None = None,
) -> Poses:
    """Fits one body per track to the networks' `poses` and to the `keypoints` of the same video.

    The result has the same rows. Each track's median `skeleton.stature` is its entry in `heights`, or else stays as
    it was. With `smpl`, the path of a model file, that body is fitted, and `Poses.body` holds its parameters.
    A track whose solve fails is returned as it came, with a warning.
    """
    body: Body = Skeleton() if smpl is None else Smpl.read(Path(smpl))
    joints, confidence = poses.joints.copy(), poses.confidence.copy()
    parameters: dict[str, np.ndarray] = {}

    def fit(track: evidence.Track) -> tuple[evidence.Track, Motion | None]:
        try:
            return track, windows.fit(body, track, weights or Weights())
        except (solver.SolveError, np.linalg.LinAlgError) as error:
            _LOG.warning("track %d is left unrefined: %s", poses.track_id[track.rows[0]], error)
            return track, None

    fits = threads.mapped(fit, evidence.gather(poses, keypoints), workers=threads.count(), lead=threads.count())
    for track, motion in progress.bar(fits, "refining", total=len(np.unique(poses.track_id)), unit="track"):
        if motion is None:
            continue
        track_id = int(poses.track_id[track.rows[0]])
        fitted = body.joints(motion).T @ track.still_from_camera
        height = (heights or {}).get(track_id, np.median(skeleton.stature(poses.joints[track.rows])))
        scale = float(height / np.median(skeleton.stature(fitted)))  # about the camera, so no pixel moves
        joints[track.rows] = scale * fitted
        confidence[track.rows[track.intruded]] = 0
        for name, values in body.parameters(motion, track.still_from_camera.mT, scale).items():
            parameters.setdefault(name, np.zeros((len(joints), values.shape[1])))[track.rows] = values
    return poses.replace(joints=joints, confidence=confidence, body=parameters)
