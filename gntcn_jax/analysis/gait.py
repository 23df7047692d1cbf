"""Strides of walking and running forwards, over ground or on a treadmill."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.signal
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.analysis.stretches import SIDES, Stretch
from gntcn_jax.body.limbs import ANKLES

CYCLE = np.linspace(0, 1, 51)
_LEAST_SWING, _LEAST_STRIDE, _LIFTED = 0.06, 0.2, 0.02
"""In statures: how far a heel must go to and fro, how long a stride must be, and how high a sole is off the ground."""
_DURATION_S, _SLOWEST_RUN_S = (0.35, 3.0), 0.95
_STRAIGHT_RAD = np.radians(60)  # the most that someone turns within a stride that counts
_SLOWEST_BELT_M_S = 0.3
_MOST_LIMP = 0.27  # of a stride, from its middle: feet that strike more nearly together are landing or hopping


class Events(NamedTuple):
    """Of one foot, in frames: when its heel is furthest before the pelvis, and its toe furthest behind it (Zeni et al.
    2008). In walking, it is then that it strikes the ground, and leaves it."""

    strikes: list[float]
    offs: list[float]

    @classmethod
    def of(cls, stretch: Stretch, side: int) -> "Events":
        heel, toe = (stretch.ahead(stretch.foot(part))[:, side] for part in ("heel", "big_toe"))
        return cls._make(_peaks(values, _LEAST_SWING * stretch.height_m) for values in (heel, -toe))


class Stride(NamedTuple):
    """From a foot's strike to its next; in a clip too short for that, from toe-off to toe-off."""

    side: str
    kind: str
    """"walking", or "running" if the body is lower over the standing foot than between the steps."""
    start_s: float
    duration_s: float
    strike_s: float
    stance_s: float
    step_s: float
    """From the other foot's strike to this one's."""
    length_m: float
    step_length_m: float
    step_width_m: float
    curves: Float[np.ndarray, "cycle 3"]
    """This leg's angles at each share of `CYCLE`, from its strike on."""

    @property
    def stance_percent(self) -> float:
        return 100 * self.stance_s / self.duration_s

    @property
    def cadence_per_min(self) -> float:
        return 120 / self.duration_s

    @property
    def speed_m_s(self) -> float:
        return self.length_m / self.duration_s


def strides(stretch: Stretch) -> list[Stride]:
    events = [Events.of(stretch, side) for side in range(len(SIDES))]
    for kind in Events._fields:
        cycles = ((side, *pair) for side, own in enumerate(events) for pair in itertools.pairwise(getattr(own, kind)))
        if found := [stride for cycle in cycles if (stride := _stride(stretch, events, *cycle))]:
            return found
    return []


def _stride(stretch: Stretch, events: Sequence[Events], side: int, start: float, end: float) -> Stride | None:
    """None unless the feet strike once each and in turn, and it leads somewhere."""
    period, frames = end - start, np.arange(len(stretch.seconds))
    within = [[each for each in times if start <= each < end] for times in (*events[side], events[1 - side].strikes)]
    turn = geometry.angle(*stretch.forward[[round(start), round(end)]])
    if (
        set(map(len, within)) != {1}
        or not _DURATION_S[0] < period / stretch.fps < _DURATION_S[1]
        or turn > _STRAIGHT_RAD
    ):
        return None
    (strike,), (off,), (other,) = within
    stance = (off - strike) % period
    if abs((other - strike) % period / period - 0.5) > _MOST_LIMP:
        return None

    def at(values: Float[np.ndarray, "t axes"], when: float | np.ndarray) -> np.ndarray:
        return np.stack([np.interp(when, frames, column) for column in values.T], -1)

    def after_strike(later: float | np.ndarray) -> float | np.ndarray:
        return start + (strike - start + later) % period

    rise = at(stretch.centre, after_strike(np.array([0, 0.4 * stance, (other - strike) % period])))[:, 2]
    running = rise[1] < (rise[0] + rise[2]) / 2 and period / stretch.fps < _SLOWEST_RUN_S
    if running:  # a runner's foot is still, or again, in the air at both ends
        sole = at(stretch.soles, after_strike(later := np.linspace(0, stance, 50)))[:, side]
        down = later[sole < sole.min() + _LIFTED * stretch.height_m]
        strike, other, stance = strike + down[0], other + down[0], down[-1] - down[0]
    elif stance < period / 2:  # a walker's foot stands for longer than it swings, so this one walks backwards
        return None

    # The ground goes as a standing foot does: nowhere, or backwards with a treadmill's belt.
    heels, ankle = stretch.foot("heel")[..., :2], stretch.points[:, ANKLES[side], :2]
    ground = np.median(at(np.gradient(ankle, axis=0), after_strike(stance * np.linspace(0.2, 0.6, 9))), 0)
    forward = stretch.forward[round((start + end) / 2), :2]
    ground *= -ground @ forward * stretch.fps > _SLOWEST_BELT_M_S
    way = at(ankle, end) - at(ankle, start) - ground * period
    if way @ forward < _LEAST_STRIDE * stretch.height_m:
        return None
    step = (
        at(heels[:, side], strike) - at(heels[:, 1 - side], other) - ground * (strike - other) + way * (other > strike)
    )
    along = geometry.unit(way)
    return Stride(
        side=SIDES[side],
        kind="running" if running else "walking",
        start_s=stretch.at(start),
        duration_s=period / stretch.fps,
        strike_s=stretch.at(strike),
        stance_s=stance / stretch.fps,
        step_s=(strike - other) % period / stretch.fps,
        length_m=float(way @ along),
        step_length_m=float(step @ along),
        step_width_m=float(step @ (-along[1], along[0]) * (1 - 2 * side)),
        curves=at(stretch.angles[:, side], after_strike(CYCLE * period * (1 - 1e-9))),
    )


def _peaks(values: Float[np.ndarray, "t"], prominence: float) -> list[float]:
    """In frames, to a fraction of one. Near an end, a peak counts that values have only begun to fall from."""
    peaks = scipy.signal.find_peaks(np.pad(values, 1, constant_values=values.min()), prominence=prominence)[0] - 1
    lowest = np.maximum(np.minimum.accumulate(values), np.minimum.accumulate(values[::-1])[::-1])
    peaks = peaks[values[peaks] - lowest[peaks] > prominence / 10]
    before, here, after = (values[peaks + step] for step in (-1, 0, 1))
    return (peaks + (before - after) / (2 * (before - 2 * here + after) - 1e-12)).tolist()
