"""Runs tasks in this process, in another, or on a Dask cluster. One that fails costs only itself."""

import concurrent.futures
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool

from gntcn_jax.errors import InputError

Tasks = Mapping[str, Callable[[], object]]
Outcomes = Iterator[tuple[str, BaseException | None]]
"""Each task's name and what it raised, as they finish."""


def _end_with_parent() -> None:
    """A pool's process outlives a parent that is killed, and would go on writing beside the resumed job."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def run_here(tasks: Tasks) -> Outcomes:
    """One after the other, in this process. Only bad input is survived."""
    for name, task in tasks.items():
        failure = None
        try:
            task()
        except InputError as error:
            failure = error
        yield name, failure


def run_locally(tasks: Tasks) -> Outcomes:
    """One after the other, in a child process that is replaced if it dies."""
    waiting = list(tasks)[::-1]
    spawn = multiprocessing.get_context("spawn")  # JAX's threads do not survive a fork
    while waiting:
        with concurrent.futures.ProcessPoolExecutor(1, spawn, initializer=_end_with_parent) as pool:
            error = None
            while waiting and not isinstance(error, BrokenProcessPool):
                name = waiting.pop()
                error = pool.submit(tasks[name]).exception()
                yield name, error


def run_on_cluster(tasks: Tasks, scheduler: str) -> Outcomes:
    """On the workers of the Dask scheduler at this address."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install '.[dask]' in the checkout") from None
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler={scheduler}: {error}") from None
    with client:
        names = {client.submit(task, pure=False): name for name, task in tasks.items()}
        for future in distributed.as_completed(names, loop=client.loop):
            if future.cancelled():
                raise InputError(f"--scheduler={scheduler}: the cluster dropped the job; run it again to resume")
            yield names.pop(future), future.exception()
