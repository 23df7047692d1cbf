"""What CMU's files do not say about themselves."""

import re

FPS = 120
_AT_60_FPS = frozenset({33, 34, 42, 60, 61, 62, 74, 75, 79, 80, 87, 88, 89, 93, 107, 139, 141, 143})
_SAME_PERFORMER = {
    f"cmu_{second}": f"cmu_{first}"
    for first, second in ((105, 91), (64, 63), (93, 103), (141, 106), (90, 121), (18, 20), (19, 21))
}
"""These list the same takes again, or share a skeleton."""


def number(stem: str) -> int | None:
    """The subject's, in a name such as `02_01`."""
    return int(numbered[1]) if (numbered := re.match(r"([0-9]+)_[0-9]+", stem)) else None


def fps(stem: str) -> int:
    """The rate of a trial."""
    return 60 if number(stem) in _AT_60_FPS else FPS


def performer(subject: str) -> str:
    """One name for the subjects that must stay on one side of a split."""
    return _SAME_PERFORMER.get(subject, subject)
