"""Running the networks over tracks of any length, in a few fixed shapes, so that little is ever compiled."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from gntcn_jax import compiled, skeleton, threads
from gntcn_jax.lifting import normalise
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.models.network import GnTcn, Inputs, Params
from gntcn_jax.models.weights import Weights

CHUNK_SIZES = (1024, 4096)
_FLIP = np.array([-1, 1, 1], np.float32)


def predict(
    weights: Weights, tracks: Sequence[Inputs], *, chunk_sizes: Sequence[int] = CHUNK_SIZES
) -> list[Float[np.ndarray, "t 18 3"]]:
    """For each track, its joints and then the up direction, in the virtual camera: the mean with its mirror image.

    All tracks lie end to end, so that many short ones take no longer than one long one.
    """
    views = [view for track in tracks for view in (track, normalise.mirror(track))]
    lengths = [len(view.segment) for view in views]
    joined = Inputs._make(map(np.concatenate, zip(*views, strict=True)))
    joined = joined._replace(segment=np.repeat(np.arange(len(views), dtype=np.int32), lengths))
    outputs = np.split(_in_chunks(weights, joined, chunk_sizes), np.cumsum(lengths)[:-1])
    order = [*skeleton.MIRRORED_JOINTS, skeleton.NUM_JOINTS]
    return [
        (plain + mirrored[:, order] * _FLIP) / 2 for plain, mirrored in zip(outputs[::2], outputs[1::2], strict=True)
    ]


def next_velocity(weights: Weights, past: Float[np.ndarray, "past 17 3"]) -> Float[np.ndarray, "17 3"]:
    """The velocity-TCN's step from the last of the `past` frames to the next one."""
    size = GnTcn(weights.config).receptive_field + 2  # the oldest velocity takes a frame more; then the one to predict
    recent = past[1 - size :]
    padding = size - 1 - len(recent)
    joints = np.pad(recent.astype(np.float32), ((padding, 1), (0, 0), (0, 0)))
    return np.asarray(velocities(weights.params, joints, np.int32(np.arange(size) >= padding), config=weights.config))[
        -1
    ]


def _in_chunks(weights: Weights, inputs: Inputs, sizes: Sequence[int]) -> Float[np.ndarray, "t 18 3"]:
    count, segment = len(inputs.segment), inputs.segment
    margin = GnTcn(weights.config).receptive_field - 1  # half a window each for the joint-TCN and the root-TCN
    size = max(min(sizes) if count <= max(sizes) else max(sizes), 4 * margin)
    plan, done = [], 0  # each chunk's first frame, and the frames that it is good for
    while done < count:
        start = max(done - margin, segment.searchsorted(segment[done]))
        stop = start + size
        end = count if stop >= count else max(stop - margin, segment.searchsorted(segment[stop]))
        plan.append((start, done, end))
        done = end

    def run(job: tuple[int, int, int]) -> Float[np.ndarray, "kept 18 3"]:
        start, first, end = job
        padded = zip(inputs, Inputs.blank(max(start + size - count, 0)), strict=True)
        chunk = Inputs._make(np.concatenate([field[start : start + size], blank]) for field, blank in padded)
        return np.asarray(_forward(weights.params, chunk, config=weights.config))[first - start : end - start]

    # XLA splits only its large operations among the cores, so a second chunk fills the time of the small ones.
    return np.concatenate(list(threads.mapped(run, plan, workers=2, lead=2)))


@compiled.Function
def _forward(params: Params, inputs: Inputs, *, config: ModelConfig) -> Float[Array, "t 18 3"]:
    with jax.default_matmul_precision("highest"):  # a GPU would round metres to about a millimetre each
        outputs = GnTcn(config).bind({"params": params})(inputs)
    return jax.numpy.concatenate([outputs.pose + outputs.root[:, None], outputs.up[:, None]], 1)


@compiled.Function
def velocities(
    params: Params, joints: Float[Array, "t 17 3"], segment: Int[Array, "t"], *, config: ModelConfig
) -> Float[Array, "t 17 3"]:
    return GnTcn(config).bind({"params": params}).velocity(joints, segment)
