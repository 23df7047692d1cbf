"""`jax.jit` that can keep its work on disk.

JAX's own cache spares a second run the compiling, but not the tracing, which takes longer than lifting a short clip.
"""

import contextlib
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gntcn_jax import fingerprints, memory
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz

_folder: Path | None = None
_JAX_FOLDER = "jax_compilation_cache_dir"
_ONE_AT_A_TIME = threading.Lock()


def keep_in(folder: Path) -> None:
    """From now on, in the whole process. A `JAX_COMPILATION_CACHE_DIR` of the user's holds JAX's part."""
    global _folder
    _folder = folder
    if not jax.config.values[_JAX_FOLDER]:
        jax.config.update(_JAX_FOLDER, str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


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
    if _folder is None:
        return jax.jit(function).lower(*leaves).compile()
    path = _folder / f"{name}-{fingerprints.of(signature, jax.__version__, jax.default_backend())}.npz"
    try:
        with npz.opened(path) as arrays:  # the zip's checksum finds damage
            npz.require(arrays, "traced")
            traced = bytearray(arrays["traced"])
    except InputError:
        traced = jax.export.export(jax.jit(function))(*leaves).serialize()
        with contextlib.suppress(OSError):  # a full or read-only cache only costs time
            _folder.mkdir(parents=True, exist_ok=True)
            npz.write(path, {"traced": np.frombuffer(traced, np.uint8)})

    def call(*leaves: Any) -> Any:
        return jax.export.deserialize(traced).call(*leaves)

    call.__name__ = name
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        executable = jax.jit(call).lower(*leaves).compile()
    # JAX does not write its entries atomically, and never replaces one that is broken.
    if any("persistent compilation cache" in str(warning.message) for warning in caught):
        with contextlib.suppress(OSError):
            for entry in Path(jax.config.values[_JAX_FOLDER]).glob(f"jit_{name}-*"):
                entry.unlink()
    return executable
