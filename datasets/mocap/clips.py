"""The clips in a folder: BVH files, AMC files with their ASF, and those packed on our joints."""

import csv
import dataclasses
import math
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path, PurePosixPath

import numpy as np

from datasets import files
from datasets.mocap import acclaim, bvh, cmu, ends, retarget
from datasets.mocap.rig import Rig
from gntcn_jax import checks, progress, skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.training.captures import Capture

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tar.xz", ".tar.bz2")


@dataclasses.dataclass(frozen=True)
class Clip:
    name: str
    subject: str
    format: str
    """How it was recorded or first saved."""
    rig: Hashable
    """Equal for the clips that were fitted to one skeleton, and so share its offsets."""
    motion: Capture


def read(source: Path) -> list[Clip]:
    """Of a take that is there in several forms, only the best: an AMC file, else a BVH file, else packed clips."""
    originals = sorted(_originals(source, source, {}), key=lambda clip: clip.format)
    best = {_take(clip): clip for clip in reversed(originals)}
    packed = [clip for clip in _packed(source) if _take(clip) not in best]
    return packed + [clip for clip in originals if clip is best[_take(clip)] or not clip.subject.startswith("cmu_")]


def _take(clip: Clip) -> str:
    """A packed take may be cut into `NAME__1`, `NAME__2` and so on."""
    return PurePosixPath(clip.name).stem.partition("__")[0]


def read_index(path: Path, *columns: str) -> list[tuple[str, ...]]:
    """Those columns of a table."""
    with files.blaming(path, csv.Error):
        text = path.read_text(encoding="utf-8-sig", errors="replace").lstrip()
        table = csv.reader(text.splitlines(keepends=True), delimiter=max(",;\t", key=text.partition("\n")[0].count))
        rows = [[cell.strip() for cell in row] for row in table if "".join(row).strip()]
        header = [name.lower() for name in rows[0]] if rows else []
        if not set(columns) <= set(header) or any(len(row) != len(header) for row in rows):
            raise InputError(f"needs equally long rows under a first row that names {', '.join(columns)}")
        return list(dict.fromkeys(tuple(row[header.index(name)] for name in columns) for row in rows[1:]))


def _packed(source: Path) -> Iterator[Clip]:
    if not (index := source / "index.csv").exists():
        return
    for file, clip, kind in read_index(index, "file", "clip", "format"):
        with npz.opened(source / "clips" / file) as arrays:
            npz.require(arrays, clip)
            joints = checks.array(clip, arrays[clip], (None, len(skeleton.JOINTS), 3), np.float32) / 1e3
        tips = {}
        if (source / "tips" / file).exists():
            with npz.opened(source / "tips" / file) as arrays:
                if clip in arrays:  # right, then left
                    vectors = checks.array(clip, arrays[clip], (len(joints), 4, 3), np.float32)
                    tips = {"toes": vectors[:, 1::-1], "fingers": vectors[:, :1:-1]}
        subject = Path(file).stem
        yield Clip(f"{subject}/{clip}", subject, kind.lower(), (kind, bool(tips)), ends.capture(joints, **tips))


def _originals(folder: Path, source: Path, rates: Mapping[str, float]) -> Iterator[Clip]:
    """`folder` is the `source`, or holds what was unpacked from an archive in it."""
    paths = files.find(folder, "**/*")
    for index in (path for path in paths if path.name == "index.csv" and path.parent != source):
        rates = {**rates, **_rates(index)}
    paths = [path for path in paths if path.name.lower().endswith((".bvh", ".amc", *_ARCHIVES))]
    for path in progress.bar(paths, "reading", unit="file") if paths else ():
        if (suffix := path.suffix.lower()) in (".bvh", ".amc"):
            yield read_original(path, path.relative_to(folder), rates.get(path.name))
        elif folder == source:
            with (
                tempfile.TemporaryDirectory() as scratch,
                files.blaming(path, tarfile.TarError, zipfile.BadZipFile, EOFError),
            ):
                safely = {} if suffix == ".zip" else {"filter": "data"}  # zip's own unpacking stays in the folder
                shutil.unpack_archive(path, scratch, "zip" if suffix == ".zip" else "tar", **safely)  # type: ignore[arg-type]
                yield from _originals(Path(scratch), source, rates)


def _rates(index: Path) -> dict[str, float]:
    rows = read_index(index, "file", "fps")
    with files.blaming(index):
        rates = {PurePosixPath(file).name: float(fps) for file, fps in rows}
        if not all(math.isfinite(fps) and fps >= 1 for fps in rates.values()):
            raise InputError("each fps must be at least 1")
    return rates


def read_original(path: Path, relative: Path | None = None, fps: float | None = None) -> Clip:
    """A BVH or AMC file on our joints. `relative` is its place in the source, and `fps` overrides its rate."""
    relative, rig = relative or Path(path.name), _rig(path, fps)
    with files.blaming(path):
        motion = retarget.capture(rig)
    bones = np.round([node.offset for node in rig.nodes[1:]], 2).tobytes()
    return Clip(relative.as_posix(), _subject(relative), path.suffix.lower()[1:], bones, motion)


def _rig(path: Path, fps: float | None) -> Rig:
    rig = bvh.read(path) if path.suffix.lower() == ".bvh" else acclaim.read(_skeleton_of(path), path)
    if fps is None and round(rig.fps) == cmu.FPS:  # which cgspeed's conversions say of every trial
        fps = min(rig.fps, cmu.fps(path.stem))
    return dataclasses.replace(rig, fps=fps or rig.fps)


def _subject(relative: Path) -> str:
    """`cmu_02` for CMU's `02_01`; else the file's folder, or without one the start of its name."""
    if (number := cmu.number(relative.stem)) is not None:
        return f"cmu_{number:02}"
    return relative.parent.name or relative.stem.partition("_")[0]


def _skeleton_of(motion: Path) -> Path:
    beside = {path.stem.lower(): path for path in files.find(motion.parent, "*.[aA][sS][fF]")}
    subject = motion.stem.partition("_")[0]
    if skeleton_path := beside.get(motion.stem.lower()) or beside.get(subject.lower()):
        return skeleton_path
    if len(beside) == 1 and not subject.isdecimal():  # another number is another of CMU's subjects
        return beside.popitem()[1]
    raise InputError(f"{motion}: its skeleton, {subject}.asf, must lie in the same folder")
