"""The joint-TCN, the root-TCN (Eq. 5-6) and the velocity-TCN (Eq. 7)."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.models import tcn
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.models.layers import Dense

DEPTH_BINS = np.geomspace(0.1, 1500.0, 60, dtype=np.float32)
"""Z/f, with f in image sizes: the metres that the image spans at the person. A face fills 0.25; in an 8K image a
person 20 pixels tall is at 650."""
_PRIOR_WIDTH = 0.25  # in log depth; over 1.5 bins, so that the soft-argmax shows no steps
_VELOCITY_UNIT_M = 0.05  # per frame: a walk
_USUAL_ERROR_M = 0.04
_DOUBT_WIDTH = 128


def flat(points: Float[Array, "*batch points axes"]) -> Float[Array, "*batch features"]:
    return points.reshape(*points.shape[:-2], -1)


def soft_argmax(logits: Float[Array, "*batch bins"], bins: Float[np.ndarray, "bins"]) -> Float[Array, "*batch"]:
    """The mean of the bins' values under the softmax of `logits` (Eq. 6)."""
    return (nn.softmax(logits) * bins).sum(-1)


def _dilations(config: ModelConfig, step: int) -> tuple[int, ...]:
    """Those of a `tcn.Tcn` that is given only every `step`-th frame."""
    return tuple(each // step for each in (config.stride, *config.dilations))


class JointTcn(nn.Module):
    """The pelvis-relative pose of each frame from the frames around it, and the direction against gravity."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self, features: Float[Array, "*batch t features"], segment: Int[Array, "*batch t"], step: int = 1
    ) -> tuple[Float[Array, "*batch t points 3"], Float[Array, "*batch t 3"], Float[Array, "*batch t width"]]:
        """Those two, and the features that they are read from."""
        config, outputs = self.config, 3 * len(self.config.body)
        network: nn.Module
        if config.gated_dilations:
            network = tcn.GatedTcn(config.joint_width, outputs, tuple(d // step for d in config.gated_dilations))
        else:
            network = tcn.Tcn(config.joint_width, outputs, config.kernel, _dilations(config, step))
        output, hidden = network(features, segment)
        points = output.reshape(*segment.shape, -1, 3)
        return points.at[..., 0, :].set(0), points[..., 0, :], hidden  # the pelvis is the origin, which frees its slot


class Doubts(nn.Module):
    """The three expected errors of each point that `network.Outputs.errors` names, and the log of the person's height
    over the default one."""

    points: int

    @nn.compact
    def __call__(
        self, features: Float[Array, "*batch features"]
    ) -> tuple[Float[Array, "*batch points 3"], Float[Array, "*batch"]]:
        hidden = nn.relu(Dense(_DOUBT_WIDTH)(features))
        output = Dense(3 * self.points + 1, kernel_init=nn.initializers.zeros, name="output")(hidden)
        return _USUAL_ERROR_M * _bounded_exp(output[..., 1:]).reshape(*output.shape[:-1], -1, 3), 0.2 * output[..., 0]


class RootTcn(nn.Module):
    """Z/f of the pelvis by soft-argmax over `DEPTH_BINS` (Eq. 6), and where in the normalised image the pelvis is."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self,
        features: Float[Array, "*batch t features"],
        apparent_depth: Float[Array, "*batch t"],
        segment: Int[Array, "*batch t"],
        step: int = 1,
    ) -> tuple[Float[Array, "*batch t"], Float[Array, "*batch t 2"]]:
        """`apparent_depth` is the Z/f that the person's size in the image suggests.

        The bins span four decades, and a useful answer is right to a percent. So the network scores bins against a
        Gaussian around the apparent depth, which its first output moves.
        """
        config = self.config
        network = tcn.Tcn(config.root_width, 3 + len(DEPTH_BINS), config.kernel, _dilations(config, step))
        output, _ = network(features, segment)
        centre = jnp.log(apparent_depth)[..., None] + _PRIOR_WIDTH * output[..., :1] - _PRIOR_WIDTH**2 / 2
        prior = -0.5 * ((np.log(DEPTH_BINS) - centre) / _PRIOR_WIDTH) ** 2
        return soft_argmax(prior + output[..., 3:], DEPTH_BINS), output[..., 1:3]


class VelocityTcn(nn.Module):
    """Each joint's motion from frame t - 1 to frame t, from the joints and velocities up to t - 1 (Eq. 7)."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self, joints: Float[Array, "*batch t points 3"], segment: Int[Array, "*batch t"]
    ) -> Float[Array, "*batch t points 3"]:
        """Metres per frame. A sequence's first frame has no past, and gets 0."""
        config = self.config
        velocity = (flat(joints) - tcn.shift(flat(joints), segment, -1)) / _VELOCITY_UNIT_M
        state = jnp.concatenate([flat(joints - joints[..., :1, :]), jnp.arcsinh(velocity)], -1)
        network = tcn.Tcn(config.velocity_width, velocity.shape[-1], config.kernel, _dilations(config, 1), causal=True)
        following = tcn.shift(network(state, segment)[0], segment, -1) * tcn.continues(segment, -1)[..., None]
        return _VELOCITY_UNIT_M * following.reshape(joints.shape)


class Motion(NamedTuple):
    velocity: Float[Any, "*batch t points 3"]
    """In the world, in metres per frame."""
    error: Float[Any, "*batch t points"]
    """Expected: of the pelvis's velocity, and of each other point's against it."""
    contact_logits: Float[Any, "*batch t 4"]
    """Of `skeleton.CONTACTS`."""


class WorldVelocityTcn(nn.Module):
    """Eq. 7 for a camera that may move: each point's velocity in the world, from the states up to that frame."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self, state: Float[Array, "*batch t features"], segment: Int[Array, "*batch t"], step: int = 1
    ) -> Motion:
        config, points = self.config, len(self.config.body)
        outputs = 4 * points + len(skeleton.CONTACTS)
        network = tcn.Tcn(config.velocity_width, outputs, config.kernel, _dilations(config, step), causal=True)
        output, _ = network(Dense(config.velocity_width)(state), segment)
        relative, error, contact = jnp.split(output, [3 * points, 4 * points], -1)
        relative = _VELOCITY_UNIT_M * relative.reshape(*segment.shape, points, 3)
        velocity = relative[..., :1, :] + 0.5 * relative.at[..., 0, :].set(0)
        return Motion(velocity, 0.1 * _VELOCITY_UNIT_M * _bounded_exp(error), 2 * contact)


def _bounded_exp(values: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    return jnp.exp(4 * jnp.tanh(values / 4))
