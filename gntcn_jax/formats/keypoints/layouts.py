"""Which layout a file's points are in."""

import logging
import re
from collections.abc import Sequence

from gntcn_jax import skeleton
from gntcn_jax.errors import InputError

_OTHER_NAMES = {
    **dict.fromkeys(("root", "hip", "hips", "midhip"), ("pelvis",)),
    **dict.fromkeys(("headtop", "tophead"), ("head",)),
    **dict.fromkeys(("headbottom", "upperneck"), ("thorax",)),
    **dict.fromkeys(("neckbase", "necknose"), ("nose",)),  # Human3.6M's joint 9
    # These two mean other points in other layouts: each takes the first that the layout has and no other name took.
    "thorax": ("thorax", "midshoulder"),
    "neck": ("midshoulder", "thorax", "nose"),
    **{f"{side}foot": (f"{side}ankle",) for side in ("left", "right")},
    **{f"{side}footindex": (f"{side}bigtoe",) for side in ("left", "right")},
}


def plain(name: str) -> str:
    """In lower case, with nothing but letters and digits."""
    return re.sub(r"[\W_]", "", name.casefold())


def with_count(count: int) -> list[str]:
    return [layout for layout, points in skeleton.LAYOUTS.items() if len(points) == count]


def from_count(count: int, *, flag: str | None, usual: str | None) -> str | None:
    """The layout of `count` unnamed points, or None if the user has to say."""
    fitting = with_count(count)
    if not fitting:
        known = ", ".join(skeleton.LAYOUTS)
        raise InputError(f"has {count} points per person, which none of the known layouts has ({known})")
    if flag and flag not in fitting:
        raise InputError(f"has {count} points per person, so --skeleton can be {' or '.join(fitting)}, not {flag}")
    return flag or (usual if usual in fitting else fitting[0] if len(fitting) == 1 else None)


def from_numbers(names: Sequence[str], layout: str) -> dict[int, int]:
    """The place in `layout` of each of a file's numbered points. They count from 1 if only that fits them all."""
    numbers, count = [int(name) for name in names], len(skeleton.layout_points(layout))
    first = int(set(numbers) == set(range(1, count + 1)))
    if max(numbers) - first >= count:
        raise InputError(f"has a joint {max(numbers)}, but those of --skeleton={layout} are numbered 0 to {count - 1}")
    if len(set(numbers)) < len(numbers):
        raise InputError("spells one joint's number in two ways")
    return {column: number - first for column, number in enumerate(numbers)}


def from_names(names: Sequence[str], *, flag: str | None) -> tuple[str, dict[int, int]]:
    """The layout that has most of a file's named points and fewest others, and the place of each in it."""
    places = {layout: _places(names, points) for layout, points in skeleton.LAYOUTS.items()}

    def in_order(layout: str) -> bool:
        return layout in with_count(len(names)) and all(column == place for column, place in places[layout].items())

    def fit(layout: str) -> tuple[int, ...]:
        ours = int((skeleton.JOINTS.layout_indices(layout) >= 0).sum())
        return len(places[layout]), layout == flag, in_order(layout), -ours, -len(skeleton.LAYOUTS[layout])

    layout = max(places, key=fit)
    if not places[layout]:
        raise InputError(f"none of its joints ({', '.join(names)[:60]}) has a known name, such as left_shoulder")
    if flag and flag != layout:
        raise InputError(f"names the points of {layout}, but --skeleton says {flag}")
    if in_order(layout):  # then also the points whose names differ from ours, such as fingers
        return layout, {column: column for column in range(len(names))}
    if unknown := [name for column, name in enumerate(names) if column not in places[layout]]:
        logging.getLogger(__name__).warning("Ignoring joints that %s lacks: %s", layout, ", ".join(unknown))
    return layout, places[layout]


def _places(names: Sequence[str], points: Sequence[str]) -> dict[int, int]:
    free = {plain(point): place for place, point in enumerate(points)}
    meanings = [_meanings(name) for name in names]
    places = {}
    for column in sorted(range(len(names)), key=lambda column: len(meanings[column])):
        if point := next((point for point in meanings[column] if point in free), None):
            places[column] = free.pop(point)
    return places


def _meanings(name: str) -> tuple[str, ...]:
    """Our names for a point. "LWrist", "wrist_l" and "Left wrist" are all "leftwrist"."""
    name = re.sub(r"(?i)^(.+)[\W_](l|r|left|right)$", r"\2\1", name.strip())
    word = plain(name)
    if word not in _OTHER_NAMES:
        word = re.sub("^l(?!eft)", "left", re.sub("^r(?!ight)", "right", word))
    return _OTHER_NAMES.get(word, (word,))
