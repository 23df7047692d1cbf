"""`jax.jit` that keeps its work on disk.

JAX's own cache spares a second run the compiling, but not the tracing, which takes longer than lifting a short clip.
"""

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

from gntcn_jax import cache, fingerprints, memory
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz

_folder: Path | None = None
_JAX_FOLDER = "jax_compilation_cache_dir"
_ONE_AT_A_TIME = threading.Lock()


def keep_in(folder: Path) -> None:
    """Traces too, from now on. It is for commands: a program could patch a function, and spoil the traces of all."""
    global _folder
    _folder = folder


@contextlib.contextmanager
def _jax_cache() -> Iterator[Path]:
    """The user's `JAX_COMPILATION_CACHE_DIR`; or else ours, without leaving a change in their program's JAX."""
    if theirs := jax.config.values[_JAX_FOLDER]:
        yield Path(theirs)
        return

    def switch(settings: dict[str, Any]) -> None:
        for name, value in settings.items():
            jax.config.update(name, value)
        compilation_cache.reset_cache()

    folder = _folder or cache.folder() / "compiled"
    ours = {_JAX_FOLDER: str(folder), "jax_persistent_cache_min_compile_time_secs": 0}
    before = {name: jax.config.values[name] for name in ours}
    switch(ours)
    try:
        yield folder
    finally:
        switch(before)


class Function:
    """Decorates a function of pytrees that returns plain tuples of arrays. Its keyword arguments are static."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.versions: dict[object, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any, **static: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)
        signature = (tree, tuple(map(jax.typeof, leaves)), tuple(static.items()))

        def flat(*leaves: Any) -> Any:
            return self._function(*jax.tree.unflatten(tree, leaves), **static)

        with _ONE_AT_A_TIME:
            if signature not in self.versions:
                self.versions[signature] = _compile(flat, self._function.__name__, leaves, signature)
                memory.give_back()
        return self.versions[signature](*leaves)


def _compile(function: Callable[..., Any], name: str, leaves: list[Any], signature: object) -> Callable[..., Any]:
    call = function if _folder is None else _traced(function, _folder, name, leaves, signature)
    call.__name__ = name
    with _jax_cache() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        executable = jax.jit(call).lower(*leaves).compile()
    # JAX does not write its entries atomically, and never replaces one that is broken.
    if any("persistent compilation cache" in str(warning.message) for warning in caught):
        with contextlib.suppress(OSError):
            for entry in folder.glob(f"jit_{name}-*"):
                entry.unlink()
    return executable


def _traced(
    function: Callable[..., Any], folder: Path, name: str, leaves: list[Any], signature: object
) -> Callable[..., Any]:
    path = folder / f"{name}-{fingerprints.of(signature, jax.__version__, jax.default_backend())}.npz"
    try:
        with npz.opened(path) as arrays:  # the zip's checksum finds damage
            npz.require(arrays, "traced")
            traced = bytearray(arrays["traced"])
    except InputError:
        traced = jax.export.export(jax.jit(function))(*leaves).serialize()
        with contextlib.suppress(OSError):  # a full or read-only cache only costs time
            folder.mkdir(parents=True, exist_ok=True)
            npz.write(path, {"traced": np.frombuffer(traced, np.uint8)})

    return lambda *leaves: jax.export.deserialize(traced).call(*leaves)
