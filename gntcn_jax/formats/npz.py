"""Our own two files, `keypoints.npz` and `poses.npz`."""

import contextlib
import dataclasses
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from gntcn_jax import checks, skeleton
from gntcn_jax.body import opensim
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.formats import atomic
from gntcn_jax.records import Keypoints, Poses

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 8 * 2**30
_BODY_PREFIX = "smpl_"
_NOT_PLAIN_ARRAYS = ("skeleton", "camera", "body", "hints", "assumed")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError, RuntimeError, SyntaxError, TokenError)
"""zipfile refuses encryption and unknown methods with a `RuntimeError`, and NumPy parses headers as Python."""


@contextlib.contextmanager
def opened(path: Path | str) -> Iterator[Mapping[str, np.ndarray]]:
    """Yields the arrays of any `.npz`, never unpickling. What goes wrong in the block is reported as the file's."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            assert arrays.zip is not None
            if (size := sum(member.file_size for member in arrays.zip.infolist())) > MAX_UNPACKED_BYTES:
                raise InputError(f"unpacks to {size / 2**30:.1f} GiB; the limit is {MAX_UNPACKED_BYTES // 2**30} GiB")
            yield arrays
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise InputError(f"{path}: not a readable .npz of plain arrays ({error})") from None


def require(arrays: Mapping[str, np.ndarray], *names: str) -> None:
    if missing := [name for name in names if name not in arrays]:
        raise InputError(f"lacks the arrays {', '.join(missing)}")


def text(value: np.ndarray) -> str:
    """The string in a one-element array of text or bytes."""
    return str(value.astype(str).item())


def write(path: Path, arrays: Mapping[str, Any], *, compressed: bool = True) -> None:
    """Writes arrays under exactly this name."""
    with atomic.writing(path) as draft, draft.open("wb") as file:
        (np.savez_compressed if compressed else np.savez)(file, allow_pickle=False, **arrays)


def read_keypoints(path: Path | str) -> Keypoints:
    with opened(path) as arrays:
        require(arrays, "skeleton", "image_size", "timestamps", "frame", "keypoints", "confidence")
        return Keypoints(skeleton=text(arrays["skeleton"]).strip().lower(), **_fields(arrays, Keypoints))


def read_poses(path: Path | str) -> Poses:
    with opened(path) as arrays:
        require(arrays, "image_size", "timestamps", "frame", "track_id", "joints", "confidence", "intrinsics")
        body = {name: arrays[name] for name in arrays if name.startswith(_BODY_PREFIX)}
        fields = _fields(arrays, Poses)
        for kind, ours, columns in (
            ("joint", skeleton.JOINT_NAMES, ("joints", "confidence", "uncertainty")),
            ("landmark", skeleton.LANDMARK_NAMES, ("landmarks",)),
            ("angle", opensim.ANGLE_NAMES, ("angles",)),
        ):
            if f"{kind}_names" in arrays:
                order = _order(f"{kind}_names", arrays[f"{kind}_names"], ours)
                for name in fields.keys() & set(columns) if order != sorted(order) else ():
                    if fields[name].shape[1:2] == (len(order),):  # the record refuses any other shape
                        fields[name] = fields[name][:, order]
        return Poses(body=body, assumed=tuple(_words("assumed", arrays.get("assumed", np.empty(0, str)))), **fields)


def _words(name: str, stored: np.ndarray) -> list[str]:
    if stored.dtype.kind not in "US":
        raise InputError(f"its {name} must be text")
    return [each.strip().lower() for each in stored.astype(str).ravel().tolist()]


def _order(name: str, stored: np.ndarray, ours: tuple[str, ...]) -> list[int]:
    """Where each of our points is among the stored ones."""
    theirs = _words(name, stored)
    if sorted(theirs) != sorted(ours):
        raise InputError(f"its {name} must be, in any order: {', '.join(ours)}")
    return [theirs.index(each) for each in ours]


def write_keypoints(keypoints: Keypoints, path: Path) -> None:
    write(path, {**_arrays(keypoints), "skeleton": keypoints.skeleton})


def write_poses(poses: Poses, path: Path) -> None:
    names = {"joint_names": skeleton.JOINT_NAMES, "landmark_names": poses.landmark_names}
    names |= {"angle_names": poses.angle_names, "assumed": poses.assumed}
    write(path, {**_arrays(poses), **poses.body, **{kind: each for kind, each in names.items() if each}})


def _array_names(record: type) -> list[str]:
    return [field.name for field in dataclasses.fields(record) if field.name not in _NOT_PLAIN_ARRAYS]


def _arrays(record: Keypoints | Poses) -> dict[str, Any]:
    arrays = {name: value for name in _array_names(type(record)) if (value := getattr(record, name)) is not None}
    if camera := record.camera:
        arrays |= {"intrinsics": camera.intrinsics, "intrinsics_source": camera.source}
        arrays |= {"distortion": camera.distortion} if camera.distortion else {}
    return {"format_version": FORMAT_VERSION, **arrays}


def _fields(arrays: Mapping[str, np.ndarray], record: type) -> dict[str, Any]:
    require(arrays, "format_version")
    if (version := arrays["format_version"].item()) != FORMAT_VERSION:
        raise InputError(f"has format_version {version!r}, and this gntcn reads version {FORMAT_VERSION}")
    fields: dict[str, Any] = {name: arrays[name] for name in _array_names(record) if name in arrays}
    if "intrinsics" in arrays:
        fx, fy, cx, cy = checks.array("intrinsics", arrays["intrinsics"], (4,), float).tolist()
        distortion = checks.array("distortion", arrays.get("distortion", ()), (None,), float)
        source = text(arrays["intrinsics_source"]) if "intrinsics_source" in arrays else "given"
        fields["camera"] = Camera(fx, fy, cx, cy, tuple(distortion.tolist()), source)
    return fields
