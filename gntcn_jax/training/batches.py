"""The input pipeline. Row `i` of a run depends only on the seed and on `i`, whichever host or worker makes it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import grain
import jax
import numpy as np
from jaxtyping import Float

from gntcn_jax.lifting import normalise, resample
from gntcn_jax.models.network import Inputs
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.draws import log_uniform, pick
from gntcn_jax.training.pieces import Sampler
from gntcn_jax.training.simulation import View

_PHOTOGRAPH_SHARE = 0.1  # of the pieces; they are at most four frames long
_STILLS_PER_DETECTOR = 128


class Batch(NamedTuple):
    inputs: Inputs
    joints: Float[Any, "*batch t 17 3"]
    """The truth, in the virtual camera."""
    up: Float[Any, "*batch t 3"]
    """In the virtual camera; zeros if unknown."""
    R_virtual_camera: Float[Any, "*batch t 3 3"]
    stills: "Batch | None" = None
    """Frames that have nothing to do with each other."""


def example(view: View, grid: resample.Grid | None, rng: np.random.Generator, *, stills: bool = False) -> Batch:
    """One piece, through the same normalisation as at inference."""
    rays, confidence, joints = view.camera.rays(view.pixels), view.confidence, view.joints
    if grid is not None:
        (rays, confidence), joints = grid.observe(rays, confidence), grid.sample(joints)
    bones = normalise.bone_confidence(confidence)
    if rng.random() < 0.3:  # scores that a detector measured follow the joints' only loosely
        bones = np.clip(bones ** rng.uniform(0, 1.2) * rng.normal(1, 0.15, bones.shape), 0, 1)
    focal = view.camera.fx / max(view.image_size)
    inputs, rotation = normalise.normalise(rays, confidence, bones, focal=focal, stills=stills)
    targets = (joints @ rotation.mT, np.vecdot(rotation, view.up[..., None, :]), rotation)
    return Batch._make([inputs, *(target.astype(np.float32) for target in targets), None])


class Rows:
    """An endless, random-access source of rows, each filled with pieces that lie end to end."""

    def __init__(self, samplers: Sequence[Sampler], shares: Sequence[float], config: TrainConfig, seed: int) -> None:
        self._shares = dict(zip(samplers, np.divide(shares, sum(shares)), strict=True))
        self._captures = [sampler for sampler in samplers if sampler.has_stills]
        self._config, self._seed = config, seed

    def __len__(self) -> int:
        return 2**40

    def __getitem__(self, index: Any) -> Batch:
        rng = np.random.default_rng((self._seed, index))
        pieces: list[Batch] = []
        room = frames = self._config.row_frames
        while room > 0:
            longest = (1, 5) if rng.random() < _PHOTOGRAPH_SHARE else (self._config.shortest_piece, 1.25 * frames)
            sampler = pick(rng, self._shares)
            piece = example(*sampler.draw(min(int(log_uniform(rng, *longest)), room), rng), rng)
            piece.inputs.segment[:] = len(pieces)
            pieces.append(piece)
            room -= len(piece.joints)
        return _joined(pieces, frames)._replace(stills=self._stills(rng) if self._captures else None)

    def _stills(self, rng: np.random.Generator) -> Batch:
        samplers = rng.integers(len(self._captures), size=-(-self._config.stills // _STILLS_PER_DETECTOR))
        views = [self._captures[index].draw_stills(_STILLS_PER_DETECTOR, rng) for index in samplers]
        return _joined([example(view, None, rng, stills=True) for view in views], self._config.stills)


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
