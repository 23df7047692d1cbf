"""C3D (c3d.org): one person's markers, in millimetres, z up; Intel byte order, floating point."""

import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gntcn_jax.errors import InputError
from gntcn_jax.formats.exports import markers
from gntcn_jax.motion import Motion

MAX_FRAMES = 2**16 - 2
"""The header counts frames in 16 bits. The last value announces extensions on which readers disagree."""
_BLOCK = 512
_PARAMETER_BLOCKS = 4
_DATA_START = 2 + _PARAMETER_BLOCKS
_KEY, _INTEL = 0x50, 84
_FLOATS = -1.0
"""A negative scale says that points are floats."""

Value = int | float | str | tuple[str, ...]


def write(motion: Motion, path: Path) -> None:
    """The file starts with the clip. Until the person appears, their points are marked invalid."""
    named = markers.of(motion)
    frames, points = motion.first_frame + len(motion.joints), len(named)
    if frames > MAX_FRAMES:
        raise InputError(f"{path.name}: would have {frames} frames and C3D's limit is {MAX_FRAMES}; TRC has no limit")
    groups: dict[str, dict[str, Value]] = {
        "POINT": {
            "USED": points,
            "FRAMES": frames,
            "DATA_START": _DATA_START,
            "SCALE": _FLOATS,
            "RATE": motion.fps,
            "UNITS": "mm",
            "X_SCREEN": "+X",
            "Y_SCREEN": "+Z",
            "LABELS": tuple(named),
            "DESCRIPTIONS": tuple("virtual" if name in markers.VIRTUAL else "estimated" for name in named),
        },
        "ANALOG": {"USED": 0, "RATE": 0.0, "GEN_SCALE": 1.0},
        "FORCE_PLATFORM": {"USED": 0},
        "MANUFACTURER": {"SOFTWARE": "gntcn"},
    }
    header = struct.pack("<BB5HfHHf", 2, _KEY, points, 0, 1, frames, 0, _FLOATS, _DATA_START, 0, motion.fps)
    parameters = bytes([1, _KEY, _PARAMETER_BLOCKS, _INTEL]) + _parameters(groups)
    data = np.zeros((frames, points, 4), "<f4")  # the fourth word is the residual: 0 is "computed", -1 "invalid"
    data[: motion.first_frame, :, 3] = -1
    data[motion.first_frame :, :, :3] = 1000 * np.stack(list(named.values()), 1)
    sections = [header.ljust(_BLOCK, b"\0"), parameters.ljust(_PARAMETER_BLOCKS * _BLOCK, b"\0"), data.tobytes()]
    path.write_bytes(b"".join(sections) + bytes(-data.nbytes % _BLOCK))


def _parameters(groups: Mapping[str, Mapping[str, Value]]) -> bytes:
    records = []
    for number, (group, values) in enumerate(groups.items(), 1):
        records.append(_record(group, -number, b""))
        records += [_record(name, number, _value(value)) for name, value in values.items()]
    return b"".join(records)


def _record(name: str, group: int, body: bytes) -> bytes:
    """A name, the distance to the next record, the body, and an empty description."""
    return struct.pack("<bb", len(name), group) + name.encode() + struct.pack("<h", len(body) + 3) + body + b"\0"


def _value(value: Value) -> bytes:
    """The size of an element (-1 for text), the count and sizes of the dimensions, and the elements."""
    if isinstance(value, int):
        return struct.pack("<bBH", 2, 0, value)
    if isinstance(value, float):
        return struct.pack("<bBf", 4, 0, value)
    if isinstance(value, str):
        return struct.pack("<bBB", -1, 1, len(value)) + value.encode()
    width = max(map(len, value))
    return struct.pack("<bBBB", -1, 2, width, len(value)) + "".join(text.ljust(width) for text in value).encode()
