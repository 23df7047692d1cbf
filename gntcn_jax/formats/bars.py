"""Black bars beside or above a picture. The lens's field of view spans only what lies between them."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import UInt8

_BLACK = 16  # of 255
_THINNEST, _UNEVENNESS = 0.02, 0.015
"""Shares of the image's side: a bar's least width, and how much two may differ."""
_PAST_THE_EDGE = 4  # pixels, which compression blurs


def picture(greys: Iterable[UInt8[np.ndarray, "height width"]]) -> tuple[int, int, int, int] | None:
    """Left, top, right and bottom of the picture in frames from all over a video; None if it fills them.

    Bars are black throughout, alike on both sides, and end at a straight edge, which the dark around a stage does not.
    """
    lit = None
    for grey in greys:
        lit = grey > _BLACK if lit is None or lit.shape != grey.shape else lit | (grey > _BLACK)
        if all(edge.mean() > 0.1 for edge in (lit[0], lit[:, 0])):
            return None  # at the first frame of nearly every video, so no other is decoded
    if lit is None or not lit.any():
        return None
    (left, right), (top, bottom) = _between_bars(lit), _between_bars(lit.T)
    return (left, top, right, bottom) if left or top else None


def _between_bars(lit: np.ndarray) -> tuple[int, int]:
    width, share = lit.shape[1], lit[lit.any(1)].mean(0)
    if len(columns := np.flatnonzero(share > 0.2)) > 2 * _PAST_THE_EDGE:  # a logo on a bar covers less
        first, end = int(columns[0]), int(columns[-1]) + 1
        straight = min(share[first + _PAST_THE_EDGE], share[end - 1 - _PAST_THE_EDGE]) > 0.6
        if straight and first > _THINNEST * width and abs(first - (width - end)) < _UNEVENNESS * width:
            return first, end
    return 0, width
