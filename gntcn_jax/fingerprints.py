"""Short names for what a saved piece of work depends on, so that it is reused only for the same work."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path


def of(*values: object, files: Iterable[Path] = ()) -> str:
    """Of the `repr` of `values`, the names, sizes and times of `files`, and this package's code."""
    states = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return hashlib.sha256(repr((values, states, _code())).encode()).hexdigest()[:32]


@functools.cache
def _code() -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).digest()
