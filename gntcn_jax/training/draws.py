"""Random numbers with structure in time. All are float32, which halves the time that batches take."""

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


def normal(rng: np.random.Generator, *shape: int) -> Float[np.ndarray, "*shape"]:
    return rng.standard_normal(shape, np.float32)


def uniform(rng: np.random.Generator, low: float, high: float, *shape: int) -> Float[np.ndarray, "*shape"]:
    return low + (high - low) * rng.random(shape, np.float32)


def drift(rng: np.random.Generator, shape: tuple[int, ...], *, frames: float) -> Float[np.ndarray, "t *rest"]:
    """Gaussian noise of variance 1 that forgets its past over about `frames` steps of the first axis."""
    keep = np.exp(-1 / frames)
    steps = normal(rng, *shape)
    steps[1:] *= np.sqrt(1 - keep**2)
    return scipy.signal.lfilter(np.ones(1, np.float32), np.array([1, -keep], np.float32), steps, axis=0)


def sway(rng: np.random.Generator, shape: tuple[int, ...], *, frames: float) -> Float[np.ndarray, "t *rest"]:
    """Like `drift`, but smooth, as a body moves: three sine waves with periods around `frames`."""
    rates = uniform(rng, 0.3, 2, 3, 1, *shape[1:]) * (2 * np.pi / frames)
    time = np.arange(shape[0], dtype=np.float32).reshape(-1, *[1] * (len(shape) - 1))
    return (2 / 3) ** 0.5 * np.sin(rates * time + uniform(rng, 0, 2 * np.pi, *rates.shape)).sum(0)


def runs(rng: np.random.Generator, shape: tuple[int, int], *, share: float, frames: float) -> Bool[np.ndarray, "t k"]:
    """True for `share` of the time, in runs: each series is redrawn every `frames` steps, on average."""
    epoch = np.cumsum(rng.random(shape, np.float32) < 1 / frames, axis=0)
    return (rng.random((epoch[-1].max() + 1, shape[1]), np.float32) < share)[epoch, np.arange(shape[1])]
