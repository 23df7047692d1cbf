"""Jumps: both feet off the ground, while the centre of mass falls freely."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.signal

from gntcn_jax.analysis.stretches import Stretch, crossing
from gntcn_jax.refinement.sizes import FALLING, GRAVITY_M_S2

_LIFTED, _LEAST_LIFT, _OTHER_LEVEL = 0.012, 0.035, 0.07  # in statures
_FLIGHT_S = (0.15, 1.3)


class Jump(NamedTuple):
    start_s: float
    duration_s: float
    """Of the flight."""
    height_m: float
    """g t^2 / 8, as a force plate has it, which needs no scale. NaN for a landing on another level."""
    rise_m: float
    """Of the centre of mass, from take-off."""


def jumps(stretch: Stretch) -> Iterator[Jump]:
    centre, soles, reach = stretch.centre[:, 2], stretch.soles.min(1), round(_FLIGHT_S[1] / 2 * stretch.fps) + 1
    for apex in scipy.signal.find_peaks(centre, prominence=_LEAST_LIFT * stretch.height_m)[0].tolist():
        grounds = [_ground(soles[apex::step][:reach], _LEAST_LIFT * stretch.height_m) for step in (-1, 1)]
        off, down = (
            crossing(soles, apex, step, ground + _LIFTED * stretch.height_m)
            for step, ground in zip((-1, 1), grounds, strict=True)
        )
        flight, seconds = np.arange(int(off), int(np.ceil(down)) + 1), (down - off) / stretch.fps
        if np.isfinite(grounds).all() and _FLIGHT_S[0] < seconds < _FLIGHT_S[1] and len(flight) > 2:
            falling = -2 * np.polyfit((flight - apex) / stretch.fps, centre[flight], 2)[0]
            if falling > FALLING * GRAVITY_M_S2:
                level = np.ptp(grounds) < _OTHER_LEVEL * stretch.height_m
                rise = centre[apex] - np.interp(off, flight, centre[flight])
                yield Jump(stretch.at(off), seconds, GRAVITY_M_S2 * seconds**2 / 8 if level else np.nan, float(rise))


def _ground(soles: np.ndarray, least_lift: float) -> float:
    """The height at which feet that go down from here first come to rest; NaN if they never do."""
    resting = np.flatnonzero((soles[:-1] < soles[0] - least_lift) & (np.diff(soles) >= 0))
    return float(soles[resting[0]]) if len(resting) else np.nan
