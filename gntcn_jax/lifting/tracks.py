"""Lifting every track of a video: resample, normalise, run the networks, fuse, and go back to the video's frames."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import checks, progress, skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.lifting import networks, normalise, occlusion, resample
from gntcn_jax.models.network import Inputs
from gntcn_jax.models.weights import Weights
from gntcn_jax.records import Keypoints, Poses

MAX_SPARSE_TRACK_S, SPARSE_FPS = 12 * 3600, 3
"""The networks take 30 steps a second however few frames there are, so a small file could ask for any memory."""
_BATCH_STEPS = 16_384


class _Track(NamedTuple):
    """Ready for the networks, with what it takes to bring their result back."""

    inputs: Inputs
    R_virtual_world: Float[np.ndarray, "steps 3 3"]
    grid: resample.Grid
    R_world_camera: Float[np.ndarray, "t 3 3"] | None
    confidence: Float[np.ndarray, "t 17"]


def lift(
    keypoints: Keypoints,
    camera: Camera,
    weights: Weights,
    *,
    rows: Bool[np.ndarray, "n"] | None = None,
    heights: Mapping[int, float] | None = None,
    fusion: bool = False,
) -> Poses:
    """The 3D pose of each track in every frame from its first sighting to its last.

    Args:
        keypoints: With identities.
        camera: The camera that took them.
        weights: Of the networks.
        rows: Those of `keypoints` to use; by default all.
        heights: Statures in metres by track id. Other people get the size that the weights learnt.
        fusion: Whether the velocity-TCN carries people through occlusions (Eq. 8), or the joint-TCN alone.
    """
    weights = Weights(weights.config, jax.device_put(weights.params))
    layout = skeleton.layout_indices(keypoints.skeleton) >= 0
    used = keypoints.sighted() if rows is None else keypoints.sighted() & rows
    tracks = {track: each[used[each]] for track, each in keypoints.tracks() if used[each].any()}
    spans = [_span(keypoints, track, each) for track, each in tracks.items()]
    lengths = [len(span) for span in spans]
    checks.hidden_rows(sum(lengths), seen=int(used.sum()))

    count, start = sum(lengths), 0
    vectors = np.empty((count, skeleton.NUM_JOINTS, 3), np.float32), np.empty((count, 3), np.float32)
    confidence = np.empty((count, skeleton.NUM_JOINTS), np.float32)
    predicted = _predicted((_prepare(keypoints, camera, each) for each in tracks.values()), weights)
    counted = progress.bar(predicted, "lifting", total=len(tracks), unit="track")
    for (track, output), track_id in zip(counted, tracks, strict=True):
        joints, up = _restore(track, output, weights, layout if fusion else None)
        if heights and track_id in heights:  # scaling about the camera leaves the picture as it is
            joints *= heights[track_id] / np.median(skeleton.stature(joints[track.confidence.any(1)]))
        for column, values in zip((*vectors, confidence), (joints, up, track.confidence), strict=True):
            column[start : start + len(joints)] = values
        start += len(joints)

    return Poses(
        camera=camera,
        frame=np.concatenate([np.zeros(0, int), *(np.arange(span.start, span.stop) for span in spans)]),
        track_id=np.repeat(np.array(list(tracks), int), lengths),
        joints=vectors[0],
        up=vectors[1],
        confidence=confidence,
        **{name: getattr(keypoints, name) for name in ("image_size", "timestamps", "camera_rotation", "shot")},
    )


def _span(keypoints: Keypoints, track: int, rows: Int[np.ndarray, "m"]) -> range:
    first, last = keypoints.frame[rows[[0, -1]]]
    if keypoints.shot is not None and np.ptp(keypoints.shot[first : last + 1]):
        raise InputError(f"track {track} goes on across a scene cut; give its parts ids of their own")
    seconds = resample.counted_intervals(keypoints.timestamps[first : last + 1]).sum()
    if seconds > max(MAX_SPARSE_TRACK_S, (last - first) / SPARSE_FPS):
        limit = f"{MAX_SPARSE_TRACK_S // 3600} at under {SPARSE_FPS} frames a second"
        raise InputError(f"track {track} lasts {seconds / 3600:.1f} hours; the limit is {limit}")
    return range(first, last + 1)


def _prepare(keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "m"]) -> _Track:
    first, last = keypoints.frame[rows[[0, -1]]]

    def spread(values: Float[np.ndarray, "m *rest"]) -> Float[np.ndarray, "t *rest"]:
        result = np.zeros((last + 1 - first, *values.shape[1:]), values.dtype)
        result[keypoints.frame[rows] - first] = values
        return result

    pixels, scores = keypoints.joints(rows)
    bones = normalise.bone_confidence(scores) if keypoints.bone_confidence is None else keypoints.bone_confidence[rows]
    rays, confidence, bones = spread(camera.rays(pixels)), spread(scores), spread(bones)
    grid, R_world_camera, R_at_steps = resample.Grid(keypoints.timestamps[first : last + 1]), None, None
    if keypoints.camera_rotation is not None:  # the networks judge motion, so they must not see the camera's
        R_world_camera = keypoints.camera_rotation[first : last + 1]
        rays = rays @ R_world_camera.mT
        R_at_steps = R_world_camera[grid.sample(np.arange(len(rays))).round().astype(int)]
    seen = (*grid.observe(rays, confidence), grid.observe(bones[..., None], bones)[1])
    normalised = normalise.normalise(*seen, focal=camera.fx / max(keypoints.image_size), R_world_camera=R_at_steps)
    return _Track(*normalised, grid, R_world_camera, confidence)


def _predicted(tracks: Iterable[_Track], weights: Weights) -> Iterator[tuple[_Track, Float[np.ndarray, "steps 18 3"]]]:
    """Holds only as many tracks at a time as fill a few chunks."""
    waiting = iter(tracks)
    while True:
        batch, steps = [], 0
        while steps < _BATCH_STEPS and (track := next(waiting, None)):
            batch.append(track)
            steps += len(track.inputs.segment)
        if not batch:
            return
        yield from zip(batch, networks.predict(weights, [each.inputs for each in batch]), strict=True)


def _restore(
    track: _Track,
    output: Float[np.ndarray, "steps 18 3"],
    weights: Weights,
    fused_layout: Bool[np.ndarray, "17"] | None,
) -> tuple[Float[np.ndarray, "t 17 3"], Float[np.ndarray, "t 3"]]:
    """The joints and the up direction, in each frame's camera."""
    vectors = output @ track.R_virtual_world
    if fused_layout is not None:
        direct = occlusion.direct_weights(occlusion.occluded_poses(track.inputs.confidence, fused_layout))
        vectors[:, :-1] = occlusion.fuse(vectors[:, :-1], direct, functools.partial(networks.next_velocity, weights))
    vectors = track.grid.restore(vectors)
    if track.R_world_camera is not None:
        vectors = vectors @ track.R_world_camera
    return vectors[:, :-1], vectors[:, -1]
