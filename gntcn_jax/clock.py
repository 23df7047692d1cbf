"""Frame rates: the one that timestamps have, and the true one that a user gives."""

import math

import numpy as np
from jaxtyping import Float

from gntcn_jax.errors import InputError

FPS_RANGE = (0.25, 100_000.0)
"""Milliseconds taken for seconds fall below it at up to 250 frames a second."""
USUAL_FPS = 30.0
_ROUNDING_S = 1e-3
_SAME_RATE = 0.01  # 29.97 is 30


def checked_fps(fps: float | None) -> float | None:
    if fps is not None and not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise InputError("--fps must be a positive number, from {:g} to {:,.0f}, not {:g}".format(*FPS_RANGE, fps))
    return fps


def frame_rate(timestamps: Float[np.ndarray, "t"]) -> float:
    """The rate of the usual step; a whole or an NTSC rate where the timestamps differ from it by rounding alone."""
    steps = np.diff(timestamps)
    if not len(steps):
        return USUAL_FPS
    usual = steps[np.abs(steps / np.quantile(steps, 0.5, method="lower") - 1) < 0.4]
    rate = float(1 / usual.mean())
    standard = min(round(rate), round(rate * 1.001) / 1.001, key=lambda candidate: abs(candidate - rate))
    return float(standard) if abs(standard / rate - 1) * usual.sum() < min(_ROUNDING_S, usual.min() / 2) else rate


def pace(stated_fps: float, true_fps: float | None) -> float:
    """The true seconds in one of a clock that shows frames at `stated_fps`: 1/8 in eightfold slow motion."""
    return 1.0 if true_fps is None or math.isclose(stated_fps, true_fps, rel_tol=_SAME_RATE) else stated_fps / true_fps
