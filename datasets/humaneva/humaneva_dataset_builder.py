"""HumanEva-I (Sigal et al. 2010) as VideoPose3D prepares it: one example per stretch of motion and camera."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Float

from datasets import base, features, files
from gntcn_jax.camera import Camera
from gntcn_jax.formats import safe_pickle
from gntcn_jax.skeleton import JOINTS

POSITIONS, PIXELS = "data_3d_humaneva15.npz", "data_2d_humaneva15_gt.npz"
FPS, IMAGE_SIZE = 60, (640, 480)
TESTED_ACTIONS = ("Walking", "Jog", "Box")
ORDER = JOINTS.indices(
    *("pelvis", "thorax"),
    *(f"{side}_{part}" for side in ("left", "right") for part in ("shoulder", "elbow", "wrist")),
    *(f"{side}_{part}" for side in ("left", "right") for part in ("hip", "knee", "ankle")),
    "head",
)
"""Our joint for each of theirs."""
_BETWEEN = {"spine": ("pelvis", "thorax"), "nose": ("thorax", "head")}
_ENOUGH_POINTS = 3000


class Builder(base.LocalBuilder):
    MANUAL_DOWNLOAD_INSTRUCTIONS = f"Expected {POSITIONS} and {PIXELS}, which VideoPose3D makes of the download."
    LANDMARKS = (POSITIONS,)
    FEATURES = features.FILMED

    @dataclasses.dataclass(eq=False)
    class Config(tfds.core.BuilderConfig):
        detections: str | None = None
        """One of VideoPose3D's `data_2d_*.npz` in the COCO layout."""

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        name = self.builder_config.detections
        parts = _load(source / POSITIONS, "3d"), _load(source / PIXELS, "2d"), name and _load(source / name, "2d")
        return {split: _views(source, *parts, prefix) for split, prefix in (("train", "Train/"), ("test", "Validate/"))}


def _load(path: Path, kind: str) -> dict[str, dict[str, Any]]:
    """By subject and motion."""
    arrays = safe_pickle.load_npz(path)
    with files.blaming(path):
        return dict(arrays[f"positions_{kind}"].item())


def _views(source: Path, positions: dict, pixels: dict, detections: dict | None, prefix: str) -> Iterator[base.Example]:
    with files.blaming(source, cv2.error):
        for subject in sorted(name for name in positions if name.startswith(prefix)):
            motions, person = positions[subject], subject.removeprefix(prefix)
            world = np.concatenate(list(motions.values()))
            for view, seen in enumerate(zip(*(pixels[subject][motion] for motion in motions), strict=True)):
                camera, R_camera_world, shift = resect(world.reshape(-1, 3), np.concatenate(seen).reshape(-1, 2))
                for motion in sorted(motions, key=files.natural):
                    if (action := motion.split()[0]) in TESTED_ACTIONS or prefix == "Train/":
                        name, joints = f"{person}/{motion}.{view + 1}", motions[motion] @ R_camera_world.T + shift
                        yield features.filmed(
                            name=name,
                            sequence=name,
                            action=f"{action} {person}",
                            fps=FPS,
                            image_size=IMAGE_SIZE,
                            camera=camera,
                            joints=_ours(joints),
                            up=R_camera_world[:, 2],
                            **(_detected(detections[subject][motion][view][: len(joints)]) if detections else {}),
                        )


def resect(
    world: Float[np.ndarray, "n 3"], pixels: Float[np.ndarray, "n 2"]
) -> tuple[Camera, Float[np.ndarray, "3 3"], Float[np.ndarray, "3"]]:
    """The camera that sees these points there, and the rotation and shift into its frame."""
    world, pixels = (each[:: 1 + len(each) // _ENOUGH_POINTS].astype(np.float32) for each in (world, pixels))
    guess = Camera.from_fov(IMAGE_SIZE)
    matrix = np.array([[guess.fx, 0, guess.cx], [0, guess.fy, guess.cy], [0, 0, 1]])
    flags = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3
    _, matrix, lens, (turn,), (shift,) = cv2.calibrateCamera(
        [world], [pixels], IMAGE_SIZE, matrix, np.zeros(5), flags=flags
    )
    fx, fy, cx, cy = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    return Camera(fx, fy, cx, cy, tuple(lens.ravel().tolist())), cv2.Rodrigues(turn)[0], shift.ravel()


def _ours(theirs: Float[np.ndarray, "t 15 3"]) -> Float[np.ndarray, "t 17 3"]:
    joints = np.zeros((len(theirs), len(JOINTS), 3))
    joints[:, ORDER] = theirs
    for name, ends in _BETWEEN.items():
        joints[:, JOINTS[name]] = joints[:, JOINTS.indices(*ends)].mean(1)
    return joints


def _detected(coco: Float[np.ndarray, "t 17 _"]) -> dict[str, np.ndarray]:
    confidence = np.tile(JOINTS.in_layout("coco17"), (len(coco), 1))
    return {"keypoints": JOINTS.from_layout(coco[..., :2], "coco17"), "confidence": confidence}
