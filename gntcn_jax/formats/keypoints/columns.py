"""What the columns of a table mean: ours, DeepLabCut's, SLEAP's, and those that people write from MediaPipe."""

import collections
import csv
import dataclasses
import functools
import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.layouts import plain

_SPELLINGS = {
    "frame": ("frame", "frameid", "frameidx", "frameindex", "framenumber", "framenum", "frameno"),
    "person": ("person", "personid", "track", "trackid", "id"),
    "joint": ("joint", "jointid", "jointname", "keypoint", "landmark", "landmarkid", "landmarkindex", "bodypart"),
    "x": ("x", "xpx"),
    "y": ("y", "ypx"),
    "confidence": ("confidence", "conf", "score", "likelihood", "visibility", "vis", "v"),
}
_QUANTITY = "|".join(("x", "y", "z", *_SPELLINGS["confidence"]))
_OF_A_JOINT = (rf"(?P<joint>.+)[\W_](?P<what>{_QUANTITY})", rf"(?P<what>{_QUANTITY})(?:[\W_]|(?=[0-9]))(?P<joint>.+)")
_DEEPLABCUT = ("scorer", "individuals", "bodyparts", "coords")
_NUMBERED = r"(?:pose|landmark|lm|keypoint|kp|joint|[\W_])*([0-9]+)"

Source = int | str
"""A column, or a value that holds for every row."""


def cell(source: Source, cells: Sequence[str]) -> str:
    return cells[source] if isinstance(source, int) else source


class Point(NamedTuple):
    """Where a row keeps one keypoint."""

    person: Source
    joint: Source
    x: int
    y: int
    confidence: Source


@dataclasses.dataclass(frozen=True)
class Header:
    lines: int
    """Before the data."""
    delimiter: str
    rows: list[list[str]]
    frame: int | None
    """None: the rows are the frames."""
    points: list[Point]
    has_depth: bool = False

    @functools.cached_property
    def needed(self) -> int:
        """The cells that a row must have."""
        return 1 + max(each for each in (self.frame, *itertools.chain(*self.points)) if isinstance(each, int))


def find(lines: Sequence[str]) -> Header:
    """Columns may come in any order under a header, or in the order of `_SPELLINGS` without one."""
    for index, delimiter in itertools.product(range(len(lines)), "\t;,| "):
        rows = [_cells(line, delimiter) for line in lines[: index + 1]]
        cells, named = rows[-1], {plain(each): row for row in rows for each in row if plain(each) in _DEEPLABCUT}
        if "bodyparts" in named and cells is named.get("coords"):
            return _deeplabcut(index + 1, delimiter, named)
        if len(cells) >= 4 and {plain(each) for each in cells} & set(_SPELLINGS["x"]):
            return _row_per_joint(index + 1, delimiter, cells)
        if len(cells) >= 4 and (header := _row_per_person(index + 1, delimiter, cells)):
            return header
        numeric = all(re.fullmatch(r"[-+.,0-9e]*|nan", each, re.IGNORECASE) for each in cells[3:])
        if len(cells) == len(_SPELLINGS) and cells[0].isdecimal() and numeric:
            return _row_per_joint(index, delimiter, list(_SPELLINGS))
    raise InputError(f"found no header with the columns {', '.join(_SPELLINGS)}, nor with such as nose_x and nose_y")


def _cells(line: str, delimiter: str) -> list[str]:
    return [each.strip() for each in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _column(meaning: str, cells: Sequence[str]) -> int | None:
    names = [plain(each) for each in cells]
    spelling = next((spelling for spelling in _SPELLINGS[meaning] if spelling in names), None)
    if spelling is not None and names.count(spelling) > 1:
        raise InputError(f"has two columns named {spelling}")
    return None if spelling is None else names.index(spelling)


def _row_per_joint(lines: int, delimiter: str, cells: list[str]) -> Header:
    found = {meaning: column for meaning in _SPELLINGS if (column := _column(meaning, cells)) is not None}
    if missing := [meaning for meaning in ("frame", "joint", "x", "y") if meaning not in found]:
        raise InputError(f"has no column {missing[0]}; the columns must be {', '.join(_SPELLINGS)}")
    point = Point(found.get("person", ""), found["joint"], found["x"], found["y"], found.get("confidence", "1"))
    return Header(lines, delimiter, [cells], found["frame"], [point], has_depth="z" in map(plain, cells))


def _row_per_person(lines: int, delimiter: str, cells: list[str]) -> Header | None:
    """Under names such as `nose.x`, `NOSE_x`, `x_nose` or `x0`."""
    person, labels = _column("person", cells), []
    for column, name in enumerate(cells):
        if match := next(filter(None, (re.fullmatch(form, name.casefold()) for form in _OF_A_JOINT)), None):
            number = re.fullmatch(_NUMBERED, match["joint"])
            labels.append(
                (column, "" if person is None else person, number[1] if number else match["joint"], match["what"])
            )
    if not (points := _points(labels)):
        return None
    has_depth = any(what == "z" for *_, what in labels)
    return Header(lines, delimiter, [cells], _column("frame", cells), points, has_depth)


def _deeplabcut(lines: int, delimiter: str, rows: dict[str, list[str]]) -> Header:
    """A row of the header for each of the scorer, the individuals if there are several, the joints and the axes."""
    people = rows.get("individuals") or [""] * len(rows["coords"])
    labels = list(zip(itertools.count(), people, rows["bodyparts"], map(plain, rows["coords"])))
    # It keeps what belongs to nobody under the name "single".
    if not (points := _points([label for label in labels if label[1].casefold() != "single"])):
        raise InputError("its row coords names no x and y")
    frame = [what for *_, what in labels].index("coords")
    return Header(
        lines, delimiter, list(rows.values()), frame, points, has_depth=any(what == "z" for *_, what in labels)
    )


def _points(labels: Sequence[tuple[int, Source, str, str]]) -> list[Point]:
    """From each column's number, person, joint and quantity."""
    columns = collections.defaultdict[tuple[Source, str], dict[str, int]](dict)
    for column, person, joint, what in labels:
        if columns[person, joint].setdefault(what, column) != column:
            raise InputError(f"has two columns for the {what} of {joint}")
    return [
        Point(*key, each["x"], each["y"], next((each[name] for name in _SPELLINGS["confidence"] if name in each), "1"))
        for key, each in columns.items()
        if {"x", "y"} <= each.keys()
    ]
