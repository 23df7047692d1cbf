"""MuPoTS-3D (Mehta et al. 2018): one example per person and sequence."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import scipy.io
from jaxtyping import Float

from datasets import base, features, files
from gntcn_jax import checks
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.skeleton import JOINT_NAMES

JOINTS = [14, 8, 9, 10, 11, 12, 13, 15, 1, 16, 0, 5, 6, 7, 2, 3, 4]
"""Where our joints are among MuPoTS's. Its centre of the head stands in for our nose."""
NUM_SEQUENCES = 20
LAST_INDOORS = 5
_LOG = logging.getLogger(__name__)


class Builder(base.LocalBuilder):
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    Download MultiPersonTestSet from vcai.mpi-inf.mpg.de/projects/SingleShotMultiPerson.
    The folder must hold TS1 to TS20, each with annot.mat and occlusion.mat.
    """
    LANDMARKS = ("[Tt][Ss]*/annot.mat",)
    FEATURES = features.FILMED | {
        "universal_joints": base.tensor(
            None, len(JOINT_NAMES), 3
        ),  # `joints`, scaled about the pelvis to a standard body
        "pixels": base.tensor(None, len(JOINT_NAMES), 2),  # the published 2D, by which the protocol matches people
        "occluded": base.tensor(None, len(JOINT_NAMES), dtype=np.bool_),
    }

    def read(self, source: Path) -> Mapping[str, Iterable[base.Example]]:
        folders = [path for path in files.find(source, "*/") if re.fullmatch("ts[0-9]+", path.name.lower())]
        if len(folders) < NUM_SEQUENCES:
            _LOG.warning("%s holds %d of the %d sequences", source, len(folders), NUM_SEQUENCES)
        return {"test": (example for folder in folders for example in _people(folder))}


def _people(folder: Path) -> Iterator[base.Example]:
    with files.blaming(folder / "annot.mat", scipy.io.matlab.MatReadError):
        cells = _cells(folder / "annot.mat", "annotations")
        valid = np.array([[cell["isValidFrame"].item().item() for cell in row] for row in cells], bool)
        pixels, joints_mm, universal_mm = (
            _per_joint(name, [cell[name].item().T for cell in cells[valid]], valid, axes)
            for name, axes in (("annot2", 2), ("annot3", 3), ("univ_annot3", 3))
        )
        camera = _fit_camera(joints_mm[valid], pixels[valid])
    with files.blaming(folder / "occlusion.mat", scipy.io.matlab.MatReadError):
        labels = _cells(folder / "occlusion.mat", "occlusion_labels")[valid]
        occluded = _per_joint("occlusion_labels", [cell.T for cell in labels], valid, 1)[..., 0] > 0

    number = int(folder.name[2:])
    for person in range(valid.shape[1]):
        yield features.filmed(
            name=f"TS{number}/{person}",
            sequence=f"TS{number}",
            video=folder.name,
            fps=30 if number <= LAST_INDOORS else 60,
            image_size=(2048, 2048) if number <= LAST_INDOORS else (1920, 1080),
            camera=camera,
            joints=features.blanked(joints_mm[:, person] / 1e3, valid[:, person]),
            valid=valid[:, person],
            universal_joints=universal_mm[:, person] / 1e3,
            pixels=pixels[:, person],
            occluded=occluded[:, person],
        )


def _cells(path: Path, name: str) -> np.ndarray:
    """A MATLAB cell array: frames by people."""
    with path.open("rb") as file:
        return scipy.io.loadmat(file)[name]


def _per_joint(name: str, values: list[np.ndarray], valid: np.ndarray, axes: int) -> Float[np.ndarray, "t people 17 c"]:
    """The values of the valid cells, in our joint order, with zeros in the other cells."""
    table = np.zeros((*valid.shape, len(JOINT_NAMES), axes))
    table[valid] = checks.array(name, values, (None, len(JOINT_NAMES), axes), float)[:, JOINTS]
    return table


def _fit_camera(joints: Float[np.ndarray, "n 17 3"], pixels: Float[np.ndarray, "n 17 2"]) -> Camera:
    """The download has no calibration, but its 2D is a pinhole's projection of its 3D, bar some sequences' spine."""
    if not len(joints):
        raise InputError("has no valid frame")
    joints, pixels = (np.delete(values, JOINT_NAMES.index("spine"), 1) for values in (joints, pixels))
    plane = joints[..., :2] / joints[..., 2:]
    (fx, cx), (fy, cy) = (np.polyfit(plane[..., axis].ravel(), pixels[..., axis].ravel(), 1) for axis in range(2))
    return Camera(fx, fy, cx, cy)
