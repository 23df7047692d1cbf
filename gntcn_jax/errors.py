"""The one exception that users are meant to see."""

import contextlib
import re
from collections.abc import Iterator


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the file or option, and the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(re.sub(r"(\b[A-Za-z]{2,}:/+)\S*@", r"\1", message))  # a URL's password


@contextlib.contextmanager
def blaming(path: object) -> Iterator[None]:
    """Reports bad input in the block, and what the system refuses, as faults of this file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
