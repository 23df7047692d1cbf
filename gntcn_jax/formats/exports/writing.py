"""Which people go into which files, and that all of the files appear or none."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gntcn_jax import motion, scene
from gntcn_jax.animation import mannequin
from gntcn_jax.errors import InputError
from gntcn_jax.formats import atomic, characters
from gntcn_jax.formats.exports import bvh, c3d, csv_table, glb, json_table, mot, opensim_tools, series, trc
from gntcn_jax.motion import Motion
from gntcn_jax.records import Poses
from gntcn_jax.scene import subjects

FORMATS = ("bvh", "glb", "trc", "c3d", "mot", "opensim", "csv", "json")
FIGURE = "figure"
MAX_BVH_FRAMES = 5_000_000  # about 2.5 GB
_FILE_PER_PERSON = {"bvh": bvh.write, "trc": trc.write, "c3d": c3d.write, "mot": mot.write}
_TABLES = {"csv": csv_table.write, "json": json_table.write}
_RIGS = ("bvh", "glb")


def export(
    poses: Poses,
    path: Path | str,
    format: str,
    *,
    tracks: subjects.Tracks = None,
    overwrite: bool = False,
    in_place: bool = False,
    at_origin: bool = False,
    character: Path | str | None = None,
    osim: Path | str | None = None,
    model_dir: Path | str | None = None,
) -> list[Path]:
    """Writes the people in `tracks`, or everyone, and returns the files.

    Args:
        path: A file with the format's suffix, or a folder, in which the file is `poses.<format>`. BVH, TRC, C3D and
            MOT hold one person each: for several, `walk.bvh` becomes `walk_0.bvh`, `walk_1.bvh`, ... by track id.
            "opensim" fills a folder for each.
        in_place: Takes out each person's travel.
        at_origin: Starts each person above the origin, heading along the format's forward axis.
        character: For glTF, a rigged `.glb`, `.gltf` or `.vrm` in place of the built-in body; or "figure".
        osim: For "opensim", one of Rajagopal et al.'s models.
        model_dir: Where the built-in body's file is kept, in place of the cache.
    """
    if (format := format.lower()) not in FORMATS:
        raise InputError(f"unknown format {format!r}; the known ones are {', '.join(FORMATS)}")
    moved = {"in_place": in_place, "at_origin": at_origin} if format in _TABLES else {}
    for name, misplaced in {
        "character": character and format != "glb",
        "osim": osim and format != "opensim",
        **moved,
    }.items():
        if misplaced:
            raise InputError(f"--{name} has no meaning for {format}")
    if format == "opensim" and not osim:
        raise InputError("opensim needs --osim, such as the RajagopalLaiUhlrich2023.osim that comes with OpenSim")
    chosen = subjects.chosen(poses, tracks)
    if format == "bvh" and (frames := _bvh_frames(poses, chosen)) > MAX_BVH_FRAMES:
        raise InputError(
            f"every BVH starts with the clip, so these would hold {frames:,} frames in all, and the limit is "
            f"{MAX_BVH_FRAMES:,}; choose people with --track, or use glb"
        )
    people = _motions(poses, chosen, format, in_place=in_place, at_origin=at_origin)
    try:
        if osim:
            return _write_for_opensim(people, Path(path), chosen, Path(osim), overwrite)
        file = _file(Path(path), format)
        if format in _FILE_PER_PERSON:
            files, earlier = (
                [file.with_stem(f"{file.stem}_{track}") for track in chosen] if len(chosen) > 1 else [file],
                series.earlier(file),
            )
            with _drafts(files, overwrite, earlier) as drafts:
                for person, draft in zip(people, drafts, strict=True):
                    _FILE_PER_PERSON[format](person, draft)
            series.replace(file, earlier, files)
            return files
        look = _look(character, file, model_dir) if format == "glb" else None
        with _drafts([file], overwrite) as (draft,):
            if format == "glb":
                glb.write(poses, people, draft, look=look, camera=not (in_place or at_origin))
            else:
                _TABLES[format](poses if poses.camera_to_world is None else scene.with_angles(poses), chosen, draft)
        return [file]
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None


def _motions(poses: Poses, chosen: list[int], format: str, *, in_place: bool, at_origin: bool) -> Iterator[Motion]:
    for person in motion.motions(poses, chosen):
        person = person.in_place() if in_place else person
        yield person.at_origin((0, -1, 0) if format in _RIGS else (1, 0, 0)) if at_origin else person


def _look(character: Path | str | None, out: Path, model_dir: Path | str | None) -> glb.Look:
    if character is None or character == FIGURE:
        return None if character else mannequin.available(model_dir)
    file = characters.read(Path(character))
    if out.exists() and out.samefile(character):
        raise InputError(f"{out}: is the character, and the export would replace it; choose another --out")
    return file


def _write_for_opensim(
    people: Iterator[Motion], folder: Path, chosen: list[int], model: Path, overwrite: bool
) -> list[Path]:
    writers = opensim_tools.writers(model)
    folders = [folder / f"person_{track}" for track in chosen] if len(chosen) > 1 else [folder]
    with _drafts(files := [each / name for each in folders for name in writers], overwrite) as drafts:
        for person in people:
            for write in writers.values():
                write(person, drafts.pop(0))
    return files


@contextlib.contextmanager
def _drafts(files: Sequence[Path], overwrite: bool, earlier: Sequence[Path] = ()) -> Iterator[list[Path]]:
    for file in (*files, *earlier):
        if file.is_dir():
            raise InputError(f"{file}: is a folder")
        if os.path.lexists(file) and not overwrite:
            raise InputError(f"{file}: exists already; pass --overwrite to replace it")
    with contextlib.ExitStack() as stack:
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
        yield [stack.enter_context(atomic.writing(file)) for file in files]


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
