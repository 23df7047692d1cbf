"""Human3.6M's motions and 2D detections, in each of the three layouts that people have them in."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cdflib
import h5py
import numpy as np
from jaxtyping import Float

from datasets import files
from datasets.human36m import cameras
from gntcn_jax import checks, skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats import safe_pickle

OFFICIAL, MARTINEZ, VIDEOPOSE3D = "MyPoseFeatures/D3_Positions/*.cdf", "MyPoses/3D_positions/*.h5", "data_3d_h36m.npz"
JOINTS = [0, 1, 2, 3, 6, 7, 8, 12, 13, 14, 15, 17, 18, 19, 25, 26, 27]
"""Where our joints are among Human3.6M's 32."""
_LAYOUT_BY_LEFT_POINTS = {
    (4, 5, 6, 11, 12, 13): "h36m17",
    (3, 4, 5, 13, 14, 15): "mpii16",
    (1, 3, 5, 7, 9, 11, 13, 15): "coco17",
}

Detected = tuple[Float[np.ndarray, "t 17 2"], Float[np.ndarray, "t 17"]]
Detections = Callable[[int, str, str], Detected | None]
"""From subject, motion and camera serial number to pixels and confidences, if that view has any."""


def canonical(motion: str) -> str:
    """One spelling for names that differ between subjects and layouts, such as "WalkingDog 1" and "WalkDog_1"."""
    return motion.replace("_", " ").replace("TakingPhoto", "Photo").replace("WalkingDog", "WalkDog")


def motions(source: Path, subject: int) -> Iterator[tuple[str, Float[np.ndarray, "t 17 3"]]]:
    """The name of each of a subject's motions, as its file has it, and its joints: metres, world frame."""
    for pattern, reader in ((OFFICIAL, _read_cdf), (MARTINEZ, _read_h5)):
        if paths := files.find(source / f"S{subject}", pattern):
            for path in paths:
                with files.blaming(path):
                    joints = _our_joints(reader(path)) / 1e3
                yield path.stem, joints
            return
    if (path := source / VIDEOPOSE3D).is_file():
        arrays = safe_pickle.load_npz(path)
        with files.blaming(path, AttributeError):
            named = arrays["positions_3d"].item().get(f"S{subject}", {})
            joints_by_name = {name: _our_joints(named[name]) for name in sorted(named, key=files.natural)}
        yield from joints_by_name.items()


def detections(source: Path, name: str) -> Detections:
    """Opens a folder that each subject has, as in Martinez et al.'s layout, or one of VideoPose3D's files."""
    if (source / name).is_file():
        return _videopose3d_detections(source / name)
    if not any((subject / name).is_dir() for subject in source.glob("S*")):
        present = {path.parent.name for path in source.glob("S*/*/*.h5")}
        present |= {path.name for path in source.glob("data_2d_*.npz")}
        raise InputError(f"{source} has no detections {name!r}; it has: {', '.join(sorted(present)) or 'none'}")
    return functools.partial(_martinez_detections, source, name)


def _read_cdf(path: Path) -> Float[np.ndarray, "t 32 3"]:
    pose = np.asarray(cdflib.CDF(path).varget("Pose"))
    return pose.reshape(pose.shape[-2], 32, 3)


def _read_h5(path: Path) -> Float[np.ndarray, "t 32 3"]:
    with h5py.File(path) as file:
        columns = file["3D_positions"][()]
    return columns.T.reshape(columns.shape[1], 32, 3)


def _our_joints(positions: Float[np.ndarray, "t 32 3"]) -> Float[np.ndarray, "t 17 3"]:
    return checks.array("the positions", positions, (None, 32, 3), np.float64)[:, JOINTS]


def _martinez_detections(source: Path, folder: str, subject: int, motion: str, serial: str) -> Detected | None:
    for path in files.find(source / f"S{subject}" / folder, f"*.{serial}.h5"):
        if canonical(path.name.partition(".")[0]) == motion:
            with files.blaming(path), h5py.File(path) as file:
                return _detected(file["poses"][()], "mpii16")
    return None


def _videopose3d_detections(path: Path) -> Detections:
    arrays = safe_pickle.load_npz(path)
    with files.blaming(path, AttributeError):
        # Every file lists its left points; not every file names its layout.
        left = tuple(arrays["metadata"].item()["keypoints_symmetry"][0])
        if left not in _LAYOUT_BY_LEFT_POINTS:
            raise InputError(f"its keypoints are in none of the layouts {', '.join(_LAYOUT_BY_LEFT_POINTS.values())}")
        views = {
            (subject, canonical(motion), serial): points
            for subject, named in arrays["positions_2d"].item().items()
            for motion, four in named.items()
            for serial, points in zip(cameras.IMAGE_SIZES, four, strict=True)
        }

    def lookup(subject: int, motion: str, serial: str) -> Detected | None:
        points = views.get((f"S{subject}", motion, serial))
        with files.blaming(path):
            return None if points is None else _detected(points, _LAYOUT_BY_LEFT_POINTS[left])

    return lookup


def _detected(points: Float[np.ndarray, "t points columns"], layout: str) -> Detected:
    """Further columns hold scores on each detector's own scale, so every finite point gets confidence 1."""
    shape = (None, len(skeleton.LAYOUTS[layout]), 2)
    pixels = checks.array(f"the detections ({layout})", np.asarray(points)[..., :2], shape, np.float32, finite=False)
    seen = np.isfinite(pixels).all(-1)
    return skeleton.JOINTS.from_layout(np.where(seen[..., None], pixels, 0), layout), skeleton.JOINTS.from_layout(
        1.0 * seen, layout
    )
