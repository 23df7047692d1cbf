"""The output folder: it receives all of a run's results, or none. Work in progress lies in a hidden folder in it."""

import contextlib
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import filelock

from gntcn_jax.errors import InputError

KEYPOINTS, POSES, OVERLAY, VIEWER = "keypoints.npz", "poses.npz", "overlay.mp4", "viewer.html"
DERIVED = (POSES, OVERLAY, VIEWER)
ALL = (KEYPOINTS, *DERIVED)
UNFINISHED = ".gntcn-unfinished"


@contextlib.contextmanager
def workspace(out: Path) -> Iterator[Path]:
    """Yields the hidden folder, to one process at a time. It stays only if the block leaves something in it."""
    work, created = out / UNFINISHED, []
    try:
        created = [folder for folder in (out, *out.parents) if not folder.exists()]
        work.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(work / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{out}: another run is writing there; wait for it, or choose another --out") from None
        try:
            with lock:
                yield work
        finally:
            with contextlib.suppress(OSError):
                (work / "lock").unlink()
    except OSError as error:
        raise InputError(f"{out}: cannot write results there: {error.strerror or error}") from error
    finally:
        for folder in (work, *created):
            with contextlib.suppress(OSError):
                folder.rmdir()  # only while it is empty


@contextlib.contextmanager
def staged(out: Path, names: Sequence[str], *, overwrite: bool, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yields a scratch folder in the `workspace`, whose files move into `out` if the block ends without an exception.

    `names` are the files that count as results. With `overwrite`, old ones are replaced, or removed if the block
    wrote none of that name, since it would show another run's poses.
    """
    with workspace(out) as work:
        drafts, moving = work / "drafts", work / "moving"
        # A run that was killed between two renames has left a mixture, which is nobody's result.
        _check_free([out / name for name in names], overwrite or moving.exists(), inputs)
        shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir()
        try:
            yield drafts
            moving.touch()
            for name in names:
                if (drafts / name).exists():
                    (drafts / name).replace(out / name)
                elif os.path.lexists(out / name):
                    logging.getLogger(__name__).warning(f"{out / name} showed an earlier result, and is removed")
                    (out / name).unlink()
            moving.unlink()
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


def _check_free(files: Sequence[Path], overwrite: bool, inputs: Sequence[Path]) -> None:
    present = [file for file in files if os.path.lexists(file)]
    for file in present:
        if file.is_dir():
            raise InputError(f"{file}: is a folder, where a result must go; choose another --out")
        if file.exists() and any(source.exists() and file.samefile(source) for source in inputs):
            raise InputError(f"{file}: is an input, and a result would replace it; choose another --out")
    if present and not overwrite:
        listed = ", ".join(file.name for file in present)
        raise InputError(f"{present[0].parent}: already holds results ({listed}); choose another --out or --overwrite")
