"""The camera in the world: one place and tilt if it stands still, and else smooth curves of both."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.refinement.energy import Weights

_PLACE_KNOT_S, _TILT_KNOT_S = 1 / 7.5, 1.0
_STEPS_PER_S = 30
_STILL_M_S, _TRAVEL_M_PER_RAD = 0.005, 40.0
"""The spread of the camera's speed grows with its turning: whatever carries a camera also sways it."""
_SPEED_TIMES_DISTANCE = 8.0
"""And it falls with the distance: whoever films from the stands turns, and does not follow."""


@dataclasses.dataclass(frozen=True)
class Curve:
    """A quadratic B-spline that has knots only near the times at which it is asked. With one knot, a constant."""

    spacing_s: float
    knots: np.ndarray
    """Multiples of the spacing, rising."""
    values: Float[np.ndarray, "knots d"]

    @classmethod
    def constant(cls, value: Float[np.ndarray, "d"], spacing_s: float, clock: Float[np.ndarray, "t"] | None) -> Self:
        """With knots around the times of `clock`, if there is one."""
        knots = (
            np.zeros(1, int)
            if clock is None
            else np.unique(np.round(clock / spacing_s).astype(int)[:, None] + [-1, 0, 1])
        )
        return cls(spacing_s, knots, np.tile(value, (len(knots), 1)))

    @property
    def between_s(self) -> Float[np.ndarray, "knots-1"]:
        return (self.knots[1:] + self.knots[:-1]) / 2 * self.spacing_s

    def basis(self, clock: Float[np.ndarray, "t"]) -> scipy.sparse.csr_array:
        """From the knots' values to those at these times. Between far knots it runs straight."""
        position = np.interp(clock / self.spacing_s, self.knots, np.arange(len(self.knots)))
        nearest = np.round(position).astype(int)
        off = position - nearest
        weights = np.column_stack([(0.5 - off) ** 2 / 2, 0.75 - off**2, (0.5 + off) ** 2 / 2])
        columns = np.clip(nearest[:, None] + [-1, 0, 1], 0, len(self.knots) - 1)
        return scipy.sparse.csr_array(
            (weights.ravel(), (np.arange(len(clock)).repeat(3), columns.ravel())), (len(clock), len(self.knots))
        )

    def __call__(self, clock: Float[np.ndarray, "t"]) -> Float[np.ndarray, "t d"]:
        return self.basis(clock) @ self.values

    def roughness(self, order: int, spread: float | Float[np.ndarray, "knots-order"]) -> scipy.sparse.csr_array:
        """The matrix of the cost of a derivative, counted once for each step of a person, as other terms are."""
        difference, times = scipy.sparse.eye_array(len(self.knots), format="csr"), self.knots * self.spacing_s
        for _ in range(order):
            difference = scipy.sparse.diags_array(1 / np.diff(times), shape=(max(len(times) - 1, 0),) * 2) @ (
                difference[1:] - difference[:-1]
            )
            times = (times[1:] + times[:-1]) / 2
        difference = scipy.sparse.diags_array(np.ones(len(times)) / spread, shape=(len(times),) * 2) @ difference
        matrix = _STEPS_PER_S * self.spacing_s * (difference.T @ difference)
        return scipy.sparse.kron(matrix, np.eye(self.values.shape[1]), "csr")


class Turning(NamedTuple):
    """How far a camera has turned in all, to and fro, by each frame of a shot."""

    clock: Float[np.ndarray, "frames"]
    total_rad: Float[np.ndarray, "frames"]

    @classmethod
    def of(cls, clock: Float[np.ndarray, "frames"], R_shot_camera: Float[np.ndarray, "frames 3 3"]) -> Self:
        steps = geometry.length(geometry.small_rotation_vector(R_shot_camera[:-1].mT @ R_shot_camera[1:]))
        return cls(clock, np.append(0, np.cumsum(steps)))

    def rad_s(self, times: Float[np.ndarray, "m"]) -> Float[np.ndarray, "m"]:
        return np.interp(times + 0.5, *self) - np.interp(times - 0.5, *self)


def speed_spread(turning: Turning | None, times: Float[np.ndarray, "m"], distance_m: float) -> Float[np.ndarray, "m"]:
    """How fast the camera may well go, when people are usually this far from it. Without `turning` it stands still."""
    if turning is None:
        return np.zeros(len(times))
    return np.minimum(_STILL_M_S + _TRAVEL_M_PER_RAD * turning.rad_s(times), _SPEED_TIMES_DISTANCE / max(distance_m, 1))


@dataclasses.dataclass(frozen=True)
class Path:
    level: Float[np.ndarray, "3 3"]
    """A first `R_world_shot`, which `tilt` corrects."""
    place: Curve
    tilt: Curve
    """A rotation vector's x and y."""
    speeds: Float[np.ndarray, "knots-1"]
    """How fast it may well go between the knots of `place`."""
    turning_rad_s: Float[np.ndarray, "tilt_knots-1"]
    free: bool = True

    @classmethod
    def start(
        cls, level: Float[np.ndarray, "3 3"], clock: Float[np.ndarray, "t"], turning: Turning | None, distance_m: float
    ) -> Self:
        """At the origin. `clock` has the times at which people are seen."""
        place = Curve.constant(np.zeros(3), _PLACE_KNOT_S, clock if turning else None)
        tilt = Curve.constant(np.zeros(2), _TILT_KNOT_S, clock if turning else None)
        speeds = speed_spread(turning, place.between_s, distance_m)
        return cls(level, place, tilt, speeds, turning.rad_s(tilt.between_s) if turning else np.zeros(0))

    def R_world_shot(self, clock: Float[np.ndarray, "t"]) -> Float[np.ndarray, "t 3 3"]:
        return geometry.rotation(np.pad(self.tilt(clock), ((0, 0), (0, 1)))) @ self.level

    def shifted(self, offset: Float[np.ndarray, "3"]) -> Self:
        return dataclasses.replace(self, place=dataclasses.replace(self.place, values=self.place.values + offset))

    def bases(self, clock: Float[np.ndarray, "t"]) -> list[scipy.sparse.csr_array]:
        """Of the place and of the tilt. A path that is not `free` answers to no change."""
        return [self.free * curve.basis(clock) for curve in (self.place, self.tilt)]

    def times(self) -> Float[np.ndarray, "unknowns"]:
        """Up to which each unknown counts."""
        return np.concatenate(
            [
                np.where(len(curve.knots) > 1, (curve.knots + 1.5) * curve.spacing_s, np.inf).repeat(
                    curve.values.shape[1]
                )
                for curve in (self.place, self.tilt)
            ]
        )

    def prior(self, weights: Weights) -> tuple[scipy.sparse.csr_array, Float[np.ndarray, "unknowns"]]:
        """E_T on the camera, as a matrix and a gradient: it moves evenly, and its measured turning drifts slowly."""
        place = self.place.roughness(2, weights.camera_acceleration_m_s2) + self.place.roughness(1, self.speeds)
        drift = weights.camera_drift_rad_s + weights.camera_drift_share * self.turning_rad_s
        matrix = scipy.sparse.block_diag([place, self.tilt.roughness(1, drift)], "csr")
        return matrix, matrix @ np.concatenate([self.place.values.ravel(), self.tilt.values.ravel()])

    def moved(self, change: Float[np.ndarray, "unknowns"]) -> Self:
        place, tilt = (
            dataclasses.replace(curve, values=curve.values + part.reshape(curve.values.shape))
            for curve, part in zip((self.place, self.tilt), np.split(change, [self.place.values.size]), strict=True)
        )
        return dataclasses.replace(self, place=place, tilt=tilt)
