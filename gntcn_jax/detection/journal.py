"""Saving the detection loop as it goes. Each save adds a file of the new rows, and replaces the loop's state."""

import contextlib
import logging
import pickle
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz, safe_pickle

SAVE_EVERY_S = 2.0
_WORK_PER_SAVE = 50  # in a crowd a save takes longer, and they are spaced to stay at 2% of the time
_log = logging.getLogger(__name__)


@contextlib.contextmanager
def kept(workspace: Path, job: str) -> Iterator["Journal"]:
    """A journal that outlasts an interruption, a full disk or a refusal, but not success."""
    folder = workspace / "detection"
    try:
        yield Journal(folder, job)
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()  # only while it is empty


class Journal:
    """`job` stands for all that the result depends on. What another job saved in `folder` is ignored."""

    def __init__(self, folder: Path, job: str) -> None:
        self._folder, self._job = folder, job
        self._pieces, self._saved_bytes = 0, dict[int, int]()
        self._next_save = time.monotonic() + SAVE_EVERY_S

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next_save

    def save(self, state: Any, logs: Sequence[bytearray]) -> None:
        """`state` is plain data and objects of the classes that `restore` will be given. `logs` only grow."""
        start = time.monotonic()
        self._folder.mkdir(exist_ok=True)
        self._write(str(self._pieces), [log[self._saved_bytes.get(index, 0) :] for index, log in enumerate(logs)])
        self._write("state", [pickle.dumps((self._pieces + 1, state), protocol=4)])
        self._pieces, self._saved_bytes = self._pieces + 1, dict(enumerate(map(len, logs)))
        self._next_save = time.monotonic() + max(SAVE_EVERY_S, _WORK_PER_SAVE * (time.monotonic() - start))

    def restore(self, classes: Sequence[type], logs: Sequence[bytearray]) -> Any:
        """Fills the empty `logs`, and returns the last state; None if there is none, or a damaged or another job's."""
        if not (self._folder / "state.npz").exists():
            return None
        try:
            pieces, state = safe_pickle.loads(*self._read("state", 1), classes=classes)
            for piece in range(pieces):
                for log, more in zip(logs, self._read(str(piece), len(logs)), strict=True):
                    log.extend(more)
        except InputError as error:
            _log.warning(f"{error}; detection starts from the beginning")
            for log in logs:
                log.clear()
            (self._folder / "state.npz").unlink()  # or it could come to stand beside newer pieces
            return None
        self._pieces, self._saved_bytes = pieces, dict(enumerate(map(len, logs)))
        return state

    def _write(self, stem: str, parts: Sequence[bytes | bytearray]) -> None:
        arrays = {str(index): np.frombuffer(part, np.uint8) for index, part in enumerate(parts)}
        npz.write(self._folder / f"{stem}.npz", {"job": self._job, **arrays}, compressed=False)

    def _read(self, stem: str, count: int) -> list[bytes]:
        names = list(map(str, range(count)))
        with npz.opened(self._folder / f"{stem}.npz") as arrays:
            npz.require(arrays, "job", *names)
            if npz.text(arrays["job"]) != self._job:
                raise InputError("was saved for another video, camera, detector or version")
            return [arrays[name].tobytes() for name in names]
