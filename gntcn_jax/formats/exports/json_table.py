"""JSON for programs without NumPy: the clip, and a list of people with one entry per frame in each array."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax import assumptions, scene, skeleton
from gntcn_jax.body.trunk_angles import joint_angles
from gntcn_jax.records import Poses

FORMAT_VERSION = 1


def write(poses: Poses, tracks: Collection[int], path: Path) -> None:
    world, joints = None if poses.camera_to_world is None else scene.world_points(poses), len(skeleton.JOINTS)
    further = {"landmarks": poses.landmarks, "uncertainty": poses.uncertainty, "contact": poses.contact}
    further["world_landmarks"] = None if world is None or poses.landmarks is None else world[:, joints:]
    people = [
        {
            "track_id": track,
            "height_m": round(float(np.median(skeleton.stature(poses.joints[rows]))), 3),
            "frame": poses.frame[rows],
            "joints": poses.joints[rows],
            "world_joints": None if world is None else world[rows, :joints],
            "confidence": poses.confidence[rows],
            "angles_deg": {name: degrees.round(2) for name, degrees in _angles(poses, rows).items()},
            **{name: None if values is None else values[rows] for name, values in further.items()},
        }
        for track, rows in poses.tracks()
        if track in tracks
    ]
    content = {
        "format_version": FORMAT_VERSION,
        "image_size": poses.image_size,
        "intrinsics": poses.camera.intrinsics,
        "distortion": poses.camera.distortion,
        "camera_zoom": poses.camera_zoom,
        "assumed": assumptions.in_words(poses),
        "landmark_names": poses.landmark_names,
        "joint_names": skeleton.JOINT_NAMES,
        "bones": skeleton.JOINTS.bones,
        "timestamps": poses.timestamps,
        "camera_to_world": poses.camera_to_world,
        "people": people,
    }
    with path.open("w", encoding="ascii") as file:
        json.dump(content, file, default=_listed, separators=(",", ":"))


def _angles(poses: Poses, rows: Int[np.ndarray, "m"]) -> dict[str, Float[np.ndarray, "m"]]:
    opensim = () if poses.angles is None else poses.angles[rows].T.astype(float)
    return joint_angles(poses.joints[rows]) | dict(zip(poses.angle_names, opensim, strict=True))


def _listed(array: np.ndarray) -> Any:
    """Called as each array's turn comes, so that only one at a time exists as Python numbers."""
    return (array.astype(float).round(6) if array.dtype.kind == "f" else array).tolist()
