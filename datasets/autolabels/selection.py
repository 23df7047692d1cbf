"""Which of a video's fitted poses are good enough to train on (section 5 of Arnab, Doersch and Zisserman 2019)."""

import collections
import dataclasses
import itertools
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import skeleton, tracking
from gntcn_jax.lifting.occlusion import SEEN_CONFIDENCE
from gntcn_jax.records import Keypoints, Poses
from gntcn_jax.refinement.evidence import own_detections

_UNEVEN = 0.25  # of the usual time between frames


@dataclasses.dataclass(frozen=True, kw_only=True)
class Thresholds:
    """Lengths are fractions of the person's stature."""

    min_keypoints: int = 8
    """A frame in which fewer were seen is more guessed than fitted."""
    max_frame_loss: float = 0.04
    """An inlier's mean distance in the image between joints and keypoints."""
    max_track_loss: float = 0.03
    """The mean of a track's frame losses, each capped at `max_frame_loss`."""
    min_motion: float = 0.025
    """The root mean square distance of joints from their mean places about the pelvis. Stillness fits too easily."""
    min_seconds: float = 0.5
    """Of a run of inliers."""


def detections(poses: Poses, keypoints: Keypoints) -> tuple[Float[np.ndarray, "n 17 2"], Float[np.ndarray, "n 17"]]:
    """The pixels and confidences that belong to each row of `poses`, as the networks saw them."""
    own, (pixels, confidence) = own_detections(poses, keypoints), tracking.mend_swaps(keypoints).joints()
    return pixels[own], confidence[own] * (own >= 0)[:, None] * (poses.confidence > 0)


def select(poses: Poses, keypoints: Keypoints, thresholds: Thresholds) -> list[dict[str, Any]]:
    """A verdict on each track: its measures, the runs of frames to keep, and the other frames counted by reason."""
    pixels, confidence = detections(poses, keypoints)
    weight = confidence * (confidence >= SEEN_CONFIDENCE)
    rays = poses.camera.rays(pixels, poses.zoom())
    misses = np.linalg.norm(np.cross(poses.joints, rays), axis=-1) / np.linalg.norm(rays, axis=-1)
    loss = np.average(misses, axis=-1, weights=weight + 1e-9) / skeleton.stature(poses.joints)
    seen = (weight > 0).sum(-1) >= thresholds.min_keypoints
    return [
        {"track": track, **_verdict(poses, rows, loss[rows], seen[rows], thresholds)} for track, rows in poses.tracks()
    ]


def _verdict(
    poses: Poses,
    rows: Int[np.ndarray, "t"],
    loss: Float[np.ndarray, "t"],
    seen: Bool[np.ndarray, "t"],
    thresholds: Thresholds,
) -> dict[str, Any]:
    frames, inlier = poses.frame[rows], seen & (loss <= thresholds.max_frame_loss)
    track_loss = float(np.minimum(loss[seen], thresholds.max_frame_loss).mean()) if seen.any() else 0.0
    motion = _motion(poses, rows[inlier]) if inlier.any() else 0.0
    dropped = collections.Counter({"too few keypoints": int((~seen).sum()), "outlier": int((seen & ~inlier).sum())})
    kept = []
    for first, last in _runs(poses, frames[inlier]):
        if track_loss > thresholds.max_track_loss:
            dropped["track fits badly"] += last + 1 - first
        elif first == last or poses.timestamps[last] - poses.timestamps[first] < thresholds.min_seconds:
            dropped["run too short"] += last + 1 - first
        elif motion < thresholds.min_motion:
            dropped["barely moves"] += last + 1 - first
        else:
            kept.append([first, last])
    return {"loss": round(track_loss, 4), "motion": round(motion, 4), "kept": kept, "dropped": dict(+dropped)}


def _motion(poses: Poses, rows: Int[np.ndarray, "t"]) -> float:
    joints = poses.joints[rows] - poses.joints[rows, :1]
    if poses.camera_rotation is not None:
        joints = joints @ poses.camera_rotation[poses.frame[rows]].mT
    return float(np.sqrt(joints.var(0).sum(-1).mean()) / skeleton.stature(joints).mean())


def _runs(poses: Poses, frames: Int[np.ndarray, "t"]) -> list[tuple[int, int]]:
    """The first and last of each run of `frames` with no gap, cut or change of pace: an example has one frame rate."""
    if len(frames) < 2:
        return [(frame, frame) for frame in frames.tolist()]
    steps = np.diff(poses.timestamps[frames])
    ends = (np.diff(frames) > 1) | (np.abs(steps / np.median(steps) - 1) > _UNEVEN)
    if poses.shot is not None:
        ends |= np.diff(poses.shot[frames]) > 0
    edges = [0, *(np.flatnonzero(ends) + 1), len(frames)]
    return [(int(frames[start]), int(frames[stop - 1])) for start, stop in itertools.pairwise(edges)]
