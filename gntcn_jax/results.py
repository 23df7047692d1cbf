"""The output folder: it receives all of a run's files, or stays as it was."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from gntcn_jax.errors import InputError

KEYPOINTS, POSES, OVERLAY, VIEWER = "keypoints.npz", "poses.npz", "overlay.mp4", "viewer.html"


@contextlib.contextmanager
def staged(out: Path, names: Sequence[str], *, overwrite: bool, inputs: Sequence[Path]) -> Iterator[Path]:
    """Yields a scratch folder, whose files move into `out` if the block ends without an exception.

    `names` are the files that count as results. With `overwrite`, old ones are replaced, or removed if the block
    wrote none of that name, since it would show another run's poses.
    """
    created: list[Path] = []
    try:
        _check_free([out / name for name in names], overwrite, inputs)
        created = [folder for folder in (out, *out.parents) if not folder.exists()]
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".gntcn-", dir=out) as scratch:
            yield Path(scratch)
            for name in names:
                if (draft := Path(scratch) / name).exists():
                    draft.replace(out / name)
                else:
                    (out / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot write results there: {error.strerror or error}") from error
    finally:
        for folder in created:
            with contextlib.suppress(OSError):
                folder.rmdir()  # only while it is empty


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
