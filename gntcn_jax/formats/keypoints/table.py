"""A CSV with one row per joint: frame, person, joint, x, y, confidence."""

import array
import collections
import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator

import numpy as np

from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.detections import Detections, Frame, Person, identity
from gntcn_jax.formats.keypoints.layouts import plain

MAX_JOINTS = 256
_COLUMNS = {
    "frame": ("frame", "frameid", "frameidx", "frameindex", "framenumber"),
    "person": ("person", "personid", "track", "trackid", "id"),
    "joint": ("joint", "jointid", "jointname", "keypoint", "landmark", "bodypart"),
    "x": ("x", "xpx"),
    "y": ("y", "ypx"),
    "confidence": ("confidence", "conf", "score", "likelihood", "visibility"),
}
_OPTIONAL = {"person", "confidence"}
_BLANK = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_HEADER_LINES = 20


def parse(lines: Iterable[str]) -> Detections:
    """Columns may come in any order under a header, or in the usual order without one."""
    people: dict[tuple[int, str], int] = {}
    joints: dict[str, int] = {}
    places, values = array.array("q"), array.array("d")
    for line, (frame, person, joint, *numbers) in _records(iter(lines)):
        if not (number := _number(frame, "frame", line)).is_integer():
            raise InputError(f"line {line}: frame is {frame!r:.40}, not a whole number")
        if not joint:
            raise InputError(f"line {line}: the joint is empty")
        row = people.setdefault((int(number), "" if person.lower() in _BLANK else person.casefold()), len(people))
        places.extend((row, joints.setdefault(joint.casefold(), len(joints)), line))
        values.extend(_number(text, name, line) for text, name in zip(numbers, ("x", "y", "confidence"), strict=True))
        if len(joints) > MAX_JOINTS:
            raise InputError(f"names more than {MAX_JOINTS} different joints, which is the limit")

    rows, columns, line_numbers = np.reshape(places, (-1, 3)).astype(int).T
    given, points = np.reshape(values, (-1, 3)), np.full((len(people), len(joints), 3), np.nan)
    points[rows, columns] = given
    if (clash := ~np.isclose(points[rows, columns], given, equal_nan=True).all(1)).any():
        raise InputError(f"line {line_numbers[clash].min()}: another line gives this frame, person and joint again")

    ids = _ids({person for _, person in people})
    frames = collections.defaultdict(list)
    for (frame_number, person), row in people.items():
        frames[Frame(frame_number)].append(Person(points[row], ids[person]))
    return Detections(frames, names=list(joints) or None)


def _records(lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    """The number of each line of data, and its cells in the order of `_COLUMNS`."""
    head = list(itertools.islice(lines, _HEADER_LINES))
    skipped, delimiter, header = _header(head)
    columns = _columns(header)
    needed = max(column for column in columns if column is not None) + 1
    reader = csv.reader(itertools.chain(head[skipped:], lines), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        line, cells = skipped + reader.line_num, [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("#") or cells == header:
            continue
        if len(cells) < needed or any(cells[len(header) :]):
            raise InputError(f"line {line} has {len(cells)} cells, but there are {len(header)} columns")
        absent = ("", "", "", "", "", "1")
        yield line, [cells[c] if c is not None else other for c, other in zip(columns, absent, strict=True)]


def _header(head: list[str]) -> tuple[int, str, list[str]]:
    """The number of lines before the data, the delimiter, and the columns' names."""
    for (index, line), delimiter in itertools.product(enumerate(head), "\t;,| "):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        if {plain(cell) for cell in cells} & set(_COLUMNS["x"]) and len(cells) >= len(_COLUMNS) - len(_OPTIONAL):
            return index + 1, delimiter, cells
        numeric = all(re.fullmatch(r"[-+.,0-9e]*|nan", cell, re.IGNORECASE) for cell in cells[3:])
        if len(cells) == len(_COLUMNS) and cells[0].isdecimal() and numeric:
            return index, delimiter, list(_COLUMNS)
    raise InputError(f"found no header with the columns {', '.join(_COLUMNS)}; the file must be UTF-8 text")


def _columns(header: list[str]) -> list[int | None]:
    names = [plain(cell) for cell in header]
    if "z" in names:
        raise InputError("has a z column, so it holds 3D joints; if x and y are pixels, remove that column")
    columns = []
    for column, spellings in _COLUMNS.items():
        spelling = next((spelling for spelling in spellings if spelling in names), None)
        if spelling is None and column not in _OPTIONAL:
            raise InputError(f"has no column {column}; the columns must be {', '.join(_COLUMNS)}")
        if spelling is not None and names.count(spelling) > 1:
            raise InputError(f"has two columns named {spelling}")
        columns.append(None if spelling is None else names.index(spelling))
    return columns


def _number(text: str, column: str, line: int) -> float:
    """A comma is a decimal comma; an empty cell is NaN."""
    try:
        return math.nan if text.lower() in _BLANK else float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"line {line}: {column} is {text!r:.40}, not a number") from None


def _ids(people: set[str]) -> dict[str, int | None]:
    """Numbers stay as they are; names are numbered in alphabetical order."""
    if all(re.fullmatch(r"(-?[0-9]+([.,]0*)?)?", person) for person in people):
        return {person: identity(person.replace(",", ".") or None) for person in people}
    return {person: number if person else None for number, person in enumerate(sorted(people))}
