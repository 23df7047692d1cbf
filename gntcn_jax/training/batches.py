"""The input pipeline. Row `i` of a run depends only on the seed and on `i`, whichever host or worker makes it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import grain
import jax
import numpy as np

from gntcn_jax.training import echoes
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.draws import log_uniform, pick
from gntcn_jax.training.examples import Batch, example
from gntcn_jax.training.pieces import Sampler

_PHOTOGRAPH_SHARE = 0.06  # of the pieces; they are at most four frames long
_STILLS_PER_DETECTOR = 128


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
    uses = math.gcd(config.echoes, per_device := config.rows // jax.device_count())
    hosts, stop = jax.process_count(), stop + echoes.lead(uses)
    dataset = (
        grain.MapDataset.source(rows)
        .batch(per_device // uses)
        .batch(jax.local_device_count())
        .slice(slice(start * hosts + jax.process_index(), stop * hosts, hosts))
        .to_iter_dataset(grain.ReadOptions(num_threads=1, prefetch_buffer_size=2))
    )
    fresh = dataset.mp_prefetch(grain.MultiprocessingOptions(config.workers)) if config.workers else dataset
    return echoes.echoed(fresh, uses, config.model.body)
