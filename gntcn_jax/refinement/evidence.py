"""What is known of each person, at even steps of about 30 a second, in a virtual camera that looks at them."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import geometry, skeleton
from gntcn_jax.body import anatomy
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.camera import look_at
from gntcn_jax.lifting import resample
from gntcn_jax.records import Hints, Keypoints, Poses, followed
from gntcn_jax.refinement import sizes
from gntcn_jax.skeleton import DEFAULT_HEIGHT_M, JOINTS, WHOLE_BODY

UNKNOWN = 1e3
"""The expected error of what nothing is known of."""
_NEAREST_M = 0.1
_SEEN_ERRORS_M, _INFERRED_ERROR_M = np.array([0.05, 0.025, 0.02]), 0.08
"""In place of `Hints.errors`, for poses that come without."""
_FLATTENING = 0.1
"""The networks' depths are means over what might be, and so too flat: limbs would be short, and people too far."""
_DISPUTED = np.isin(WHOLE_BODY.names, ("spine", "thorax", "nose", "head"))
"""Detectors differ by centimetres on where these four are."""


class Evidence(NamedTuple):
    """Lengths are metres at the default height. What a source does not give has the error `UNKNOWN`."""

    step_s: Float[Any, "t"]
    linked: Bool[Any, "t"]
    """Whether the row is the step after the row before."""
    network: Float[Any, "t points 3"]
    errors: Float[Any, "t points 3"]
    """As `Hints.errors`."""
    keypoints: Float[Any, "t points 2"]
    """At depth 1."""
    up: Float[Any, "t 3"]
    """Shorter when less sure."""
    contact: Float[Any, "t 4"]
    velocity: Float[Any, "t 6 3"]
    """As `Hints.velocity`, along the virtual camera's axes."""
    velocity_error: Float[Any, "t"]
    usual_log_size: Float[Any, "t"]
    """0, or a child's by their falls."""


class Stretch(NamedTuple):
    """Frames in a row of one person."""

    track: int
    grid: resample.Grid
    clock: Float[np.ndarray, "t"]
    """The time of each step."""
    R_virtual_shot: Float[np.ndarray, "t 3 3"]
    """The shot's axes are those of its first frame's camera."""
    evidence: Evidence
    points: int
    """How many of `skeleton.WHOLE_BODY` the networks gave."""


def own_detections(poses: Poses, keypoints: Keypoints) -> Int[np.ndarray, "n"]:
    """For each row of `poses`, the row of `keypoints` of the same track and frame, or -1."""
    own, detected = np.full(len(poses.frame), -1), dict(keypoints.tracks())
    for track, rows in poses.tracks():
        if (theirs := detected.get(track)) is not None:
            _, here, there = np.intersect1d(poses.frame[rows], keypoints.frame[theirs], return_indices=True)
            own[rows[here]] = theirs[there]
    return own


