"""All that one person's motion shows."""

import dataclasses
from collections.abc import Sequence

from gntcn_jax.analysis import gait, jumps, repetitions, stretches
from gntcn_jax.analysis.gait import Stride
from gntcn_jax.analysis.jumps import Jump
from gntcn_jax.analysis.repetitions import Repetition
from gntcn_jax.analysis.stretches import Stretch
from gntcn_jax.motion import Motion

_LONGEST_STEP_S = 0.3  # of a runner's flight
_WIND_UP_S = 0.4  # a crouch that ends or begins this near to a flight belongs to the jump


@dataclasses.dataclass(frozen=True)
class Findings:
    track: int
    height_m: float
    span_s: tuple[float, float]
    stretches: list[Stretch]
    """In which the legs were seen. Nothing is measured outside them."""
    strides: list[Stride]
    repetitions: list[Repetition]
    jumps: list[Jump]

    def __bool__(self) -> bool:
        return bool(self.strides or self.repetitions or self.jumps)


def analyse(motion: Motion) -> Findings:
    parts = stretches.of(motion)
    strides = sorted((each for part in parts for each in gait.strides(part)), key=lambda each: each.start_s)
    running = [each for each in strides if each.kind == "running"]
    flights = [each for part in parts for each in jumps.jumps(part)]
    flights = [each for each in flights if each.duration_s > _LONGEST_STEP_S or not _meets(each, running, _WIND_UP_S)]
    strides = [each for each in strides if not _meets(each, flights, 0)]
    counted = [each for part in parts for each in repetitions.repetitions(part)]
    counted = [each for each in counted if not _meets(each, [*flights, *running], _WIND_UP_S)]
    first, last = (motion.clip_start_s + motion.seconds[[0, -1]]).tolist()
    return Findings(motion.track, motion.height_m, (first, last), parts, strides, counted, flights)


def _meets(event: Jump | Repetition | Stride, others: Sequence[Jump | Stride], margin_s: float) -> bool:
    return any(
        -event.duration_s - margin_s < event.start_s - each.start_s < each.duration_s + margin_s for each in others
    )
