"""Ultralytics' `save_txt` labels, one file per frame: class, box, points[, the box's score][, id] on each line."""

import re
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.checks import MAX_PEOPLE
from gntcn_jax.detection import boxes
from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.detections import Detections, Frame, Person, by_name, identity

_USUAL_LAYOUT = "coco17"
_CLASS_AND_BOX = 5
_SAME_BOX_IOU = 0.75


def of_frame(text: str, layout: str | None) -> Detections:
    """The length of a line says whether its points have scores, but only once their number is known.

    The tool appends, so a second run repeats every line.
    """
    count = len(skeleton.layout_points(layout or _USUAL_LAYOUT))
    found, centres_and_sizes = [], []
    for line, number in {line: number for number, line in enumerate(text.splitlines(), 1) if line.strip()}.items():
        try:
            _, box, values = np.split(np.array(line.split(), float), [1, _CLASS_AND_BOX])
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
        centres_and_sizes.append(box)
    if _pile_up(np.reshape(centres_and_sizes[:MAX_PEOPLE], (-1, 4))):
        raise InputError(
            f"its {len(found)} people lie on top of each other, so many frames were appended to this one file; "
            "give Ultralytics the video itself, or save each frame under a name of its own"
        )
    return Detections({Frame(0): found}, usual_layout=_USUAL_LAYOUT, normalised=True)


def _pile_up(centres_and_sizes: Float[np.ndarray, "n 4"]) -> bool:
    """Within one frame, the tool keeps only one of two boxes that are much the same."""
    centre, size = np.split(centres_and_sizes, 2, 1)
    corners = np.hstack([centre - size / 2, centre + size / 2])
    return bool(((boxes.iou(corners[:, None], corners) > _SAME_BOX_IOU).sum(1) > 1).sum() > max(len(corners) / 2, 2))


def numbered(files: Mapping[str, Detections]) -> dict[Frame, Detections]:
    """A video's frames are named `video_1`, `video_2`, ..., from 1. An image's labels keep the image's name."""
    frames = by_name(files)
    if all(re.search(r"_[1-9][0-9]*\.\w+$", name) for name in files):
        frames = {frame._replace(number=max(frame.number - 1, 0)): found for frame, found in frames.items()}
    return frames
