"""Keeping the cores busy. NumPy, OpenCV, FFmpeg, LiteRT and JAX all compute without Python's lock."""

import collections
import itertools
import os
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
