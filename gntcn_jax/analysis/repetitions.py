"""Squats and sit-to-stands. Each is counted by its rise, so a test may begin seated."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.signal
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.analysis.stretches import LEG_ANGLES, Stretch, crossing
from gntcn_jax.body.limbs import ANKLES, PELVIS

_LEAST_DEPTH, _MOST_STEP = 0.05, 0.12  # in statures
_LEAST_BEND_DEG, _UPRIGHT_DEG = 25, 45
_KNEE, _BLUR_S = LEG_ANGLES.index("knee_angle"), 0.04
_QUICKEST_RISE_S = 0.15
_AT_REST = 0.05
"""Within this share of the way from the top or the bottom, a movement has not begun."""
_SEATED_BEHIND = 0.09
"""In statures: a body whose centre lies so far behind its ankles would fall without a seat."""


class Repetition(NamedTuple):
    kind: str
    """"squat" or "sit-to-stand"."""
    start_s: float
    duration_s: float
    descent_s: float
    """NaN, as is the pause, where the stretch begins at the bottom."""
    pause_s: float
    rise_s: float
    depth_m: float
    """Of the pelvis."""
    peak_deg: Float[np.ndarray, "sides 3"]
    """Of each leg's angles."""
    range_deg: Float[np.ndarray, "sides 3"]


def repetitions(stretch: Stretch) -> Iterator[Repetition]:
    """The pelvis tells that there is one. The knees time it, as they bend well before it sinks."""
    height = stretch.blurred(stretch.points[:, PELVIS, 2] - stretch.soles.min(1), _BLUR_S)
    bend, least = stretch.blurred(stretch.angles[..., _KNEE].mean(1), _BLUR_S), _LEAST_DEPTH * stretch.height_m
    bottoms = scipy.signal.find_peaks(np.append(-height.max(), -height), prominence=least)[0] - 1
    edges = [0, *bottoms.tolist(), len(height)]
    for before, bottom, after in zip(edges, edges[1:], edges[2:], strict=False):
        # Tops are sought near by: a while later, someone who has walked off may stand taller.
        tops = [
            _top(height[bottom : end if end >= 0 else None : step], least) * step + bottom
            for end, step in ((before - 1, -1), (after, 1))
        ]
        fallen, depth = height[tops] - height[bottom]
        whole, deepest = fallen > max(least, depth / 2), tops[0] + int(bend[tops[0] : tops[1] + 1].argmax())
        (start, lowered), (risen, leaves) = (
            [
                crossing(bend, deepest, step, bend[deepest] - share * (bend[deepest] - bend[top]))
                for share in (1 - _AT_REST, _AT_REST)
            ]
            for top, step in zip(tops, (-1, 1), strict=True)
        )
        rise = slice(int(leaves), max(int(np.ceil(risen)), tops[1]) + 1)
        knees, ankles = stretch.angles[rise, :, _KNEE], stretch.points[int(leaves) : int(risen) + 1][:, ANKLES, :2]
        both_bend = np.ptp(knees, axis=0).min() > _LEAST_BEND_DEG and knees[-1].min() < _UPRIGHT_DEG
        stays = geometry.length(ankles - ankles[0]).max(0).min() < _MOST_STEP * stretch.height_m
        if both_bend and stays and risen - leaves > _QUICKEST_RISE_S * stretch.fps:
            behind = stretch.ahead(stretch.points[:, ANKLES]).min(1) - stretch.ahead(stretch.centre[:, None])[:, 0]
            seated = behind[int(start) : rise.stop].max() > _SEATED_BEHIND * stretch.height_m
            angles = stretch.angles[tops[0] if whole else rise.start : rise.stop]
            yield Repetition(
                kind="sit-to-stand" if seated else "squat",
                start_s=stretch.at(start if whole else leaves),
                duration_s=(risen - (start if whole else leaves)) / stretch.fps,
                descent_s=(lowered - start) / stretch.fps if whole else np.nan,
                pause_s=(leaves - lowered) / stretch.fps if whole else np.nan,
                rise_s=(risen - leaves) / stretch.fps,
                depth_m=float(depth),
                peak_deg=angles.max(0),
                range_deg=np.ptp(angles, axis=0),
            )


def _top(heights: Float[np.ndarray, "t"], least: float) -> int:
    """The first place at which they stop rising, within half of `least` of their highest."""
    return int(np.argmax((heights > heights.max() - least / 2) & (np.diff(heights, append=-np.inf) <= 0)))
