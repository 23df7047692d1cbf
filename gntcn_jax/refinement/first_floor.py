"""A first guess of the floor, which no small step would find.

Someone whose feet seem to be under the floor is smaller and nearer than was assumed. Someone whose feet seem to be
above it is taller and farther, or stands on something.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import geometry
from gntcn_jax.body import anatomy
from gntcn_jax.body.limbs import ANKLES, PELVIS
from gntcn_jax.refinement.energy import Weights
from gntcn_jax.refinement.evidence import Evidence
from gntcn_jax.refinement.sizes import SMALLEST_M
from gntcn_jax.refinement.unknowns import Unknowns
from gntcn_jax.scene import levelling
from gntcn_jax.skeleton import DEFAULT_HEIGHT_M

_ON_SOMETHING, _UNDERGROUND = 6.0, 40.0
"""What it costs in each step to be above the floor, and under it."""
_LEVEL_M, _LEVEL_RAD = 0.05, 0.02
"""How well the height of feet is known, and the tilt, while nothing else is."""
_MOST_LEVELS = 256


class Floor(NamedTuple):
    height: float
    growth: Float[np.ndarray, "people"]
    """The change of each one's log size that puts them on it; 0 for those who are not."""


def guess(
    state: Unknowns,
    evidence: Evidence,
    points: int,
    person: Int[np.ndarray, "t"],
    free_size: Bool[np.ndarray, "people"],
    weights: Weights,
    *,
    height: float | None = None,
) -> Floor:
    """The likeliest of the levels on which people stand, unless its `height` is known. Rows are sorted by `person`."""
    size, network = np.exp(state.log_size), evidence.network[:, :points]
    network = network + (state.position - network[:, PELVIS])[:, None]
    under_camera = size * (anatomy.CLEARANCES_M[:points] - np.matvec(network, state.R_world_virtual[:, 2])).max(1)
    feet_seen = 1 / (1 + (evidence.errors[:, ANKLES, 2].min(1) / 0.1) ** 2) + 1e-3
    starts = np.flatnonzero(np.diff(person, prepend=-1))
    level = np.array([levelling.floor_height(each) for each in np.split(state.camera[:, 2] - under_camera, starts[1:])])
    count, weight = np.diff(starts, append=len(person)), np.add.reduceat(feet_seen, starts)
    drop = np.add.reduceat(state.camera[:, 2], starts) / count - level
    doubt = np.hypot(_LEVEL_M, _LEVEL_RAD * np.add.reduceat(size * geometry.length(state.position), starts) / count)

    floors = level[np.argsort(-weight)[:_MOST_LEVELS], None] if height is None else np.array([[height]])
    least = SMALLEST_M / DEFAULT_HEIGHT_M / size[starts] - 1
    reachable = free_size & (drop > doubt) & (level - floors > least * drop)
    growth = np.log1p(np.where(reachable, (level - floors) / np.maximum(drop, doubt), 0))
    squares = (growth / weights.log_size) ** 2
    resized = np.where(reachable, np.where(growth < 0, np.log1p(squares), squares), np.inf)
    as_they_are = np.minimum(((level - floors) / doubt) ** 2, np.where(level > floors, _ON_SOMETHING, _UNDERGROUND))
    best = (np.minimum(resized, as_they_are) @ weight).argmin()
    return Floor(float(floors[best, 0]), np.where(resized < as_they_are, growth, 0)[best])
