"""Running the networks over tracks of any length, in a few fixed shapes, so that little is ever compiled."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from gntcn_jax import compiled, skeleton, threads
from gntcn_jax.geometry import FLIP_X
from gntcn_jax.lifting import normalise
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.models.network import GnTcn, Inputs, Params
from gntcn_jax.models.weights import Weights

CHUNK_SIZES = (1024, 4096)


class Estimate(NamedTuple):
    """Of one track, in the virtual camera. Only a model with `world` gives the last four; `network.Outputs` has their
    meanings."""

    points: Float[Any, "t points 3"]
    up: Float[Any, "t 3"]
    errors: Float[Any, "t points 3"] | None = None
    velocity: Float[Any, "t points 3"] | None = None
    velocity_error: Float[Any, "t points"] | None = None
    contact: Float[Any, "t 4"] | None = None

    def mirrored(self, body: skeleton.Skeleton) -> "Estimate":
        def swapped(values: np.ndarray | None, order: np.ndarray = body.mirrored, sign: Any = 1) -> Any:
            return None if values is None else values[:, order] * sign

        return self._replace(
            points=swapped(self.points, sign=FLIP_X),
            up=self.up * FLIP_X,
            errors=swapped(self.errors),
            velocity=swapped(self.velocity, sign=FLIP_X),
            velocity_error=swapped(self.velocity_error),
            contact=swapped(self.contact, skeleton.MIRRORED_CONTACTS),
        )


def predict(weights: Weights, tracks: Sequence[Inputs], *, chunk_sizes: Sequence[int] = CHUNK_SIZES) -> list[Estimate]:
    """For each track, the mean of its estimate and its mirror image's.

    All tracks lie end to end, so that many short ones take no longer than one long one.
    """
    body = weights.config.body
    views = [view for track in tracks for view in (track, normalise.mirror(track, body))]
    lengths = [len(view.segment) for view in views]
    joined = Inputs._make(map(np.concatenate, zip(*views, strict=True)))
    joined = joined._replace(segment=np.repeat(np.arange(len(views), dtype=np.int32), lengths))
    whole, ends = _in_chunks(weights, joined, chunk_sizes), np.cumsum(lengths)
    each = [_part(whole, end - length, end) for end, length in zip(ends, lengths, strict=True)]
    return [
        jax.tree.map(lambda a, b: (a + b) / 2, plain, mirrored.mirrored(body))
        for plain, mirrored in zip(each[::2], each[1::2], strict=True)
    ]


def _part(estimate: Estimate, start: int, stop: int) -> Estimate:
    return jax.tree.map(lambda values: np.asarray(values)[start:stop], estimate)


def next_velocity(weights: Weights, past: Float[np.ndarray, "past points 3"]) -> Float[np.ndarray, "points 3"]:
    """The velocity-TCN's step from the last of the `past` frames to the next one."""
    size = GnTcn(weights.config).receptive_field + 2  # the oldest velocity takes a frame more; then the one to predict
    recent = past[1 - size :]
    padding = size - 1 - len(recent)
    joints = np.pad(recent.astype(np.float32), ((padding, 1), (0, 0), (0, 0)))
    return np.asarray(velocities(weights.params, joints, np.int32(np.arange(size) >= padding), config=weights.config))[
        -1
    ]


def _in_chunks(weights: Weights, inputs: Inputs, sizes: Sequence[int]) -> Estimate:
    count, segment = len(inputs.segment), inputs.segment
    margin = GnTcn(weights.config).reach
    size = min(sizes) if count <= max(sizes) else max(sizes)
    if np.bincount(segment).max() > size:  # a track that is cut needs its margins
        size = max(size, 4 * margin)
    plan, done = [], 0  # each chunk's first frame, and the frames that it is good for
    while done < count:
        start = max(done - margin, segment.searchsorted(segment[done]))
        stop = start + size
        end = count if stop >= count else max(stop - margin, segment.searchsorted(segment[stop]))
        plan.append((start, done, end))
        done = end

    def run(job: tuple[int, int, int]) -> Estimate:
        start, first, end = job
        padded = zip(inputs, Inputs.blank(max(start + size - count, 0), weights.config.body), strict=True)
        chunk = Inputs._make(np.concatenate([field[start : start + size], blank]) for field, blank in padded)
        return _part(Estimate(*_forward(weights.params, chunk, config=weights.config)), first - start, end - start)

    # XLA splits only its large operations among the cores, so a second chunk fills the time of the small ones.
    return jax.tree.map(lambda *parts: np.concatenate(parts), *threads.mapped(run, plan, workers=2, lead=2))


@compiled.Function
def _forward(params: Params, inputs: Inputs, *, config: ModelConfig) -> tuple[Array, ...]:
    with jax.default_matmul_precision("highest"):  # a GPU would round metres to about a millimetre each
        outputs = GnTcn(config).bind({"params": params})(inputs)
    always = outputs.pose + outputs.root[:, None], outputs.up
    if outputs.motion is None or outputs.errors is None:
        return always
    velocity, velocity_error, contact_logits = outputs.motion
    return *always, outputs.errors, velocity, velocity_error, jax.nn.sigmoid(contact_logits)


@compiled.Function
def velocities(
    params: Params, joints: Float[Array, "t points 3"], segment: Int[Array, "t"], *, config: ModelConfig
) -> Float[Array, "t points 3"]:
    return GnTcn(config).bind({"params": params}).velocity(joints, segment)
