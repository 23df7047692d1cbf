"""Keeping the cores busy. NumPy, OpenCV, FFmpeg, LiteRT and JAX all compute without Python's lock."""

import collections
import contextlib
import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_MAX_THREADS = 8  # past this, the Python between the calls holds them up


def count() -> int:
    """How many threads are worth having."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_THREADS)


def mapped(function: Callable[[Item], Result], items: Iterable[Item], *, workers: int, lead: int) -> Generator[Result]:
    """`map` on other threads, which run at most `lead` items ahead of the reader."""
    pool = ThreadPoolExecutor(workers)
    pending: collections.deque[Future[Result]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > lead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterable[Item], lead: int) -> Generator[Item]:
    """The same items, made on another thread while the reader works on the ones before."""
    source, end = iter(items), object()
    made: Generator[Any] = mapped(lambda _: next(source, end), itertools.count(), workers=1, lead=lead)
    try:
        while (item := next(made)) is not end:
            yield item
    finally:
        made.close()


def uninterrupted(work: Callable[[], Result]) -> Result:
    """Starts `work` again after each Ctrl-C: for the short steps that must not be left half done."""
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            return work()


def latest(items: Generator[Item]) -> Generator[Item]:
    """The first item, and from then on the newest: they are made on another thread, and dropped if nobody asks."""
    newest: list[Item] = []
    ended: list[Exception | None] = []
    changed, closed = threading.Condition(), threading.Event()

    def make() -> None:
        failure = None
        try:
            for item in itertools.takewhile(lambda _: not closed.is_set(), items):
                with changed:
                    newest[:] = [item]
                    changed.notify()
        except Exception as error:
            failure = error
        with changed:
            ended.append(failure)
            changed.notify()

    with contextlib.closing(items):
        yield from itertools.islice(items, 1)
        (maker := threading.Thread(target=make, daemon=True)).start()
        try:
            while not ended or newest:
                with changed:
                    changed.wait_for(lambda: newest or ended, 0.1)  # on Windows, Ctrl-C does not end a wait
                    taken, newest[:] = newest[:], []
                yield from taken
        finally:
            closed.set()
            uninterrupted(maker.join)
    if ended[0]:
        raise ended[0]
