"""GnTCN: the GCNs and the three TCNs, wired as in Fig. 2."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.models import gcn, heads, tcn
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.models.heads import flat

Params = dict[str, Any]


class Inputs(NamedTuple):
    """A track as a virtual camera that looks at the person sees it. `lifting.normalise` makes these."""

    pose: Float[Any, "*batch t 17 2"]
    """The p of Eq. 6: image coordinates over `scale`, so roughly metres. 0 where missing."""
    confidence: Float[Any, "*batch t 17"]
    bone_confidence: Float[Any, "*batch t 16"]
    filled: Float[Any, "*batch t 17 2"]
    """`pose`, interpolated in time where it is missing or unsure."""
    trust: Float[Any, "*batch t 17"]
    """How well each joint was seen around this frame, from 0 to 1."""
    centre: Float[Any, "*batch t 2"]
    """The c of Eq. 6: x and y of the unit vector from the real camera to the person."""
    scale: Float[Any, "*batch t"]
    """The s of Eq. 6: the tangent of the angle that one metre at the person takes up."""
    motion: Float[Any, "*batch t 3"]
    """The velocity that `centre` and `scale` imply, in metres per frame."""
    focal: Float[Any, "*batch t"]
    """The focal length, in image sizes."""
    segment: Int[Any, "*batch t"]
    """Differs between sequences that lie end to end, and marks padding."""

    @classmethod
    def blank(cls, frames: int) -> "Inputs":
        """Frames in which nothing is seen, of a segment that no track has."""
        joints, bones = skeleton.NUM_JOINTS, skeleton.NUM_BONES

        def zeros(*shape: int) -> Float[np.ndarray, "t *shape"]:
            return np.zeros((frames, *shape), np.float32)

        return cls(
            *(zeros(joints, 2), zeros(joints), zeros(bones), zeros(joints, 2), zeros(joints)),
            *(zeros(2), zeros() + 1, zeros(3), zeros() + 1, np.full(frames, -1, np.int32)),
        )


class Outputs(NamedTuple):
    """Metres, in the virtual camera's frame."""

    gcn_pose: Float[Array, "*batch t 17 3"] | None
    pose: Float[Array, "*batch t 17 3"]
    """Relative to the pelvis."""
    root: Float[Array, "*batch t 3"]
    """The pelvis."""
    up: Float[Array, "*batch t 3"]


class GnTcn(nn.Module):
    """Calling it gives the P_D of Eq. 8; `velocity` gives the V from which P_S follows."""

    config: ModelConfig

    def setup(self) -> None:
        self.gcn = gcn.PoseGcn(self.config)
        self.joint_tcn = heads.JointTcn(self.config)
        self.root_tcn = heads.RootTcn(self.config)
        self.velocity_tcn = heads.VelocityTcn(self.config)

    @property
    def receptive_field(self) -> int:
        """The frames that each TCN sees. The root-TCN reads the joint-TCN's poses, so a root depends on twice that."""
        return tcn.Tcn(0, 0, self.config.kernel, self.config.dilations, parent=None).receptive_field

    def __call__(self, inputs: Inputs) -> Outputs:
        config = self.config
        temporal = config.kernel > 1
        context = [inputs.centre, 2 * inputs.scale[..., None]] + temporal * [jnp.arcsinh(20 * inputs.motion)]
        seen = [2 * flat(inputs.pose), inputs.confidence] + temporal * [2 * flat(inputs.filled), inputs.trust]

        gcn_pose, features = None, seen + context
        if config.joint_gcn or config.bone_gcn:
            gcn_pose, hidden = self.per_frame(inputs)
            features = [*features, hidden] if config.end_to_end else [jax.lax.stop_gradient(flat(gcn_pose))]
        pose, up = self.joint_tcn(jnp.concatenate(features, -1), inputs.segment)
        if config.residual and gcn_pose is not None:
            pose += gcn_pose if config.end_to_end else jax.lax.stop_gradient(gcn_pose)

        fixed, (points, weights) = jax.lax.stop_gradient(pose), self._evidence(inputs)
        ratio, pelvis = _fit_to_image(fixed, points, weights, inputs.scale)
        features = [flat(fixed), weights, *context, 8 * jnp.log(ratio)[..., None], 4 * pelvis]
        apparent_depth = (ratio if config.residual else 1) / (inputs.scale * inputs.focal)
        depth, offset = self.root_tcn(jnp.concatenate(features, -1), apparent_depth, inputs.segment)
        offset = 0.25 * offset + (pelvis if config.residual else 0)
        ray = jnp.concatenate([offset * inputs.scale[..., None], jnp.ones_like(offset[..., :1])], -1)
        return Outputs(gcn_pose, pose, (depth * inputs.focal)[..., None] * ray, up)  # the root is Eq. 5

    def per_frame(self, inputs: Inputs) -> tuple[Float[Array, "*batch t 17 3"], Float[Array, "*batch t features"]]:
        """The GCNs' pose, and their features."""
        points, weights = self._evidence(inputs)
        extra = [
            4 * flat(points),
            2 * weights - 1,
            2 * inputs.confidence - 1,
            4 * inputs.centre,
            4 * inputs.scale[..., None],
        ]
        return self.gcn(2 * inputs.pose, inputs.confidence, inputs.bone_confidence, jnp.concatenate(extra, -1))

    def velocity(
        self, joints: Float[Array, "*batch t 17 3"], segment: Int[Array, "*batch t"]
    ) -> Float[Array, "*batch t 17 3"]:
        return self.velocity_tcn(joints, segment)

    def _evidence(self, inputs: Inputs) -> tuple[Float[Array, "*batch t 17 2"], Float[Array, "*batch t 17"]]:
        """The 2D joints and their weights. With a window of one frame, nothing may come from other frames."""
        return (inputs.filled, inputs.trust) if self.config.kernel > 1 else (inputs.pose, inputs.confidence**2)


def initialiser(config: ModelConfig) -> Callable[[Array], Params]:
    """The function from a random key to fresh parameters of all four networks."""

    def everything(model: GnTcn, inputs: Inputs) -> Float[Array, "t 17 3"]:
        return model.velocity(model(inputs).pose, inputs.segment)

    # It runs once, so optimising it would cost far more time than it saves.
    @functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    def initialise(key: Array) -> Params:
        return GnTcn(config).init(key, Inputs.blank(1), method=everything)["params"]

    return initialise


def _fit_to_image(
    pose: Float[Array, "*batch 17 3"],
    points: Float[Array, "*batch 17 2"],
    weights: Float[Array, "*batch 17"],
    scale: Float[Array, "*batch"],
) -> tuple[Float[Array, "*batch"], Float[Array, "*batch 2"]]:
    """Least squares between a pose and the image: its depth over the apparent one, and its pelvis in the image."""
    weights = weights[..., None] + 1e-6
    image = points * (1 + scale[..., None, None] * pose[..., 2:])  # undoes perspective within the body

    def mean(values: Float[Array, "*batch 17 2"]) -> Float[Array, "*batch 1 2"]:
        return (weights * values).sum(-2, keepdims=True) / weights.sum(-2, keepdims=True)

    image_mean, body_mean = mean(image), mean(pose[..., :2])
    image, body = image - image_mean, pose[..., :2] - body_mean
    # The constant pulls the ratio to 1 when little is seen.
    ratio = ((weights * image * body).sum((-2, -1)) + 0.01) / ((weights * image**2).sum((-2, -1)) + 0.01)
    ratio = jnp.clip(ratio, 0.3, 3)
    return ratio, (image_mean - body_mean / ratio[..., None, None])[..., 0, :]
