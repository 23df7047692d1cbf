"""Several videos in one go, each into a folder of its own."""

import dataclasses
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gntcn_jax import fingerprints, pipeline, results
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.formats.folders import videos_in
from gntcn_jax.options import PathLike
from gntcn_jax.records import Poses


@dataclasses.dataclass(frozen=True)
class Outcome:
    video: Path
    out: Path
    result: Poses | InputError


def run_many(videos: Sequence[PathLike], out: PathLike, **options: Any) -> Iterator[Outcome]:
    """Runs each video, also those in folders, into `out/<its name>`, and yields how that went. `options` are `run`'s.

    A bad video does not stop the rest. Until all have succeeded, the same call again skips those that did.
    """
    runner, clips = (
        pipeline.Runner(**options),
        [each for path in map(Path, videos) for each in videos_in(path) or [path]],
    )
    _ = runner.detector  # without it every video would fail alike
    settings = sorted((name, value) for name, value in options.items() if name != "overwrite")
    models = [Path(path) for path in (runner.settings.weights, runner.settings.smpl) if path is not None]
    with results.workspace(Path(out)) as work:
        (finished := work / "finished").mkdir(exist_ok=True)
        failed = False
        try:
            for video, name in _names(clips).items():
                folder = Path(out) / name
                result: Poses | InputError
                try:
                    files = [*models, *(sorted(video.iterdir()) if video.is_dir() else [video])]
                    mark = finished / fingerprints.of(name, settings, files=files)
                    result = _finished(mark, folder) or runner(video, folder)
                    mark.write_text(fingerprints.of(files=[folder / results.POSES]), encoding="ascii")
                except InputError as error:
                    failed, result = True, error
                except OSError as error:
                    failed, result = True, InputError(f"{video}: {error.strerror}")
                yield Outcome(video, folder, result)
            if not failed:
                shutil.rmtree(finished)
        finally:
            if finished.is_dir() and not any(finished.iterdir()):
                finished.rmdir()


def _finished(mark: Path, folder: Path) -> Poses | None:
    """The poses that this very job wrote, if they are still there."""
    path = folder / results.POSES
    if mark.is_file() and path.is_file() and mark.read_bytes() == fingerprints.of(files=[path]).encode():
        return npz.read_poses(path)
    return None


def _names(videos: Sequence[Path]) -> dict[Path, str]:
    """Each video's stem; or, where two share one, as much more of their paths as tells all apart."""
    whole = {Path(os.path.abspath(video)): video for video in videos}  # noqa: PTH100 - a link keeps its own name
    common = os.path.commonpath([path.parent for path in whole]) if whole else ""
    relative = [path.relative_to(common) for path in whole]
    # The stem of "...mp4" would lead out of the folder, and that of a hidden file could be the workspace's name.
    relative = [path.with_name(path.name.replace(".", "_")) if path.name[:1] == "." else path for path in relative]
    for names in (
        [path.stem for path in relative],
        [str(path.parent / path.stem) for path in relative],
        [str(path.parent / path.name.replace(".", "_")) for path in relative],
    ):
        if len({name.casefold() for name in names}) == len(names):
            return dict(zip(whole.values(), names, strict=True))
    raise InputError("two videos' names differ only in letter case or dots, so their results would share a folder")
