"""Random numbers with structure in time."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import scipy.signal
from jaxtyping import Bool, Float

_T = TypeVar("_T")


def pick(rng: np.random.Generator, shares: Mapping[_T, float]) -> _T:
    """One of the keys, whose shares add up to 1."""
    return list(shares)[np.cumsum(list(shares.values()))[:-1].searchsorted(rng.random())]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def drift(rng: np.random.Generator, shape: tuple[int, ...], *, frames: float) -> Float[np.ndarray, "t *rest"]:
    """Gaussian noise of variance 1 that forgets its past over about `frames` steps of the first axis."""
    keep = np.exp(-1 / frames)
    steps = rng.standard_normal(shape)
    steps[1:] *= np.sqrt(1 - keep**2)
    return scipy.signal.lfilter([1.0], [1.0, -keep], steps, axis=0)


def sway(rng: np.random.Generator, shape: tuple[int, ...], *, frames: float) -> Float[np.ndarray, "t *rest"]:
    """Like `drift`, but smooth, as a body moves: three sine waves with periods around `frames`."""
    rates = rng.uniform(0.3, 2, (3, 1, *shape[1:])) * 2 * np.pi / frames
    time = np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    return np.sqrt(2 / 3) * np.sin(rates * time + rng.uniform(0, 2 * np.pi, rates.shape)).sum(0)


def runs(rng: np.random.Generator, shape: tuple[int, int], *, share: float, frames: float) -> Bool[np.ndarray, "t k"]:
    """True for `share` of the time, in runs: each series is redrawn every `frames` steps, on average."""
    epoch = np.cumsum(rng.random(shape) < 1 / frames, axis=0).astype(int)
    return np.take_along_axis(rng.random((shape[0] + 1, shape[1])) < share, epoch, 0)
