"""The joint-TCN, the root-TCN (Eq. 5-6) and the velocity-TCN (Eq. 7)."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.models import tcn
from gntcn_jax.models.config import ModelConfig

DEPTH_BINS = np.geomspace(0.1, 1500.0, 60, dtype=np.float32)
"""Z/f, with f in image sizes: the metres that the image spans at the person. A face fills 0.25; in an 8K image a
person 20 pixels tall is at 650."""
_PRIOR_WIDTH = 0.25  # in log depth; over 1.5 bins, so that the soft-argmax shows no steps
_VELOCITY_UNIT_M = 0.05  # per frame: a walk


def flat(points: Float[Array, "*batch points axes"]) -> Float[Array, "*batch features"]:
    return points.reshape(*points.shape[:-2], -1)


def soft_argmax(logits: Float[Array, "*batch bins"], bins: Float[np.ndarray, "bins"]) -> Float[Array, "*batch"]:
    """The mean of the bins' values under the softmax of `logits` (Eq. 6)."""
    return (nn.softmax(logits) * bins).sum(-1)


class JointTcn(nn.Module):
    """The pelvis-relative pose of each frame from the frames around it, and the direction against gravity."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self, features: Float[Array, "*batch t features"], segment: Int[Array, "*batch t"]
    ) -> tuple[Float[Array, "*batch t 17 3"], Float[Array, "*batch t 3"]]:
        config = self.config
        output = tcn.Tcn(config.joint_width, 3 * skeleton.NUM_JOINTS, config.kernel, config.dilations)(
            features, segment
        )
        points = output.reshape(*segment.shape, skeleton.NUM_JOINTS, 3)
        return points.at[..., 0, :].set(0), points[..., 0, :]  # the pelvis is the origin, which frees its slot


class RootTcn(nn.Module):
    """Z/f of the pelvis by soft-argmax over `DEPTH_BINS` (Eq. 6), and where in the normalised image the pelvis is."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self,
        features: Float[Array, "*batch t features"],
        apparent_depth: Float[Array, "*batch t"],
        segment: Int[Array, "*batch t"],
    ) -> tuple[Float[Array, "*batch t"], Float[Array, "*batch t 2"]]:
        """`apparent_depth` is the Z/f that the person's size in the image suggests.

        The bins span four decades, and a useful answer is right to a percent. So the network scores bins against a
        Gaussian around the apparent depth, which its first output moves.
        """
        config = self.config
        output = tcn.Tcn(config.root_width, 3 + len(DEPTH_BINS), config.kernel, config.dilations)(features, segment)
        centre = jnp.log(apparent_depth)[..., None] + _PRIOR_WIDTH * output[..., :1] - _PRIOR_WIDTH**2 / 2
        prior = -0.5 * ((np.log(DEPTH_BINS) - centre) / _PRIOR_WIDTH) ** 2
        return soft_argmax(prior + output[..., 3:], DEPTH_BINS), output[..., 1:3]


class VelocityTcn(nn.Module):
    """Each joint's motion from frame t - 1 to frame t, from the joints and velocities up to t - 1 (Eq. 7)."""

    config: ModelConfig

    @nn.compact
    def __call__(
        self, joints: Float[Array, "*batch t 17 3"], segment: Int[Array, "*batch t"]
    ) -> Float[Array, "*batch t 17 3"]:
        """Metres per frame. A sequence's first frame has no past, and gets 0."""
        config = self.config
        velocity = (flat(joints) - tcn.shift(flat(joints), segment, -1)) / _VELOCITY_UNIT_M
        state = jnp.concatenate([flat(joints - joints[..., :1, :]), jnp.arcsinh(velocity)], -1)
        network = tcn.Tcn(config.velocity_width, 3 * skeleton.NUM_JOINTS, config.kernel, config.dilations, causal=True)
        following = tcn.shift(network(state, segment), segment, -1) * tcn.continues(segment, -1)[..., None]
        return _VELOCITY_UNIT_M * following.reshape(joints.shape)
