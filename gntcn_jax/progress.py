"""Progress bars, which the command line turns on and library calls leave off."""

import contextlib
import contextvars
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import tqdm

Item = TypeVar("Item")
_SHOWN = contextvars.ContextVar("progress_shown", default=False)


@contextlib.contextmanager
def shown(enabled: bool = True) -> Iterator[None]:
    """Draws the bars of everything that runs inside the block, on standard error."""
    token = _SHOWN.set(enabled)
    try:
        yield
    finally:
        _SHOWN.reset(token)


def bar(
    items: Iterable[Item],
    label: str,
    *,
    total: int | None = None,
    done: int = 0,
    unit: str = "frame",
    size: Callable[[Item], int] = lambda _: 1,
) -> Iterator[Item]:
    """Yields `items`, counting their `size` from `done` on a bar if bars are shown."""
    with tqdm.tqdm(
        desc=label, total=total, initial=done, unit=unit, mininterval=0.5, disable=not _SHOWN.get()
    ) as drawn:
        for item in items:
            yield item
            drawn.update(size(item))
