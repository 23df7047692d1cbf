"""Detections in rough 3D: where each joint is seen, and how far away the body is, judged by its apparent size."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import geometry, skeleton
from gntcn_jax.body.limbs import SHOULDERS
from gntcn_jax.camera import Camera, look_at
from gntcn_jax.records import Keypoints, blocks

# The shoulders' width and their distance from the nose give a close-up its size. They are often foreshortened.
_SEGMENTS = np.vstack([skeleton.SIZE_SEGMENTS, SHOULDERS, *((skeleton.JOINTS["nose"], each) for each in SHOULDERS)])
_LENGTHS_M = skeleton.DEFAULT_HEIGHT_M * np.concatenate([skeleton.SIZE_FRACTIONS, [0.19, 0.15, 0.15]])
_SEGMENT_WEIGHTS = np.concatenate([np.repeat([0.5, 0.7, 1.0, 0.5, 0.15], 2), [0.1, 0.1, 0.1]])
_UNKNOWN_DISTANCE_M = 4.0
_LONGEST_DURATION_S = 1.0


class Sightings(NamedTuple):
    """One row per detection, in order of time. Directions are those of the shot's first camera."""

    frame: Int[np.ndarray, "n"]
    time: Float[np.ndarray, "n"]
    duration: Float[np.ndarray, "n"]
    """The seconds that the detection stands for."""
    directions: Float[np.ndarray, "n 17 3"]
    """Unit vectors from the camera to the joints."""
    confidence: Float[np.ndarray, "n 17"]
    distance: Float[np.ndarray, "n"]
    """Metres from the camera, if the person is of default height."""
    distance_weight: Float[np.ndarray, "n"]
    """The share of the body that `distance` rests on: above 0, and at most 1."""
    margin: Float[np.ndarray, "n"]
    """Metres from the middle of the seen joints to the nearest edge of the picture."""
    axes: Float[np.ndarray, "n 3 3"]
    """Rows: right and down in the picture, and along the line of sight."""
    appearance: Float[np.ndarray, "n 2 features"]
    """Of the trunk and of the legs."""

    def take(self, rows: Int[np.ndarray, "m"] | Bool[np.ndarray, "n"] | slice | tuple[slice, None]) -> Self:
        return type(self)(*(column[rows] for column in self))


def locate(
    keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "n"], durations: Float[np.ndarray, "t"]
) -> Sightings:
    """The sightings of `rows`, which must be in order of time and have a seen joint each."""
    empty = _locate(keypoints, camera, rows[:0], durations)
    whole = Sightings._make(np.empty((len(rows), *column.shape[1:]), column.dtype) for column in empty)
    for block in blocks(len(rows)):
        for column, values in zip(whole, _locate(keypoints, camera, rows[block], durations), strict=True):
            column[block] = values
    return whole


def _locate(
    keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "n"], durations: Float[np.ndarray, "t"]
) -> Sightings:
    frame, (pixels, confidence) = keypoints.frame[rows], keypoints.joints(rows)
    directions = geometry.unit(camera.rays(pixels, keypoints.zoom(rows))).astype(np.float32)
    axes = look_at(np.einsum("nj,njk->nk", confidence, directions))
    if keypoints.camera_rotation is not None:
        first_from_camera = keypoints.camera_rotation[frame].astype(np.float32)
        directions, axes = directions @ first_from_camera.mT, axes @ first_from_camera.mT
    distance, distance_weight = apparent_distance(directions, confidence)
    middle = np.vecmat(confidence, pixels) / confidence.sum(1, keepdims=True)
    return Sightings(
        frame,
        keypoints.timestamps[frame],
        durations[frame],
        directions,
        confidence,
        distance,
        distance_weight,
        np.minimum(middle, keypoints.image_size - middle).min(1)
        / (camera.fx * np.ravel(keypoints.zoom(rows)))
        * distance,
        axes,
        _parts(np.zeros((len(pixels), 0)) if keypoints.appearance is None else keypoints.appearance[rows]),
    )


def apparent_distance(
    directions: Float[np.ndarray, "n 17 3"], confidence: Float[np.ndarray, "n 17"]
) -> tuple[Float[np.ndarray, "n"], Float[np.ndarray, "n"]]:
    """The distance at which a default body looks this large, and the share of the body that was measured."""
    start, end = _SEGMENTS.T
    nearness = np.linalg.norm(directions[:, end] - directions[:, start], axis=-1) / _LENGTHS_M
    weights = np.minimum(confidence[:, start], confidence[:, end]) * _SEGMENT_WEIGHTS / _SEGMENT_WEIGHTS.sum()
    total = weights.sum(1) + 1e-6
    # Foreshortening only ever shrinks a segment, so the mean leans towards the long ones.
    mean_cube = ((weights * nearness**3).sum(1) + 1e-6 / _UNKNOWN_DISTANCE_M**3) / total
    return mean_cube ** (-1 / 3), total


def _parts(appearance: Float[np.ndarray, "n features"]) -> Float[np.ndarray, "n 2 half"]:
    rows, features = appearance.shape
    return np.pad(appearance, ((0, 0), (0, features % 2))).reshape(rows, 2, (features + 1) // 2)


def frame_durations(keypoints: Keypoints, rows: Int[np.ndarray, "n"]) -> Float[np.ndarray, "t"]:
    """The time from each frame to the nearest other. Another tool may have given `rows` for every few frames only."""
    frames = np.unique(keypoints.frame[rows])
    stride = np.median(np.diff(frames)) if len(frames) > 1 and keypoints.track_id is None else 1
    steps = np.diff(keypoints.timestamps, prepend=-np.inf, append=np.inf)
    return np.minimum(stride * np.minimum(steps[:-1], steps[1:]), _LONGEST_DURATION_S)
