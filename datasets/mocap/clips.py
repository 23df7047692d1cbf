"""The clips in a folder: those packed on our joints, BVH files, and AMC files with their ASF."""

import csv
import dataclasses
import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from datasets import files
from datasets.mocap import acclaim, bvh, retarget
from gntcn_jax import checks, skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz

_COLUMNS = ("file", "clip", "format")


@dataclasses.dataclass(frozen=True)
class Clip:
    name: str
    subject: str
    format: str
    """How it was recorded or first saved."""
    read: Callable[[], Float[np.ndarray, "t 17 3"]]


def find(source: Path) -> Iterator[Clip]:
    if (index := source / "index.csv").exists():
        for file, clip, kind in read_index(index):
            read = functools.partial(_read_packed, source / "clips" / file, clip)
            yield Clip(f"{Path(file).stem}/{clip}", Path(file).stem, kind.lower(), read)
    for path in files.find(source, "**/*"):
        if (suffix := path.suffix.lower()) in (".bvh", ".amc"):
            relative = path.relative_to(source)
            yield Clip(relative.as_posix(), _subject(relative), suffix[1:], functools.partial(read_original, path))


def read_index(path: Path) -> list[tuple[str, ...]]:
    """Each clip's file, name and format."""
    with files.blaming(path, csv.Error):
        text = path.read_text(encoding="utf-8-sig", errors="replace").lstrip()
        table = csv.reader(text.splitlines(keepends=True), delimiter=max(",;\t", key=text.partition("\n")[0].count))
        rows = [[cell.strip() for cell in row] for row in table if "".join(row).strip()]
        header = [name.lower() for name in rows[0]] if rows else []
        if not set(_COLUMNS) <= set(header) or any(len(row) != len(header) for row in rows):
            raise InputError(f"needs equally long rows under a first row that names {', '.join(_COLUMNS)}")
        return list(dict.fromkeys(tuple(row[header.index(name)] for name in _COLUMNS) for row in rows[1:]))


def read_original(path: Path) -> Float[np.ndarray, "t 17 3"]:
    """A BVH or AMC file on our joints."""
    rig = bvh.read(path) if path.suffix.lower() == ".bvh" else acclaim.read(_skeleton_of(path), path)
    with files.blaming(path):
        return retarget.our_joints(rig)


def _read_packed(path: Path, clip: str) -> Float[np.ndarray, "t 17 3"]:
    with npz.opened(path) as arrays:
        npz.require(arrays, clip)
        return checks.array(clip, arrays[clip], (None, skeleton.NUM_JOINTS, 3), np.float32) / 1e3


def _subject(relative: Path) -> str:
    """`cmu_02` for CMU's `02_01`; else the file's folder, or without one the start of its name."""
    if numbered := re.match(r"([0-9]+)_[0-9]+", relative.stem):
        return f"cmu_{int(numbered[1]):02}"
    return relative.parent.name or relative.stem.partition("_")[0]


def _skeleton_of(motion: Path) -> Path:
    beside = {path.stem.lower(): path for path in files.find(motion.parent, "*.[aA][sS][fF]")}
    subject = motion.stem.partition("_")[0]
    if skeleton_path := beside.get(motion.stem.lower()) or beside.get(subject.lower()):
        return skeleton_path
    if len(beside) == 1 and not subject.isdecimal():  # another number is another of CMU's subjects
        return beside.popitem()[1]
    raise InputError(f"{motion}: its skeleton, {subject}.asf, must lie in the same folder")
