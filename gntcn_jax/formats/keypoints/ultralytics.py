"""Ultralytics' `save_txt` labels, one file per frame: class, box, points[, the box's score][, id] on each line."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from gntcn_jax import skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.detections import Detections, Person, by_name, identity

_USUAL_LAYOUT = "coco17"
_CLASS_AND_BOX = 5


def people(text: str, layout: str | None) -> list[Person]:
    """One frame. The length of a line says whether its points have scores, but only once their number is known."""
    count = len(skeleton.layout_points(layout or _USUAL_LAYOUT))
    found = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            values = np.array(line.split(), float)[_CLASS_AND_BOX:]
        except ValueError:
            raise InputError(f"line {number} is not an Ultralytics label, a row of numbers: {line!r:.60}") from None
        width, extra = divmod(len(values), count)
        if width not in (2, 3) or extra > 2:
            raise InputError(
                f"line {number} has {len(line.split())} numbers, which is no Ultralytics pose label of {count} points;"
                " for another layout give --skeleton"
            )
        points = np.c_[values[: count * width].reshape(count, width), np.ones(count)][:, :3]
        found.append(Person(points, identity(float(values[-1])) if extra and values[-1].is_integer() else None))
    return found


def combine(files: Mapping[str, Sequence[Person]]) -> Detections:
    """A video's frames are named `video_1`, `video_2`, ..., from 1. An image's labels keep the image's name."""
    frames = by_name(files)
    if all(re.search(r"_[1-9][0-9]*\.\w+$", name) for name in files):
        frames = {frame._replace(number=max(frame.number - 1, 0)): found for frame, found in frames.items()}
    return Detections(frames, usual_layout=_USUAL_LAYOUT, normalised=True)
