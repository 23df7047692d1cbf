"""Solves for everyone in some seconds or minutes of a shot: a first guess, and then Gauss-Newton steps that alternate
between what people share and what is their own."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from gntcn_jax.body import Body, fitting
from gntcn_jax.body.fitting import Motion
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.refinement import articulation, first_floor, placement, slip
from gntcn_jax.refinement.camera_path import Path, Turning, speed_spread
from gntcn_jax.refinement.energy import Weights
from gntcn_jax.refinement.evidence import Evidence, Stretch
from gntcn_jax.refinement.unknowns import Unknowns
from gntcn_jax.scene import levelling, vertical

SCHEDULE = (("own", 3.0), ("shared", 1.5), ("shared", 1.0), ("own", 1.5), ("shared", 1.0), ("own", 1.0))
"""The steps once the floor is guessed, each with its patience."""


class Person(NamedTuple):
    """What is None is still to be found."""

    log_size: float | None = None
    shape: Float[np.ndarray, "shape"] | None = None


class Solution(NamedTuple):
    motions: list[Motion]
    """At the frames of each stretch, along the shot's axes, at the default height."""
    people: dict[int, Person]
    path: Path


def solve(
    stretches: Sequence[Stretch],
    known: Mapping[int, Person],
    path: Path | None,
    *,
    turning: Turning | None,
    body: Body,
    weights: Weights,
) -> Solution:
    """`stretches` are in order of their tracks. `path` is that of a still camera, if it is known."""
    window = _Window(stretches, known, path, turning, body)
    if any(each.track in known for each in stretches):  # a known height makes the floor a better measure of the others
        weights = dataclasses.replace(weights, log_size=2 * weights.log_size)
    floorless = dataclasses.replace(weights, floor_m=math.inf, underground_m=math.inf)
    if turning:
        window.shared_step(floorless, 100.0)
    window.guess_floor(weights)
    for index, (kind, patience) in enumerate(SCHEDULE):
        (window.shared_step if kind == "shared" else window.own_step)(weights if index else floorless, patience)
    return window.solution()


class _Window:
    """Everyone's steps, end to end, and the unknowns as they stand."""

    def __init__(
        self,
        stretches: Sequence[Stretch],
        known: Mapping[int, Person],
        path: Path | None,
        turning: Turning | None,
        body: Body,
    ) -> None:
        self._stretches, self._body = stretches, body
        track = np.concatenate([np.full(len(each.clock), each.track) for each in stretches])
        self._tracks, self._person = np.unique(track, return_inverse=True)
        self._clock = np.concatenate([each.clock for each in stretches])
        self._R_shot_virtual = np.concatenate([each.R_virtual_shot.mT for each in stretches])
        distance_m = float(np.median(np.concatenate([each.evidence.network[:, PELVIS, 2] for each in stretches])))
        parts = (slip.taken_out(each, speed_spread(turning, each.clock, distance_m)) for each in stretches)
        evidence: Evidence = jax.tree.map(lambda *each: np.concatenate(each), *parts)
        network = evidence.network[:, : stretches[0].points]

        if path is None:
            up = vertical.find_up(network @ self._R_shot_virtual.mT, np.matvec(self._R_shot_virtual, evidence.up))
            path = Path.start(vertical.upright_axes(up, ahead=levelling.OPTICAL_AXIS), self._clock, turning, distance_m)
        if not evidence.up.any():  # poses from elsewhere have had their say
            evidence = evidence._replace(up=np.vecmat(path.level[2], self._R_shot_virtual).astype(np.float32))
        self._evidence = evidence

        people = [known.get(each, Person()) for each in self._tracks.tolist()]
        self._free_size, self._free_shape = np.array([[value is None for value in each] for each in people]).T
        shape = np.array(
            [np.zeros(len(body.shapes)) if each.shape is None else each.shape for each in people], np.float32
        )
        log_size = np.array([each.log_size or 0 for each in people], np.float32)[self._person]
        log_size = np.where(self._free_size[self._person], evidence.usual_log_size, log_size)
        self._view(
            Unknowns(*fitting.guess(body, network), shape[self._person], log_size, 0 * log_size, None, None), path
        )

    def _view(self, state: Unknowns, path: Path) -> None:
        """Gives each row its part of the camera's path."""
        camera, R_world_virtual = path.place(self._clock), path.R_world_shot(self._clock) @ self._R_shot_virtual
        self._state = state._replace(
            camera=camera.astype(np.float32), R_world_virtual=R_world_virtual.astype(np.float32)
        )
        self._path = path

    def guess_floor(self, weights: Weights) -> None:
        state, height, points = self._state, None if self._path.free else 0, self._stretches[0].points
        floor = first_floor.guess(state, self._evidence, points, self._person, self._free_size, weights, height=height)
        log_size = state.log_size + floor.growth[self._person].astype(np.float32)
        self._view(state._replace(log_size=log_size), self._path.shifted(np.array([0, 0, -floor.height])))

    def shared_step(self, weights: Weights, patience: float) -> None:
        shared = placement.Shared(self._person, self._free_size, self._clock, self._path)
        self._view(*placement.step(self._state, self._evidence, shared, self._body, weights, patience))

    def own_step(self, weights: Weights, patience: float) -> None:
        state, free_shape = self._state, self._free_shape[self._person]
        state = state._replace(position=state.position * np.exp(state.farther)[:, None], farther=0 * state.farther)
        self._state = articulation.step(state, self._evidence, self._person, free_shape, self._body, weights, patience)

    def solution(self) -> Solution:
        state, R, first = self._state, self._R_shot_virtual, np.unique(self._person, return_index=True)[1]
        people = [Person(float(state.log_size[row]), state.shape[row]) for row in first]
        in_shot = Motion(np.matvec(R, state.position), R @ state.rotation, state.pose)
        ends = np.cumsum([len(each.clock) for each in self._stretches])
        motions = [
            Motion._make(each.grid.restore(field[end - len(each.clock) : end]) for field in in_shot)
            for each, end in zip(self._stretches, ends, strict=True)
        ]
        return Solution(motions, dict(zip(self._tracks.tolist(), people, strict=True)), self._path)
