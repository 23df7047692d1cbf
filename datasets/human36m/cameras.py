"""Human3.6M's calibration, from the official `metadata.xml` or from Martinez et al.'s `cameras.h5`."""

import dataclasses
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from datasets import files
from gntcn_jax import checks
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError

IMAGE_SIZES = {"54138969": (1000, 1002), "55011271": (1000, 1000), "58860488": (1000, 1000), "60457274": (1000, 1002)}
"""By serial number, in the order in which all layouts list the cameras."""
_NUM_SUBJECTS = 11


@dataclasses.dataclass(frozen=True)
class View:
    camera: Camera
    world_to_camera: Float[np.ndarray, "3 3"]
    position_world: Float[np.ndarray, "3"]
    """Metres."""

    def to_camera(self, points_world: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
        return (points_world - self.position_world) @ self.world_to_camera.T


def read(source: Path, subject: int) -> dict[str, View]:
    """The four cameras by serial number. They were set up anew for each subject."""
    for pattern, reader in (("cameras.h5", _from_h5), ("metadata.xml", _from_xml), ("*/metadata.xml", _from_xml)):
        for path in files.find(source, pattern):
            with files.blaming(path, ElementTree.ParseError):
                return dict(zip(IMAGE_SIZES, reader(path, subject), strict=True))
    raise InputError(
        f"{source}: the cameras are missing. Put metadata.xml here (it comes with Human3.6M's official code, "
        "in Release-v1.2), or cameras.h5 of Martinez et al."
    )


def _from_xml(path: Path, subject: int) -> list[View]:
    numbers = ElementTree.parse(path).findtext("w0", "").strip().strip("[]").split()
    placements, lenses = np.split(checks.array("<w0>", np.array(numbers, float), (300,), float), [264])
    placements = placements.reshape(len(IMAGE_SIZES), _NUM_SUBJECTS, 6)[:, subject - 1]
    rotations = Rotation.from_euler("XYZ", placements[:, :3]).as_matrix()
    return list(map(_view, rotations, placements[:, 3:], lenses.reshape(-1, 9)))


def _from_h5(path: Path, subject: int) -> list[View]:
    with h5py.File(path) as file:
        groups = [file[f"subject{subject}/camera{index + 1}"] for index in range(len(IMAGE_SIZES))]
        return [
            _view(group["R"][()].T, group["T"][()].ravel(), np.concatenate([group[key][()].ravel() for key in "fckp"]))
            for group in groups
        ]


def _view(
    rotation: Float[np.ndarray, "3 3"], position_mm: Float[np.ndarray, "3"], lens: Float[np.ndarray, "9"]
) -> View:
    fx, fy, cx, cy, k1, k2, k3, p1, p2 = lens.tolist()
    return View(Camera(fx, fy, cx, cy, (k1, k2, p1, p2, k3)), rotation, position_mm / 1e3)
