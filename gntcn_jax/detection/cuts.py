"""Scene cuts: places where no picture shortly before resembles any picture shortly after."""

import collections
import itertools
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from jaxtyping import Float

from gntcn_jax.detection.frames import Frame

Detail = Float[np.ndarray, "48 48"]

_SIDE, _MAX_SHIFT = 48, 16
CONTEXT_FRAMES = 5
"""On each side of a cut. A flash that is shorter is bridged."""
_ALIKE = 0.35
_NOISE = 1.0
"""In grey levels. It makes two blank pictures alike."""


def flagged(frames: Iterable[Frame]) -> Iterator[tuple[bool, Frame]]:
    """Yields whether a cut comes just before each frame, and the frame. Reads `CONTEXT_FRAMES` ahead."""
    described = ((frame, _detail(frame)) for frame in frames)
    ahead = collections.deque(itertools.islice(described, CONTEXT_FRAMES))
    behind: collections.deque[Detail] = collections.deque(maxlen=CONTEXT_FRAMES)
    while ahead:
        cut = bool(behind) and _is_cut(list(behind)[::-1], [detail for _, detail in ahead])
        frame, detail = ahead.popleft()
        yield cut, frame
        behind.append(detail)
        ahead.extend(itertools.islice(described, 1))


def _is_cut(before: list[Detail], after: list[Detail]) -> bool:
    """Both lists start at the boundary and lead away from it."""
    if any(_likeness(a, b, reach) > _ALIKE for reach in (0, _MAX_SHIFT) for a in before for b in after):
        return False
    # In a whip pan the frames on one side or both do not resemble their neighbours either.
    across = _likeness(before[0], after[0])
    return all(_likeness(side[0], side[1]) > max(2 * across, _ALIKE) for side in (before, after) if len(side) > 1)


def _detail(frame: Frame) -> Detail:
    """A thumbnail without its broad shading, which any two rooms or landscapes have in common."""
    small = cv2.resize(frame.grey, (4 * _SIDE, 4 * _SIDE))  # whole ratios are far quicker to average
    small = cv2.resize(small, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    return small - cv2.GaussianBlur(small, (0, 0), 2)


def _likeness(a: Detail, b: Detail, reach: int = _MAX_SHIFT) -> float:
    """The normalised correlation at the best shift, which neither a pan nor a change of exposure lowers much."""
    noise = _NOISE**2 * a.size
    correlation = cv2.matchTemplate(np.pad(a, reach), b, cv2.TM_CCORR).max() if reach else np.vdot(a, b)
    return float((correlation + noise) / np.sqrt(((a**2).sum() + noise) * ((b**2).sum() + noise)))
