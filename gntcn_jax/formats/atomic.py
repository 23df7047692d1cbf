"""Writing files so that nobody ever finds half of one."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a scratch path of the same name, which replaces `path` if the block ends without an exception."""
    with tempfile.TemporaryDirectory(prefix=".gntcn-", dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
