"""Finding a download's files, and naming the one that is at fault."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from gntcn_jax import errors as faults
from gntcn_jax.errors import InputError


def natural(name: str | Path) -> tuple[str | int, ...]:
    """A key that sorts TS2 before TS10, and under which TS1 and ts01 are equal."""
    parts = re.split(r"([0-9]+)", str(name).casefold())
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))


def find(folder: Path, pattern: str) -> list[Path]:
    """The matches of `pattern` in natural order, without hidden files such as those that macOS adds to archives."""
    return sorted((path for path in folder.glob(pattern) if not path.name.startswith(".")), key=natural)


@contextlib.contextmanager
def blaming(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Reports what goes wrong in the block as the fault of `path`. `errors` are a parser's own exceptions."""
    malformed: tuple[type[Exception], ...] = (ValueError, IndexError, TypeError, *errors)
    with faults.blaming(path):
        try:
            yield
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"lacks {error}") from None
        except malformed as error:
            raise InputError(f"not in the expected form ({error})") from None
