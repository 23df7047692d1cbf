"""Reading pickled data without running its code.

A pickle can call any function that it names. Here each name of plain data is bound to a checked stand-in, and every
other name is refused. NumPy's own constructors trust their arguments, so they are never called directly either.
"""

import dataclasses
import io
import math
import pickle
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import IO, Any, ClassVar

import numpy as np

from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz


class Inert:
    """Has the attributes of a pickled object, and nothing of its class."""


def loads(data: bytes, *, classes: Sequence[type] = (), inert: Collection[str] = ()) -> Any:
    """The containers, scalars and NumPy arrays in a pickle. Python 2's strings are read as Latin-1.

    Objects of `classes` are read too, by setting their attributes. Those of the packages in `inert` become `Inert`.
    Raises `InputError` if the pickle is damaged or holds anything else.
    """
    try:
        unpickler = _Unpickler(io.BytesIO(data), encoding="latin1")
        unpickler.classes = {(each.__module__, each.__name__): each for each in classes}
        unpickler.inert = inert
        return unpickler.load()
    except InputError:
        raise
    except Exception as error:  # the pickle module documents no bounds on what damaged input raises
        raise InputError(f"not a readable pickle ({type(error).__name__}: {error})") from None


def load_npz(path: Path) -> dict[str, np.ndarray]:
    """All arrays of an `.npz`, also those of objects. A saved dict is an array without axes: take its `.item()`."""
    with npz.opened(path) as arrays:
        archive = arrays.zip  # type: ignore[attr-defined]
        result = {}
        for name in archive.namelist():
            with archive.open(name) as member:
                result[name.removesuffix(".npy")] = _read_npy(member)
        return result


def _read_npy(file: IO[bytes]) -> np.ndarray:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    *_, dtype = read_header(file)
    if dtype.hasobject:
        return np.asarray(loads(file.read()))
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


@dataclasses.dataclass
class _Dtype:
    """Stands in for a dtype, whose pickled state could otherwise pass raw bytes off as pointers."""

    value: np.dtype


def _dtype(code: str, *_flags: bool) -> _Dtype:
    if not re.fullmatch(r"[biufcSUO]\d{1,6}", code):
        raise InputError(f"the pickle holds an array of type {code!r}, which is not plain data")
    return _Dtype(np.dtype("O" if code[0] == "O" else code))


def _bytes(data: str | bytes | bytearray = b"", *_encoding: str) -> bytes:
    return data.encode("latin1") if isinstance(data, str) else b"".join([data])


def _from_buffer(data: str | bytes | bytearray, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(_bytes(data), dtype.value).reshape(shape, order=order).copy()


def _scalar(dtype: _Dtype, data: str | bytes) -> Any:
    return _from_buffer(data, dtype, (), "C")[()] if data else dtype.value.type()


def _fill(array: np.ndarray, shape: tuple[int, ...], dtype: _Dtype, fortran: Any, data: Any) -> None:
    objects = dtype.value.hasobject
    data = list(data) if objects else _bytes(data)
    if len(data) != math.prod(map(int, shape)) * (1 if objects else dtype.value.itemsize):
        raise InputError(f"the pickle holds an array whose data does not fit its shape {shape}")
    array.__setstate__((1, shape, dtype.value, fortran, data))


_STAND_INS: dict[tuple[str, str], Callable[..., Any] | None] = {
    ("numpy", "dtype"): _dtype,
    ("numpy", "ndarray"): None,  # only ever an argument of _reconstruct
    ("numpy.core.multiarray", "_reconstruct"): lambda *_: np.empty(0),
    ("numpy.core.multiarray", "scalar"): _scalar,
    ("numpy.core.numeric", "_frombuffer"): _from_buffer,
    ("_codecs", "encode"): _bytes,
    ("builtins", "bytes"): _bytes,
    ("builtins", "complex"): complex,
    ("builtins", "frozenset"): frozenset,
    ("builtins", "set"): set,
    ("builtins", "object"): None,  # only ever an argument of _reconstructor
    ("collections", "OrderedDict"): dict,
    ("copyreg", "_reconstructor"): lambda *_: Inert(),
}


class _Unpickler(pickle._Unpickler):
    """Python's unpickler, which unlike the one in C lets a subclass decide how objects receive their state."""

    stack: list[Any]
    classes: dict[tuple[str, str], type]
    inert: Collection[str]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in self.classes:
            return self.classes[module, name]
        if module.partition(".")[0] in self.inert:
            return Inert
        key = (
            module.replace("copy_reg", "copyreg")
            .replace("numpy._core", "numpy.core")
            .replace("__builtin__", "builtins"),
            name,
        )
        if key not in _STAND_INS:
            raise InputError(f"the pickle asks for {module}.{name}; only plain data and NumPy arrays are read")
        return _STAND_INS[key]

    def load_build(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        if isinstance(target, _Dtype):
            target.value = target.value.newbyteorder(state[1])
        elif isinstance(target, np.ndarray):
            _fill(target, *state[-4:])
        elif type(target) in (Inert, *self.classes.values()):
            vars(target).update(state)
        else:
            raise InputError("the pickle holds an object that is not plain data")

    dispatch: ClassVar[dict[int, Any]] = {**pickle._Unpickler.dispatch, pickle.BUILD[0]: load_build}
