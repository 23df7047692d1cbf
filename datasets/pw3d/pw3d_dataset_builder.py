"""3DPW (von Marcard et al. 2018): one example per person and sequence. A Python name cannot start with a digit."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from datasets import base, features, files
from gntcn_jax import checks, skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.formats import safe_pickle

SPLITS = ("train", "validation", "test")
JOINTS = [0, 2, 5, 8, 1, 4, 7, 6, 12, 15, 15, 16, 18, 20, 17, 19, 21]
"""Where our joints are among SMPL's 24. Its one joint in the head stands in for both of ours."""
FPS = 30


class Builder(base.LocalBuilder):
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    Accept the licence at virtualhumans.mpi-inf.mpg.de/3DPW and unpack sequenceFiles.zip.
    The folder must hold sequenceFiles/train, sequenceFiles/validation and sequenceFiles/test, with their .pkl files.
    """
    LANDMARKS = tuple(f"sequenceFiles/{split}/*.pkl" for split in SPLITS)
    FEATURES = features.FILMED

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        return {split: _people(files.find(source / "sequenceFiles" / split, "*.pkl")) for split in SPLITS}


def _people(paths: Iterable[Path]) -> Iterator[base.Example]:
    for path in paths:
        with files.blaming(path):
            sequence = safe_pickle.loads(path.read_bytes())
            people = [_person(sequence, path.stem, index) for index in range(len(sequence["jointPositions"]))]
        yield from people


def _person(sequence: Mapping[str, Any], name: str, index: int) -> base.Example:
    world_to_camera = checks.array("cam_poses", sequence["cam_poses"], (None, 4, 4), float, finite=False)
    (fx, _, cx), (_, fy, cy), _ = checks.array("cam_intrinsics", sequence["cam_intrinsics"], (3, 3), float).tolist()

    def per_frame(key: str, *shape: int) -> np.ndarray:
        return checks.array(key, sequence[key][index], (len(world_to_camera), *shape), float, finite=False)

    joints_world = per_frame("jointPositions", 72).reshape(-1, 24, 3)[:, JOINTS]
    joints_world[:, 0] = joints_world[:, [1, 4]].mean(1)  # SMPL's own pelvis lies above the hips
    joints = joints_world @ world_to_camera[:, :3, :3].mT + world_to_camera[:, None, :3, 3]
    valid = (per_frame("campose_valid") > 0) & np.isfinite(joints).all((1, 2)) & (joints[..., 2] > 0).all(1)
    detected = skeleton.JOINTS.from_layout(np.nan_to_num(per_frame("poses2d", 3, 18)).mT, "coco18")
    return features.filmed(
        name=f"{name}/{index}",
        sequence=name,
        video=f"imageFiles/{name}",
        fps=FPS,
        image_size=(1920, 1080) if cx > cy else (1080, 1920),
        camera=Camera(fx, fy, cx, cy),
        joints=features.blanked(joints, valid),
        valid=valid,
        keypoints=detected[..., :2],
        confidence=detected[..., 2].clip(0, 1),
    )
