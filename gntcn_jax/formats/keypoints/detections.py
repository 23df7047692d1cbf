"""What a tool's file says, before the user's flags fill in the rest."""

import collections
import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float

from gntcn_jax import checks
from gntcn_jax.errors import InputError

Content = TypeVar("Content")


class Frame(NamedTuple):
    number: int
    clip: str = ""
    """Tells apart the videos of a file that holds several."""


class Person(NamedTuple):
    points: Float[np.ndarray, "points 3"]
    """x, y and the tool's score."""
    id: int | None = None


@dataclasses.dataclass(frozen=True)
class Detections:
    frames: Mapping[Frame, Sequence[Person]]
    """Every frame that the file lists, also those with nobody."""
    names: Sequence[str] | None = None
    """The file's names for its points, or their numbers in a layout."""
    usual_layout: str | None = None
    """What the tool means by a number of points that several layouts share."""
    image_size: tuple[int, int] | None = None
    normalised: bool | None = False
    """Whether x and y are fractions of the image's width and height, not pixels. None: the tool writes either."""


def triples(values: Any) -> Float[np.ndarray, "points 3"]:
    """From x, y, score, x, y, score, ..."""
    points = np.array(values, float)
    if points.size % 3 or (points.ndim != 1 and points.shape[1:] != (3,)):
        raise InputError(f"a person has {points.size} keypoint values, which are not triples of x, y and a score")
    return points.reshape(-1, 3)


def whole_number(value: Any, what: str) -> int:
    """Also from a list of one, and from 3.0 or "3"."""
    number = np.array(value, float)
    if number.size != 1 or not number.item().is_integer() or abs(number.item()) > 2**53:
        raise InputError(f"{what} is {value!r:.40}, not a whole number of at most 15 digits")
    return int(number.item())


def identity(value: Any) -> int | None:
    """An id, or None for the ways in which tools say that they have none. Of merged boxes' ids, the first."""
    while isinstance(value, list) and value:
        value = value[0]
    number = -1 if value in (None, []) else whole_number(value, "a person's id")
    return number if number >= 0 else None


def one_size(sizes: Sequence[tuple[Any, Any]]) -> tuple[int, int] | None:
    """The size that a file's images share, if it gives any."""
    distinct = [checks.image_size(size) for size in dict.fromkeys(sizes)]
    if len(distinct) > 1:
        examples = " and ".join(f"{width}x{height}" for width, height in distinct[:2])
        raise InputError(f"holds images of several sizes ({examples}); give one video at a time")
    return distinct[0] if distinct else None


def by_name(images: Mapping[str, Content]) -> dict[Frame, Content]:
    """Numbers frames by their files' names.

    Among names that differ only in their digits, the last number that varies is the frame's, and the rest of the
    path names its clip: "cam1_0007_v2.json" is frame 7 of "cam1_#_v2".
    """
    alike: dict[tuple[str, ...], dict[str, list[str]]] = collections.defaultdict(dict)
    for name in images:
        path = PureWindowsPath(name.lower())  # splits at either kind of slash
        parts = re.split("([0-9]+)", path.stem if path.suffix[1:].isalpha() else path.name)
        alike[path.parent.as_posix(), *parts[::2]][name] = parts

    frames: dict[Frame, Content] = {}
    for (folder, *_), split in alike.items():
        columns = list(zip(*split.values(), strict=True))
        field = max(range(1, len(columns), 2), key=lambda index: (len(set(columns[index])) > 1, index), default=0)
        for name, parts in split.items():
            clip = "".join([*parts[:field], "#", *parts[field + 1 :]]) if field else parts[0]
            frame = Frame(int(parts[field]) if field else 0, f"{folder}/{clip}".removeprefix("./"))
            if frames.setdefault(frame, images[name]) is not images[name]:
                raise InputError(f"{name} is a second frame number {frame.number}")
    return frames


def joined(frames: Mapping[Frame, Detections]) -> Detections:
    """From detections of one frame each."""
    return dataclasses.replace(
        next(iter(frames.values())),
        frames={frame: each.frames[Frame(0)] for frame, each in frames.items()},
        image_size=one_size([each.image_size for each in frames.values() if each.image_size]),
    )