def gather(
    poses: Poses,
    rows: Int[np.ndarray, "frames"],
    keypoints: Keypoints,
    detections: Int[np.ndarray, "frames"],
    scale_m: float,
    start_s: float,
) -> Stretch:
    """`detections` are rows of `keypoints`, or -1. `scale_m` is the height that `poses` show the person at."""
    grid, count = resample.Grid(poses.timestamps[poses.frame[rows]]), len(poses.skeleton)
    R_shot_camera = np.eye(3)[None] if poses.camera_rotation is None else poses.camera_rotation[poses.frame[rows]]
    pixels, confidence = np.zeros((len(rows), len(WHOLE_BODY), 2)), np.zeros((len(rows), len(WHOLE_BODY)))
    pixels[detections >= 0], confidence[detections >= 0] = keypoints.points(WHOLE_BODY, detections[detections >= 0])
    rays, confidence = grid.observe(
        geometry.unit(poses.camera.rays(pixels, poses.zoom(rows))) @ R_shot_camera.mT, confidence
    )

    def in_shot(vectors: np.ndarray) -> np.ndarray:
        return grid.sample(vectors.astype(np.float32) @ R_shot_camera.mT)

    def whole(values: np.ndarray, absent: float) -> np.ndarray:
        return np.pad(values, [(0, 0), (0, len(WHOLE_BODY) - count), (0, 0)][: values.ndim], constant_values=absent)

    factor = DEFAULT_HEIGHT_M / scale_m
    network = factor * in_shot(poses.points(rows))
    nearest = R_shot_camera[grid.sample(np.arange(len(rows))).round().astype(int) % len(R_shot_camera)]
    sight = np.vecmat(network[:, PELVIS], nearest)
    sight[:, 2] = np.maximum(sight[:, 2], _NEAREST_M)
    R_virtual_shot = look_at(sight) @ nearest.mT
    rays = rays @ R_virtual_shot.mT

    hints = poses.hints or Hints(None, None)  # type: ignore[arg-type]
    errors = (
        _usual_errors(confidence[:, :count])
        if hints.errors is None
        else factor * grid.sample(hints.errors[rows].astype(np.float32))
    )
    errors = whole(errors, UNKNOWN)
    errors[..., 2] = np.where(confidence > 0, errors[..., 2], UNKNOWN)
    velocity, velocity_error = np.zeros_like(followed(network)), np.full(len(rays), UNKNOWN)
    if hints.velocity is not None and hints.velocity_error is not None:
        velocity = factor * in_shot(hints.velocity[rows]) @ R_virtual_shot.mT
        velocity_error = factor * grid.sample(hints.velocity_error[rows].astype(np.float32))
    up = in_shot(np.zeros((len(rows), 1, 3)) if poses.up is None else poses.up[rows, None])
    contact, log_size = np.zeros((len(rays), len(skeleton.CONTACTS))), 0.0
    if poses.contact is not None and poses.hints is not None and count > len(JOINTS):
        contact = grid.sample(poses.contact[rows])
        rise = anatomy.centre_of_mass(network) @ geometry.unit(up.sum((0, 1)))
        log_size = sizes.from_falls(rise, contact, grid.step_s)
    network = whole(network, 0) @ R_virtual_shot.mT
    evidence = Evidence(
        step_s=np.full(len(rays), grid.step_s),
        linked=np.arange(len(rays)) > 0,
        network=network if poses.hints is None else _deepened(network),
        errors=errors,
        keypoints=rays[..., :2] / np.maximum(rays[..., 2:], 0.1),
        up=(up @ R_virtual_shot.mT)[:, 0],
        contact=contact,
        velocity=velocity,
        velocity_error=velocity_error,
        usual_log_size=np.full(len(rays), log_size),
    )
    evidence = Evidence._make(field if field.dtype == bool else field.astype(np.float32) for field in evidence)
    return Stretch(
        int(poses.track_id[rows[0]]),
        grid,
        start_s + grid.step_s * np.arange(len(rays)),
        R_virtual_shot.astype(np.float32),
        evidence,
        count,
    )


def _deepened(points: Float[np.ndarray, "t points 3"]) -> Float[np.ndarray, "t points 3"]:
    """Along their rays. Landmarks go with their joints."""
    index, depth = np.arange(len(WHOLE_BODY)), np.maximum(points[..., 2:], _NEAREST_M)
    behind = depth[:, np.where(index < len(JOINTS), index, WHOLE_BODY.parents)] - depth[:, [PELVIS]]
    return points * np.maximum(1 + _FLATTENING * behind / depth, 0.5)


def _usual_errors(confidence: Float[np.ndarray, "t points"]) -> Float[np.ndarray, "t points 3"]:
    errors = np.where(confidence[..., None] >= 0.5, _SEEN_ERRORS_M, _INFERRED_ERROR_M)
    errors[..., 2] = _SEEN_ERRORS_M[2] * np.where(_DISPUTED[: errors.shape[1]], 4, 1) / np.clip(confidence, 0.02, 0.8)
    return errors
