"""Lifting every track of a video: resample, normalise, run the networks, fuse, and go back to the video's frames."""

import functools
from collections.abc import Mapping

import jax
import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import progress, skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.lifting import networks, normalise, occlusion, resample
from gntcn_jax.models.weights import Weights
from gntcn_jax.records import Keypoints, Poses


def lift(
    keypoints: Keypoints,
    camera: Camera,
    weights: Weights,
    *,
    heights: Mapping[int, float] | None = None,
    fusion: bool = False,
) -> Poses:
    """The 3D pose of each track in every frame from its first sighting to its last.

    Args:
        keypoints: With identities.
        camera: The camera that took them.
        weights: Of the networks.
        heights: Statures in metres by track id. Other people get the size that the weights learnt.
        fusion: Whether the velocity-TCN carries people through occlusions (Eq. 8), or the joint-TCN alone.
    """
    weights = Weights(weights.config, jax.device_put(weights.params))
    pixels, confidence = keypoints.joints()
    bones = normalise.bone_confidence(confidence) if keypoints.bone_confidence is None else keypoints.bone_confidence
    layout = skeleton.layout_indices(keypoints.skeleton) >= 0
    sighted = confidence.max(1) > 0
    tracks = [(track, rows[sighted[rows]]) for track, rows in keypoints.tracks() if sighted[rows].any()]

    columns: dict[str, list[np.ndarray]] = {name: [] for name in ("frame", "track_id", "joints", "confidence", "up")}
    for track, rows in progress.bar(tracks, "lifting", unit="track"):
        frames = np.arange(keypoints.frame[rows[0]], keypoints.frame[rows[-1]] + 1)
        if keypoints.shot is not None and np.ptp(keypoints.shot[frames]):
            raise InputError(f"track {track} goes on across a scene cut; give its parts ids of their own")
        spread = functools.partial(_spread, at=np.isin(frames, keypoints.frame[rows]))
        joints, up = _lift_track(
            spread(camera.rays(pixels[rows])),
            spread(confidence[rows]),
            spread(bones[rows]),
            timestamps=keypoints.timestamps[frames],
            R_world_camera=None if keypoints.camera_rotation is None else keypoints.camera_rotation[frames],
            focal=camera.fx / max(keypoints.image_size),
            weights=weights,
            fused_layout=layout if fusion else None,
        )
        if heights and track in heights:  # scaling about the camera leaves the picture as it is
            joints *= heights[track] / np.median(skeleton.stature(joints[frames.searchsorted(keypoints.frame[rows])]))
        values = (frames, np.full(len(frames), track), joints.astype(np.float32), spread(confidence[rows]), up)
        for column, value in zip(columns.values(), values, strict=True):
            column.append(value)

    video = {name: getattr(keypoints, name) for name in ("image_size", "timestamps", "camera_rotation", "shot")}
    joined = {name: np.concatenate(parts) if parts else np.empty(0) for name, parts in columns.items()}
    return Poses(camera=camera, **video, **joined)  # type: ignore[arg-type]


def _spread(values: Float[np.ndarray, "seen *rest"], at: Bool[np.ndarray, "t"]) -> Float[np.ndarray, "t *rest"]:
    result = np.zeros((len(at), *values.shape[1:]), values.dtype)
    result[at] = values
    return result


def _lift_track(
    rays: Float[np.ndarray, "t 17 3"],
    confidence: Float[np.ndarray, "t 17"],
    bones: Float[np.ndarray, "t 16"],
    *,
    timestamps: Float[np.ndarray, "t"],
    R_world_camera: Float[np.ndarray, "t 3 3"] | None,
    focal: float,
    weights: Weights,
    fused_layout: Bool[np.ndarray, "17"] | None,
) -> tuple[Float[np.ndarray, "t 17 3"], Float[np.ndarray, "t 3"]]:
    """The joints and the up direction, in each frame's camera."""
    grid = resample.Grid(timestamps)
    R_at_steps = None
    if R_world_camera is not None:  # the networks judge motion, so they must not see the camera's
        rays = rays @ R_world_camera.swapaxes(1, 2)
        R_at_steps = R_world_camera[grid.sample(np.arange(len(rays))).round().astype(int)]
    rays, confidence = grid.observe(rays, confidence)
    bones = grid.observe(bones[..., None], bones)[1]

    inputs, R_virtual_world = normalise.normalise(rays, confidence, bones, focal=focal, R_world_camera=R_at_steps)
    joints, up = networks.predict(weights, inputs)
    joints, up = joints @ R_virtual_world, up[:, None] @ R_virtual_world
    if fused_layout is not None:
        direct_weights = occlusion.direct_weights(occlusion.occluded_poses(confidence, fused_layout))
        joints = occlusion.fuse(joints, direct_weights, functools.partial(networks.next_velocity, weights))

    vectors = grid.restore(np.concatenate([joints, up], 1))
    if R_world_camera is not None:
        vectors = vectors @ R_world_camera
    return vectors[:, :-1], vectors[:, -1]
