"""Which people go into which files, and that all of the files appear or none."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gntcn_jax.errors import InputError
from gntcn_jax.formats import atomic
from gntcn_jax.formats.exports import bvh, c3d, csv_table, glb, json_table, motion, series, trc
from gntcn_jax.records import Poses

_FILE_PER_PERSON = {"bvh": bvh.write, "trc": trc.write, "c3d": c3d.write}
_FILE_FOR_ALL = {"glb": glb.write, "csv": csv_table.write, "json": json_table.write}
FORMATS = ("bvh", "glb", "trc", "c3d", "csv", "json")
MAX_BVH_FRAMES = 5_000_000  # about 2.5 GB
_IDS_IN_A_MESSAGE = 20


def export(
    poses: Poses, path: Path | str, format: str, *, tracks: Iterable[int] | None = None, overwrite: bool = False
) -> list[Path]:
    """Writes the people in `tracks`, or everyone, and returns the files.

    `path` is a file with the format's suffix, or a folder, in which the file is `poses.<format>`. BVH, TRC and C3D
    hold one person each: for several, `walk.bvh` becomes `walk_0.bvh`, `walk_1.bvh`, ... by track id.
    """
    format = format.lower()
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}; the known ones are {', '.join(FORMATS)}")
    chosen = _chosen(poses, tracks)
    if format == "bvh" and (frames := _bvh_frames(poses, chosen)) > MAX_BVH_FRAMES:
        raise InputError(
            f"every BVH starts with the clip, so these would hold {frames:,} frames in all, and the limit is "
            f"{MAX_BVH_FRAMES:,}; choose people with --track, or use glb"
        )
    try:
        file = _file(Path(path), format)
        several = format in _FILE_PER_PERSON and len(chosen) > 1
        files = [file.with_stem(f"{file.stem}_{track}") for track in chosen] if several else [file]
        earlier = series.earlier(file) if format in _FILE_PER_PERSON else []
        for each in (*files, *earlier):
            _check_free(each, overwrite)
        file.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            drafts = [stack.enter_context(atomic.writing(each)) for each in files]
            if format in _FILE_FOR_ALL:
                _FILE_FOR_ALL[format](poses, chosen, drafts[0])
            else:
                for person, draft in zip(motion.motions(poses, chosen), drafts, strict=True):
                    _FILE_PER_PERSON[format](person, draft)
        if format in _FILE_PER_PERSON:
            series.replace(file, earlier, files)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    return files


def _chosen(poses: Poses, tracks: Iterable[int] | None) -> list[int]:
    known = np.unique(poses.track_id).tolist()
    if not known:
        raise InputError("the poses hold nobody, so there is nothing to export")
    chosen = known if tracks is None else sorted(set(tracks))
    if unknown := sorted(set(chosen) - set(known)):
        listed = ", ".join(map(str, known[:_IDS_IN_A_MESSAGE])) + ", ..." * (len(known) > _IDS_IN_A_MESSAGE)
        raise InputError(f"the poses have no track {unknown[0]!r}; their tracks are {listed}")
    if not chosen:
        raise InputError("no track was chosen, so there is nothing to export")
    return chosen


def _bvh_frames(poses: Poses, chosen: list[int]) -> int:
    return sum(int(poses.frame[rows[-1]]) + 1 for track, rows in poses.tracks() if track in chosen)


def _file(path: Path, format: str) -> Path:
    if path.is_dir() or not path.suffix:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: is no folder; give a folder, or a file name that ends in .{format}")
        return path / f"poses.{format}"
    if path.suffix.lower() != f".{format}":
        raise InputError(f"{path}: the name of a {format} file must end in .{format}")
    return path


def _check_free(file: Path, overwrite: bool) -> None:
    if file.is_dir():
        raise InputError(f"{file}: is a folder")
    if os.path.lexists(file) and not overwrite:
        raise InputError(f"{file}: exists already; pass --overwrite to replace it")
