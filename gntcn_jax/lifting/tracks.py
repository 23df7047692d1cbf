"""Lifting every track of a video: resample, normalise, run the networks, fuse, and go back to the video's frames."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import checks, geometry, progress, skeleton
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.lifting import networks, normalise, occlusion, resample
from gntcn_jax.lifting.networks import Estimate
from gntcn_jax.models.network import Inputs
from gntcn_jax.models.weights import Weights
from gntcn_jax.records import Hints, Keypoints, Poses, followed
from gntcn_jax.skeleton import JOINTS, Skeleton

MAX_SPARSE_TRACK_S, SPARSE_FPS = 12 * 3600, 3
"""The networks take 30 steps a second however few frames there are, so a small file could ask for any memory."""
_BATCH_STEPS = 16_384
_HELD_OUT = 1.06  # the errors on held-out motion capture, over those that the networks expect
_SIZE_ERROR = 0.8 * skeleton.HEIGHT_SPREAD_M / skeleton.DEFAULT_HEIGHT_M  # the mean miss of an assumed height


class _Track(NamedTuple):
    """Ready for the networks, with what it takes to bring their result back."""

    inputs: Inputs
    R_virtual_world: Float[np.ndarray, "steps 3 3"]
    grid: resample.Grid
    R_world_camera: Float[np.ndarray, "t 3 3"] | None
    confidence: Float[np.ndarray, "t points"]


def lift(
    keypoints: Keypoints,
    camera: Camera,
    weights: Weights,
    *,
    heights: Mapping[int, float] | None = None,
    fusion: bool | None = None,
    chunk_sizes: Sequence[int] = networks.CHUNK_SIZES,
) -> Poses:
    """The 3D pose of each track in every frame from its first sighting to its last.

    Args:
        keypoints: With identities.
        camera: The camera that took them.
        weights: Of the networks.
        heights: Statures in metres by track id. Other people get the size that the weights learnt.
        fusion: Whether the velocity-TCN carries people through occlusions (Eq. 8), or the joint-TCN alone.
            By default it does if it gives velocities in the world, and not if it only extrapolates.
        chunk_sizes: The steps that the networks take at once: the smallest for little work, the largest for much.
    """
    weights = Weights(weights.config, jax.device_put(weights.params))
    layout = weights.config.body.in_layout(keypoints.skeleton)
    fusion = weights.config.world if fusion is None else fusion
    used = keypoints.sighted()
    tracks = {track: each[used[each]] for track, each in keypoints.tracks() if used[each].any()}
    spans = [_span(keypoints, track, each) for track, each in tracks.items()]
    lengths = [len(span) for span in spans]
    checks.hidden_rows(sum(lengths), seen=int(used.sum()))

    columns: dict[str, np.ndarray] = {"joints": np.zeros((0, len(JOINTS), 3)), "confidence": np.zeros((0, len(JOINTS)))}
    prepared = (_prepare(keypoints, camera, each, weights.config.body) for each in tracks.values())
    counted = progress.bar(_predicted(prepared, weights, chunk_sizes), "lifting", total=len(tracks), unit="track")
    for (track, estimate), track_id, end in zip(counted, tracks, np.cumsum(lengths), strict=True):
        estimate = _in_world(track, estimate)
        estimate = _fused(track, estimate, weights, layout) if fusion else estimate
        for name, values in _columns(track, estimate, (heights or {}).get(track_id), fusion=fusion).items():
            if not len(columns.get(name, ())):
                columns[name] = np.empty(
                    (sum(lengths), *values.shape[1:]), np.float16 if name in Hints._fields else np.float32
                )
            columns[name][end - len(values) : end] = values

    hints = {name: columns.pop(name) for name in Hints._fields if name in columns}
    return Poses(
        camera=camera,
        frame=np.concatenate([np.zeros(0, int), *(np.arange(span.start, span.stop) for span in spans)]),
        track_id=np.repeat(np.array(list(tracks), int), lengths),
        hints=Hints(**hints) if hints else None,
        **columns,  # type: ignore[arg-type]
        **{
            name: getattr(keypoints, name)
            for name in ("image_size", "picture", "timestamps", "camera_rotation", "camera_zoom", "shot")
        },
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


def _prepare(keypoints: Keypoints, camera: Camera, rows: Int[np.ndarray, "m"], body: Skeleton) -> _Track:
    first, last = keypoints.frame[rows[[0, -1]]]

    def spread(values: Float[np.ndarray, "m *rest"]) -> Float[np.ndarray, "t *rest"]:
        result = np.zeros((last + 1 - first, *values.shape[1:]), values.dtype)
        result[keypoints.frame[rows] - first] = values
        return result

    pixels, scores = keypoints.points(body, rows)
    bones = body.bone_confidence(scores)
    if keypoints.bone_confidence is not None:
        bones[:, : len(JOINTS.bones)] = keypoints.bone_confidence[rows]
    rays, confidence, bones = spread(camera.rays(pixels, keypoints.zoom(rows))), spread(scores), spread(bones)
    grid, R_world_camera, R_at_steps = resample.Grid(keypoints.timestamps[first : last + 1]), None, None
    if keypoints.camera_rotation is not None:  # the networks judge motion, so they must not see the camera's
        R_world_camera = keypoints.camera_rotation[first : last + 1]
        rays = rays @ R_world_camera.mT
        R_at_steps = R_world_camera[grid.sample(np.arange(len(rays))).round().astype(int)]
    seen = (*grid.observe(rays, confidence), grid.observe(bones[..., None], bones)[1])
    focal = camera.fx * float(np.median(keypoints.zoom(rows))) / max(keypoints.image_size)
    normalised = normalise.normalise(*seen, body, focal=focal, R_world_camera=R_at_steps)
    return _Track(*normalised, grid, R_world_camera, confidence)


def _predicted(
    tracks: Iterable[_Track], weights: Weights, chunk_sizes: Sequence[int]
) -> Iterator[tuple[_Track, Estimate]]:
    """Holds only as many tracks at a time as fill a few chunks."""
    waiting = iter(tracks)
    while True:
        batch, steps = [], 0
        while steps < _BATCH_STEPS and (track := next(waiting, None)):
            batch.append(track)
            steps += len(track.inputs.segment)
        if not batch:
            return
        estimates = networks.predict(weights, [each.inputs for each in batch], chunk_sizes=chunk_sizes)
        yield from zip(batch, estimates, strict=True)


def _in_world(track: _Track, estimate: Estimate) -> Estimate:
    """Along axes that do not turn with either camera."""
    R = track.R_virtual_world
    velocity = None if estimate.velocity is None else estimate.velocity @ R
    return estimate._replace(points=estimate.points @ R, up=np.vecmat(estimate.up, R), velocity=velocity)


def _fused(track: _Track, estimate: Estimate, weights: Weights, layout: Bool[np.ndarray, "points"]) -> Estimate:
    points, _, errors, velocity, velocity_error, _ = estimate
    if errors is None or velocity is None or velocity_error is None:
        direct = occlusion.direct_weights(occlusion.occluded_poses(track.inputs.confidence, layout))
        return estimate._replace(
            points=occlusion.fuse(points, direct, functools.partial(networks.next_velocity, weights))
        )
    pelvis = points[:, [PELVIS]]
    pose = occlusion.fuse_by_errors(points - pelvis, errors[..., 0], velocity - velocity[:, [PELVIS]], velocity_error)
    return estimate._replace(points=pelvis + pose)


def _columns(track: _Track, estimate: Estimate, height_m: float | None, *, fusion: bool) -> dict[str, np.ndarray]:
    """The track's part of `Poses` and `Hints`: at the video's frames, in each one's camera, and at the given height."""
    grid, joints = track.grid, slice(len(JOINTS))

    def in_camera(vectors: np.ndarray) -> np.ndarray:
        return grid.restore(vectors) if track.R_world_camera is None else grid.restore(vectors) @ track.R_world_camera

    points = in_camera(estimate.points)
    # Scaling about the camera leaves the picture as it is.
    scale = 1 if height_m is None else height_m / np.median(skeleton.stature(points[track.confidence.any(1)]))
    columns = {"joints": scale * points[:, joints], "confidence": track.confidence[:, joints]}
    columns["up"] = in_camera(estimate.up[:, None])[:, 0]
    if points.shape[1] > len(JOINTS):
        columns["landmarks"] = scale * points[:, len(JOINTS) :]
    _, _, errors, velocity, velocity_error, contact = estimate
    if errors is not None:
        assert velocity is not None and velocity_error is not None and contact is not None
        columns["errors"] = scale * np.exp(grid.restore(np.log(errors)))
        of_size = (height_m is None) * _SIZE_ERROR * geometry.length(points[:, joints] - points[:, [PELVIS]])
        columns["uncertainty"] = np.hypot(_HELD_OUT * columns["errors"][:, joints, 0], of_size) * (JOINTS.parents >= 0)
        columns["scale_m"] = np.full(len(points), scale * skeleton.DEFAULT_HEIGHT_M)
        columns["contact"] = np.clip(grid.restore(contact), 0, 1)
        if fusion:
            columns["velocity"] = scale / grid.step_s * in_camera(followed(velocity))
            columns["velocity_error"] = scale / grid.step_s * np.exp(grid.restore(np.log(velocity_error[:, PELVIS])))
    return columns
