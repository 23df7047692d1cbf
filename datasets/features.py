"""The example that all data sets of filmed people share: one person, seen by one camera."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Bool, Float

from datasets.base import Example, tensor
from gntcn_jax.camera import Camera
from gntcn_jax.skeleton import JOINTS

FILMED = {
    "name": tfds.features.Text(doc="Unique within the data set."),
    "sequence": tfds.features.Text(doc="The view. People who share one are neighbours in their split."),
    "action": tfds.features.Text(doc="Empty if the data set names none."),
    "video": tfds.features.Text(doc="The video or folder of images, relative to the download; empty if unknown."),
    "fps": tfds.features.Scalar(np.float32),
    "image_size": tensor(2, dtype=np.int32),  # width, height
    "intrinsics": tensor(4),  # fx, fy, cx, cy
    "distortion": tensor(8),  # OpenCV's k1, k2, p1, p2, k3, k4, k5, k6
    "joints": tensor(None, len(JOINTS), 3),  # metres, camera frame; their projection is the true 2D
    "valid": tensor(None, dtype=np.bool_),  # elsewhere `joints` are finite, and mean nothing
    "keypoints": tensor(None, len(JOINTS), 2),  # detections, pixels
    "confidence": tensor(None, len(JOINTS)),  # 0 where nothing was detected
    "up": tensor(3),  # against gravity, camera frame; zeros if unknown
}


def filmed(
    *,
    name: str,
    sequence: str,
    fps: float,
    image_size: Sequence[int],
    camera: Camera,
    joints: Float[np.ndarray, "t 17 3"],
    **others: Any,
) -> Example:
    """An example of `FILMED`. Unless `others` say more, all frames are valid, and nothing is detected."""
    frames = len(joints)
    return {
        "name": name,
        "sequence": sequence,
        "action": "",
        "video": "",
        "fps": fps,
        "image_size": image_size,
        "intrinsics": camera.intrinsics,
        "distortion": np.pad(camera.distortion, (0, 8 - len(camera.distortion))),
        "joints": joints,
        "valid": np.ones(frames, bool),
        "keypoints": np.zeros((frames, len(JOINTS), 2)),
        "confidence": np.zeros((frames, len(JOINTS))),
        "up": np.zeros(3),
    } | others


def blanked(joints: Float[np.ndarray, "t 17 3"], valid: Bool[np.ndarray, "t"]) -> Float[np.ndarray, "t 17 3"]:
    """`joints`, with those of invalid frames on the optical axis, where they project to finite pixels."""
    return np.where(valid[:, None, None], joints, (0, 0, 1))


def camera_of(example: Example) -> Camera:
    fx, fy, cx, cy = example["intrinsics"].tolist()
    return Camera(fx, fy, cx, cy, tuple(example["distortion"].tolist()) if example["distortion"].any() else ())
