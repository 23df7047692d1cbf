"""Linear smoothing in real time: the first guess, and the solver's preconditioner."""

import numpy as np
import scipy.linalg
from jaxtyping import Bool, Float

_SHORTEST_STEP_S = 0.002  # files with nearly equal timestamps would otherwise give boundless accelerations


def stencil(times: Float[np.ndarray, "t"], linked: Bool[np.ndarray, "t-1"]) -> Float[np.ndarray, "2 t"]:
    """The factors (a, b) of each row's acceleration, b (next - this) - a (this - previous).

    They are 0 for a row that is not `linked` to both its neighbours.
    """
    steps = np.maximum(np.diff(times), _SHORTEST_STEP_S)
    pairs = np.stack([steps[:-1], steps[1:]])
    factors = np.zeros((2, len(times)))
    factors[:, 1:-1] = (linked[:-1] & linked[1:]) / (pairs * pairs.mean(0))
    return factors


def _cholesky(
    factors: Float[np.ndarray, "2 t"], data: Float[np.ndarray, "t"], stiffness: float
) -> Float[np.ndarray, "3 t"]:
    """The upper bands of U, where U'U = diag(data) + stiffness D'D, and D takes accelerations."""
    before, after = factors
    here = -before - after
    bands = [  # rolling wraps only zeros around: the first and last rows have no acceleration
        np.roll(before * after, 1),
        before * here + np.roll(here * after, 1),
        here**2 + np.roll(before**2, -1) + np.roll(after**2, 1),
    ]
    return scipy.linalg.cholesky_banded(stiffness * np.stack(bands) + np.outer([0, 0, 1], data))


def smooth(
    values: Float[np.ndarray, "t *rest"],
    factors: Float[np.ndarray, "2 t"],
    weight: Float[np.ndarray, "t"],
    *,
    cutoff_hz: float,
) -> Float[np.ndarray, "t *rest"]:
    """The smoothing spline through `values` that, at weight 1, halves a wave of `cutoff_hz`."""
    upper = _cholesky(factors, weight, (2 * np.pi * cutoff_hz) ** -4)
    columns = weight[:, None] * values.reshape(len(values), -1)
    return scipy.linalg.cho_solve_banded((upper, False), columns).reshape(values.shape)


def preconditioner(
    factors: Float[np.ndarray, "2 t"], data: Float[np.ndarray, "t"], stiffness: float
) -> Float[np.ndarray, "t t"]:
    """The P with which x = z P turns sum(data x^2) + stiffness sum(acceleration(x)^2) into sum(z^2)."""
    return scipy.linalg.lapack.dtbtrs(_cholesky(factors, data, stiffness), np.eye(len(data)))[0].T
