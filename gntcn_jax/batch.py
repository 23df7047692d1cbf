"""Several videos in one go, each into a folder of its own."""

import dataclasses
import functools
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gntcn_jax import fingerprints, pipeline, results, workers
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


def run_many(
    videos: Sequence[PathLike] | PathLike, out: PathLike, *, scheduler: str | None = None, **options: Any
) -> Iterator[Outcome]:
    """Runs each video, also those in folders, into `out/<its name>`, and yields how that went. `options` are `run`'s.

    A bad video does not stop the rest. Until all have succeeded, the same call again skips those that did. With the
    address of a Dask `scheduler`, its workers do the work, and outcomes come in the order in which they finish.
    """
    runner = pipeline.Runner(**options)
    paths = map(Path, [videos] if isinstance(videos, str | os.PathLike) else videos)
    names = _names([each for path in paths for each in videos_in(path) or [path]])
    if scheduler is None:
        _ = runner.detector  # without it every video would fail alike
    settings = sorted((name, value) for name, value in options.items() if name != "overwrite")
    models = [Path(path) for path in (runner.settings.weights, runner.settings.smpl) if path is not None]
    with results.workspace(Path(out)) as work:
        (finished := work / "finished").mkdir(exist_ok=True)
        failed, waiting = False, {}
        try:
            for video, name in names.items():
                folder = Path(out) / name
                try:
                    files = [*models, *(sorted(video.iterdir()) if video.is_dir() else [video])]
                    mark = finished / fingerprints.of(name, settings, files=files)
                except OSError as error:
                    failed = True
                    yield Outcome(video, folder, InputError(f"{video}: {error.strerror}"))
                    continue
                if mark.is_file() and (folder / results.POSES).is_file() and mark.read_bytes() == _stamp(folder):
                    yield Outcome(video, folder, npz.read_poses(folder / results.POSES))
                else:
                    waiting[name] = video, folder, mark
            if scheduler is None:
                done = workers.run_here({name: functools.partial(runner, *job[:2]) for name, job in waiting.items()})
            else:
                done = workers.run_on_cluster(
                    {name: task(*job[:2], options) for name, job in waiting.items()}, scheduler
                )
            for name, failure in done:
                video, folder, mark = waiting[name]
                if failure is None:
                    mark.write_bytes(_stamp(folder))
                    yield Outcome(video, folder, npz.read_poses(folder / results.POSES))
                elif isinstance(failure, InputError):
                    failed = True
                    yield Outcome(video, folder, failure)
                else:
                    raise failure
            if not failed:
                shutil.rmtree(finished)
        finally:
            if finished.is_dir() and not any(finished.iterdir()):
                finished.rmdir()


def task(video: Path, folder: Path, options: Mapping[str, Any]) -> Callable[[], None]:
    """`run` for another process, which may have another working directory."""
    paths = {name: Path(options[name]).absolute() for name in ("weights", "smpl", "model_dir") if options.get(name)}
    return functools.partial(_run, video.absolute(), folder.absolute(), {**options, **paths})


def _run(video: Path, folder: Path, options: Mapping[str, Any]) -> None:
    pipeline.run(video, folder, **options)  # the poses stay where they are


def _stamp(folder: Path) -> bytes:
    """Tells the poses that this very job wrote from any others."""
    return fingerprints.of(files=[folder / results.POSES]).encode()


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
