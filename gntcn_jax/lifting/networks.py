"""Running the networks over a track of any length, in a few fixed shapes, so that little is ever compiled."""

import functools
from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.lifting import normalise
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.models.network import GnTcn, Inputs, Params
from gntcn_jax.models.weights import Weights

CHUNK_SIZES = (512, 4096)
_FLIP = np.array([-1, 1, 1], np.float32)


def predict(
    weights: Weights, inputs: Inputs, *, chunk_sizes: Sequence[int] = CHUNK_SIZES
) -> tuple[Float[np.ndarray, "t 17 3"], Float[np.ndarray, "t 3"]]:
    """The joints and the up direction in the virtual camera: the mean over the track and its mirror image."""
    joints, up = _in_chunks(weights, inputs, chunk_sizes)
    mirrored_joints, mirrored_up = _in_chunks(weights, normalise.mirror(inputs), chunk_sizes)
    return (joints + mirrored_joints[:, skeleton.MIRRORED_JOINTS] * _FLIP) / 2, (up + mirrored_up * _FLIP) / 2


def next_velocity(weights: Weights, past: Float[np.ndarray, "past 17 3"]) -> Float[np.ndarray, "17 3"]:
    """The velocity-TCN's step from the last of the `past` frames to the next one."""
    size = GnTcn(weights.config).receptive_field + 2  # the oldest velocity takes a frame more; then the one to predict
    recent = past[1 - size :]
    padding = size - 1 - len(recent)
    joints = np.pad(recent.astype(np.float32), ((padding, 1), (0, 0), (0, 0)))
    return np.asarray(_last_velocity(weights.config, weights.params, joints, np.int32(np.arange(size) >= padding)))


def _in_chunks(
    weights: Weights, inputs: Inputs, sizes: Sequence[int]
) -> tuple[Float[np.ndarray, "t 17 3"], Float[np.ndarray, "t 3"]]:
    count = len(inputs.segment)
    margin = GnTcn(weights.config).receptive_field - 1  # half a window each for the joint-TCN and the root-TCN
    size = next((size for size in sizes if size >= count), max(*sizes, 4 * margin))
    joints, up = np.empty((count, skeleton.NUM_JOINTS, 3), np.float32), np.empty((count, 3), np.float32)
    done = 0
    while done < count:
        start = max(done - margin, 0)
        stop = min(start + size, count)
        padded = zip(inputs, Inputs.blank(size - (stop - start)), strict=True)
        chunk = Inputs._make(np.concatenate([field[start:stop], blank]) for field, blank in padded)
        chunk_joints, chunk_up = jax.device_get(_forward(weights.config, weights.params, chunk))
        end = stop if stop == count else stop - margin
        joints[done:end], up[done:end] = chunk_joints[done - start : end - start], chunk_up[done - start : end - start]
        done = end
    return joints, up


@functools.partial(jax.jit, static_argnums=0)
def _forward(config: ModelConfig, params: Params, inputs: Inputs) -> tuple[Float[Array, "t 17 3"], Float[Array, "t 3"]]:
    outputs = GnTcn(config).bind({"params": params})(inputs)
    return outputs.pose + outputs.root[:, None], outputs.up


@functools.partial(jax.jit, static_argnums=0)
def _last_velocity(
    config: ModelConfig, params: Params, joints: Float[Array, "t 17 3"], segment: Int[Array, "t"]
) -> Float[Array, "17 3"]:
    return GnTcn(config).bind({"params": params}).velocity(joints, segment)[-1]
