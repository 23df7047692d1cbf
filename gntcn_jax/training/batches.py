"""The input pipeline. Row `i` of a run depends only on the seed and on `i`, whichever host or worker makes it."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import grain
import jax
import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.geometry import FLIP_X
from gntcn_jax.lifting import normalise, resample
from gntcn_jax.models.network import Inputs
from gntcn_jax.skeleton import Skeleton
from gntcn_jax.training import simulation
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.draws import log_uniform, normal, pick
from gntcn_jax.training.pieces import Sampler
from gntcn_jax.training.simulation import View

_PHOTOGRAPH_SHARE = 0.06  # of the pieces; they are at most four frames long
_STILLS_PER_DETECTOR = 128
_ROUND_STEPS = 32


class Targets(NamedTuple):
    """The truth, in the virtual camera. What a data set does not tell is NaN."""

    points: Float[Any, "*batch t points 3"]
    velocity: Float[Any, "*batch t points 3"]
    """In the world, per frame."""
    up: Float[Any, "*batch t 3"]
    contact: Float[Any, "*batch t 4"]
    height_m: Float[Any, "*batch t"]
    R_virtual_world: Float[Any, "*batch t 3 3"]


class Batch(NamedTuple):
    inputs: Inputs
    targets: Targets
    stills: "Batch | None" = None
    """Frames that have nothing to do with each other."""


def example(
    view: View, grid: resample.Grid | None, body: Skeleton, rng: np.random.Generator, *, stills: bool = False
) -> Batch:
    """One piece, through the same normalisation as at inference."""
    on_body = functools.partial(_on_body, body=body)
    rays, confidence = view.camera.rays(on_body(view.pixels, 0)).astype(np.float32), on_body(view.confidence, 0)
    points, R_world_camera = on_body(view.points, np.nan), view.R_world_camera
    if grid is not None:
        (rays, confidence), points = grid.observe(rays, confidence), grid.sample(points)
    bones = body.bone_confidence(confidence)
    if rng.random() < 0.4:  # scores that a detector measured follow the points' only loosely
        bones = np.clip(bones ** rng.uniform(0, 1.2) * (1 + 0.15 * normal(rng, *bones.shape)), 0, 1)
    inputs, R_virtual_world = normalise.normalise(
        rays if R_world_camera is None else rays @ R_world_camera.mT,
        confidence,
        bones,
        body,
        focal=view.camera.fx / max(view.image_size),
        R_world_camera=R_world_camera,
        stills=stills,
    )
    R_camera_virtual = (R_virtual_world if R_world_camera is None else R_virtual_world @ R_world_camera).mT
    R_camera_virtual, unknown = np.ascontiguousarray(R_camera_virtual, np.float32), np.full(len(points), np.nan)
    velocity = simulation.velocity(points) if view.velocity is None else on_body(view.velocity, np.nan)
    targets = Targets(
        points @ R_camera_virtual,
        velocity @ R_camera_virtual,
        (view.up[:, None] @ R_camera_virtual)[:, 0] if view.up.any() else np.tile(unknown, (3, 1)).T,
        np.tile(unknown, (4, 1)).T if view.contact is None else view.contact,
        unknown if view.height_m is None else np.broadcast_to(view.height_m, len(points)),
        R_virtual_world,
    )
    return Batch(inputs, Targets._make(target.astype(np.float32, copy=False) for target in targets))


def _on_body(
    values: Float[np.ndarray, "t k *rest"], absent: float, *, body: Skeleton
) -> Float[np.ndarray, "t points *rest"]:
    lacking = np.full((len(values), max(len(body) - values.shape[1], 0), *values.shape[2:]), absent, values.dtype)
    return np.concatenate([values, lacking], 1) if lacking.size else values[:, : len(body)]


def mirror(batch: Batch, body: Skeleton) -> Batch:
    targets = batch.targets._replace(
        points=batch.targets.points[:, body.mirrored] * FLIP_X,
        velocity=batch.targets.velocity[:, body.mirrored] * FLIP_X,
        up=batch.targets.up * FLIP_X,
        contact=batch.targets.contact[:, skeleton.MIRRORED_CONTACTS],
        R_virtual_world=batch.targets.R_virtual_world * np.outer(FLIP_X, FLIP_X),
    )
    return Batch(normalise.mirror(batch.inputs, body), targets, batch.stills and mirror(batch.stills, body))


class Rows:
    """An endless, random-access source of rows, each filled with pieces that lie end to end."""

    def __init__(self, samplers: Sequence[Sampler], shares: Sequence[float], config: TrainConfig, seed: int) -> None:
        self._shares = dict(zip(samplers, np.divide(shares, sum(shares)), strict=True))
        self._captures = [sampler for sampler in samplers if sampler.has_stills]
        self._config, self._seed = config, seed
        self._round: dict[int, tuple[int, Batch]] = {}

    def __len__(self) -> int:
        return 2**40

    def __getitem__(self, index: Any) -> Batch:
        """With `echoes`, a row comes again `_ROUND_STEPS` later: every other time mirrored, and each a frame later."""
        config, size = self._config, _ROUND_STEPS * self._config.rows
        if config.echoes == 1:
            return self._filmed(index)
        place = index % size
        round_number, echo = divmod(index // size + place % config.echoes, config.echoes)  # each step films a few
        if self._round.get(place, (None,))[0] != round_number:
            self._round[place] = round_number, self._filmed(round_number * size + place)
        row = self._round[place][1]
        row = jax.tree.map(lambda values: np.roll(values, echo, 0), row)._replace(stills=row.stills)
        return mirror(row, config.model.body) if echo % 2 else row

    def _filmed(self, index: int) -> Batch:
        rng = np.random.default_rng((self._seed, index))
        pieces: list[Batch] = []
        room = frames = self._config.row_frames
        while room > 0:
            longest = (1, 5) if rng.random() < _PHOTOGRAPH_SHARE else (self._config.shortest_piece, 1.25 * frames)
            sampler = pick(rng, self._shares)
            piece = example(
                *sampler.draw(min(int(log_uniform(rng, *longest)), room), rng), self._config.model.body, rng
            )
            piece.inputs.segment[:] = len(pieces)
            pieces.append(piece)
            room -= len(piece.inputs.segment)
        return _joined(pieces, frames)._replace(stills=self._stills(rng) if self._captures else None)

    def _stills(self, rng: np.random.Generator) -> Batch:
        samplers = rng.integers(len(self._captures), size=-(-self._config.stills // _STILLS_PER_DETECTOR))
        views = [self._captures[index].draw_stills(_STILLS_PER_DETECTOR, rng) for index in samplers]
        return _joined(
            [example(view, None, self._config.model.body, rng, stills=True) for view in views], self._config.stills
        )


def _joined(pieces: Sequence[Batch], frames: int) -> Batch:
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:frames], *pieces)


def batches(rows: Rows, config: TrainConfig, *, start: int, stop: int) -> Iterator[Batch]:
    """This host's share of the global batches `start` to `stop`, with the axes (local devices, rows per device)."""
    mine = config.rows // jax.process_count()
    shape = (jax.local_device_count(), mine // jax.local_device_count())
    dataset = (
        grain.MapDataset.source(rows)
        .batch(shape[1])
        .batch(shape[0])
        .slice(
            slice(start * jax.process_count() + jax.process_index(), stop * jax.process_count(), jax.process_count())
        )
        .to_iter_dataset(grain.ReadOptions(num_threads=1, prefetch_buffer_size=2))
    )
    return iter(dataset.mp_prefetch(grain.MultiprocessingOptions(config.workers)) if config.workers else dataset)
