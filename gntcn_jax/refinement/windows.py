"""Fits a track of any length, in time that is linear in it: first the shape, then overlapping windows."""

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax.refinement import solver
from gntcn_jax.refinement.body import Body, Motion
from gntcn_jax.refinement.energy import Weights
from gntcn_jax.refinement.evidence import Track
from gntcn_jax.refinement.solver import WINDOW

OVERLAP = 48
_SHAPE_STRETCHES = 16


def _shape_rows(seen: Float[np.ndarray, "t"]) -> Int[np.ndarray, "m"]:
    """One window's worth of rows: short stretches from all over the track, more of them where more is seen."""
    length, mass = WINDOW // _SHAPE_STRETCHES, np.cumsum(seen)
    middles = np.searchsorted(mass, mass[-1] * (np.arange(_SHAPE_STRETCHES) + 0.5) / _SHAPE_STRETCHES)
    return np.unique(np.clip(middles[:, None] + np.arange(length) - length // 2, 0, len(seen) - 1))


def fit(body: Body, track: Track, weights: Weights) -> Motion:
    """The motion of least energy. Raises `solver.SolveError` if any window fails."""
    start, count = body.guess(track.guess, track.evidence.trust), len(track.times)
    if count <= WINDOW:
        return solver.solve(body, start, track, np.arange(count), weights, fit_shape=True)

    sample = _shape_rows(track.evidence.trust.mean(0))
    start = start._replace(shape=solver.solve(body, start, track, sample, weights, fit_shape=True).shape)
    result = Motion(start.shape, start.centre.copy(), start.pose.copy())
    for first in range(0, count - OVERLAP, WINDOW - OVERLAP):
        rows = np.arange(first, min(first + WINDOW, count))
        window = solver.solve(body, start, track, rows, weights, fit_shape=False)
        # Each window is least sure at its ends. A raised cosine hides them, and leaves no kink in the velocity.
        share = np.sin(np.pi / 2 * np.minimum((rows - first) / OVERLAP, 1)) ** 2 if first else 1
        result.centre[:, rows] += share * (window.centre - result.centre[:, rows])
        result.pose[:, rows] += share * (window.pose - result.pose[:, rows])
    return result
