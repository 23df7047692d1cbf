"""A table of keypoints as text: its header, and then a row per joint or a row per person."""

import array
import collections
import csv
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints import columns
from gntcn_jax.formats.keypoints.columns import Header
from gntcn_jax.formats.keypoints.detections import Detections, Frame, Person, identity
from gntcn_jax.skeleton import LAYOUTS

MAX_JOINTS = 600
_BLANK = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_HEADER_LINES = 20
_MEDIAPIPE = "mediapipe33"


def parse(text: str) -> Detections:
    if "\0" in text:
        raise InputError("is not UTF-8 text: its zero bytes suggest UTF-16; save it as CSV UTF-8")
    lines = text.splitlines()
    header = columns.find(lines[:_HEADER_LINES])
    people: dict[tuple[int, str], int] = {}
    joints: dict[str, int] = {}
    places, values = array.array("q"), array.array("d")
    for count, (line, cells) in enumerate(_rows(lines, header)):
        frame = count if header.frame is None else _frame(cells[header.frame], line)
        for point in header.points:
            if not (joint := _name(columns.cell(point.joint, cells))):
                raise InputError(f"line {line}: the joint is empty")
            row = people.setdefault((frame, _name(columns.cell(point.person, cells))), len(people))
            places.extend((row, joints.setdefault(joint, len(joints)), line))
            values.extend(
                _number(columns.cell(getattr(point, name), cells), name, line) for name in ("x", "y", "confidence")
            )
        if len(joints) > MAX_JOINTS:
            raise InputError(f"names more than {MAX_JOINTS} different joints, which is the limit")

    rows, joint_numbers, line_numbers = np.reshape(places, (-1, 3)).astype(int).T
    given, points = np.reshape(values, (-1, 3)), np.full((len(people), len(joints), 3), np.nan)
    if np.isnan(given[:, 2]).all():  # a column of scores that the tool leaves empty
        given[:, 2] = 1
    points[rows, joint_numbers] = given
    if (clash := ~np.isclose(points[rows, joint_numbers], given, equal_nan=True).all(1)).any():
        raise InputError(f"line {line_numbers[clash].min()}: another line gives this frame, person and joint again")
    if header.has_depth and len(joints) not in (0, len(LAYOUTS[_MEDIAPIPE])):
        raise InputError("has a z column, so it holds 3D joints; if x and y are pixels, remove that column")

    ids = _ids({person for _, person in people})
    frames = collections.defaultdict(list)
    for (frame, person), row in people.items():
        frames[Frame(frame)].append(Person(points[row], ids[person]))
    if len(joints) == len(LAYOUTS[_MEDIAPIPE]):  # it gives a relative depth too, and fractions of the image
        return Detections(frames, names=list(joints), usual_layout=_MEDIAPIPE, normalised=None)
    return Detections(frames, names=list(joints) or None)


def _rows(lines: Sequence[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """The number of each line of data, and its cells."""
    reader = csv.reader(itertools.islice(lines, header.lines, None), delimiter=header.delimiter, skipinitialspace=True)
    width = len(header.rows[-1])
    for row in reader:
        line, cells = header.lines + reader.line_num, [cell.strip() for cell in row]
        if not any(cells) or cells in header.rows or cells[0].lower() == "total":
            continue
        if cells[0].startswith("#") and (len(cells) < header.needed or header.points[0].person != 0):
            continue  # a comment, and not somebody named "#7"
        if len(cells) < header.needed or any(cells[width:]):
            raise InputError(f"line {line} has {len(cells)} cells, but there are {width} columns")
        yield line, cells


def _frame(text: str, line: int) -> int:
    if not (number := _number(text, "frame", line)).is_integer():
        raise InputError(f"line {line}: frame is {text!r:.40}, not a whole number")
    return int(number)


def _name(text: str) -> str:
    return "" if text.lower() in _BLANK else unicodedata.normalize("NFC", text.casefold()).removesuffix(".0")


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
