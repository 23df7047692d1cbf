"""GnTCN: the GCNs and the three TCNs, wired as in Fig. 2."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from gntcn_jax import geometry
from gntcn_jax.models import gcn, heads, layers, tcn
from gntcn_jax.models.config import ModelConfig
from gntcn_jax.models.heads import Motion, flat
from gntcn_jax.skeleton import JOINTS, Skeleton

Params = dict[str, Any]
_TRUSTED_ERROR_M = 0.04
_FAINT = 0.02  # the weight of a keypoint of confidence 0.14


class Inputs(NamedTuple):
    """A track as a virtual camera that looks at the person sees it. `lifting.normalise` makes these."""

    pose: Float[Any, "*batch t points 2"]
    """The p of Eq. 6: image coordinates over `scale`, so roughly metres. 0 where missing."""
    confidence: Float[Any, "*batch t points"]
    bone_confidence: Float[Any, "*batch t bones"]
    filled: Float[Any, "*batch t points 2"]
    """`pose`, interpolated in time where it is missing or unsure."""
    trust: Float[Any, "*batch t points"]
    """How well each joint was seen around this frame, from 0 to 1."""
    centre: Float[Any, "*batch t 2"]
    """The c of Eq. 6: x and y of the unit vector from the real camera to the person."""
    scale: Float[Any, "*batch t"]
    """The s of Eq. 6: the tangent of the angle that one metre at the person takes up."""
    motion: Float[Any, "*batch t 3"]
    """The velocity that `centre` and `scale` imply, in metres per frame."""
    turn: Float[Any, "*batch t 3"]
    """The rotation vector by which the virtual camera has turned in the world since the frame before."""
    travels: Float[Any, "*batch t"]
    """1 if the real camera may travel, so that `motion` may be its own; 0 if it stands still."""
    focal: Float[Any, "*batch t"]
    """The focal length, in image sizes."""
    segment: Int[Any, "*batch t"]
    """Differs between sequences that lie end to end, and marks padding."""

    @classmethod
    def blank(cls, frames: int, body: Skeleton) -> "Inputs":
        """Frames in which nothing is seen, of a segment that no track has."""
        joints, bones = len(body), len(body.bones)

        def zeros(*shape: int) -> Float[np.ndarray, "t *shape"]:
            return np.zeros((frames, *shape), np.float32)

        return cls(
            *(zeros(joints, 2), zeros(joints), zeros(bones), zeros(joints, 2), zeros(joints)),
            *(zeros(2), zeros() + 1, zeros(3), zeros(3), zeros(), zeros() + 1, np.full(frames, -1, np.int32)),
        )


def every(step: int, tree: Any, axis: int) -> Any:
    """Every `step`-th frame of all arrays."""
    return jax.tree.map(lambda values: jax.lax.slice_in_dim(values, 0, None, step, axis), tree)


class Outputs(NamedTuple):
    """Metres, in the virtual camera's frame."""

    gcn_pose: Float[Array, "*batch t points 3"] | None
    pose: Float[Array, "*batch t points 3"]
    """Relative to the pelvis."""
    root: Float[Array, "*batch t 3"]
    """The pelvis."""
    up: Float[Array, "*batch t 3"]
    errors: Float[Array, "*batch t points 3"] | None = None
    """Expected: of each point against the pelvis, of the point across the line of sight, and of its keypoint."""
    log_size: Float[Array, "*batch t"] | None = None
    """The height that the proportions suggest, over the default one. Only training reads it: real detectors'
    proportions make children of adults."""
    motion: Motion | None = None


class GnTcn(nn.Module):
    """Calling it gives the P_D of Eq. 8. The V from which P_S follows is its `motion`, or else `velocity`."""

    config: ModelConfig

    def setup(self) -> None:
        self.gcn = gcn.PoseGcn(self.config)
        self.joint_tcn = heads.JointTcn(self.config)
        self.root_tcn = heads.RootTcn(self.config)
        self.velocity_tcn: Any = (heads.WorldVelocityTcn if self.config.world else heads.VelocityTcn)(self.config)
        self.gates = layers.Dense(len(self.config.body), kernel_init=nn.initializers.zeros)
        self.doubts = heads.Doubts(len(self.config.body))

    @property
    def receptive_field(self) -> int:
        """The frames that one of Fig. 6's TCNs sees."""
        return 1 + (self.config.kernel - 1) * (self.config.stride + sum(self.config.dilations))

    @property
    def reach(self) -> int:
        """How many frames away an input can still change an output. The other two TCNs read the joint-TCN's."""
        config, half = self.config, self.receptive_field // 2
        joints = config.stride // 2 + (sum(config.gated_dilations) or half)
        return joints + (2 * half + config.stride if config.world else half)

    def __call__(self, inputs: Inputs, step: int = 1) -> Outputs:
        """The outputs of every `step`-th frame. `step` is 1 or the config's `stride`."""
        config = self.config
        temporal, between = config.kernel > 1, self._between(inputs, step)
        inputs = every(step, inputs, inputs.segment.ndim - 1)
        context = [inputs.centre, 2 * inputs.scale[..., None]] + temporal * [jnp.arcsinh(20 * inputs.motion)]
        context += config.world * [jnp.arcsinh(100 * inputs.turn), inputs.travels[..., None]]
        seen = [2 * flat(inputs.pose)]
        seen += config.confidence_feature * [inputs.confidence, *temporal * [2 * flat(inputs.filled), inputs.trust]]

        gcn_pose, features = None, seen + between + context
        if config.joint_gcn or config.bone_gcn:
            gcn_pose, hidden = self.per_frame(inputs)
            features = [*features, hidden] if config.end_to_end else [jax.lax.stop_gradient(flat(gcn_pose))]
        pose, up, hidden = self.joint_tcn(jnp.concatenate(features, -1), inputs.segment, step)
        if config.residual and gcn_pose is not None:
            pose += gcn_pose if config.end_to_end else jax.lax.stop_gradient(gcn_pose)

        if config.anchored:
            gates = nn.sigmoid(self.gates(layers.normed(hidden))) * inputs.trust / (inputs.trust + _FAINT)
            pull = gates[..., None] * _misses(pose, inputs.filled, gates, inputs.scale)
            pose = pose.at[..., :2].add(pull - pull[..., :1, :])

        fixed, (points, weights) = jax.lax.stop_gradient(pose), self._evidence(inputs)
        errors = log_size = motion = None
        if config.world:
            hidden = layers.normed(hidden)
            misses = _misses(fixed, inputs.pose, inputs.confidence**2, inputs.scale)
            misses = jnp.arcsinh(30 * geometry.length(misses)) * (inputs.confidence > 0)
            errors, log_size = self.doubts(jnp.concatenate([hidden, inputs.confidence, misses], -1))
            weights /= 1 + jnp.square(jax.lax.stop_gradient(errors[..., 2]) / _TRUSTED_ERROR_M)
            change = flat(fixed) - tcn.shift(flat(fixed), inputs.segment, -config.stride // step)
            state = [hidden, jnp.arcsinh(10 * change), *context, *between[-1:]]
            motion = self.velocity_tcn(jnp.concatenate(state, -1), inputs.segment, step)

        ratio, pelvis = _fit_to_image(fixed, points, weights, inputs.scale)
        features = [flat(fixed), weights, *context, 8 * jnp.log(ratio)[..., None], 4 * pelvis]
        apparent_depth = (ratio if config.residual else 1) / (inputs.scale * inputs.focal)
        depth, offset = self.root_tcn(jnp.concatenate(features, -1), apparent_depth, inputs.segment, step)
        offset = 0.25 * offset + (pelvis if config.residual else 0)
        ray = jnp.concatenate([offset * inputs.scale[..., None], jnp.ones_like(offset[..., :1])], -1)
        root = (depth * inputs.focal)[..., None] * ray  # Eq. 5
        return Outputs(gcn_pose, pose, root, up, errors, log_size, motion)

    def _between(self, inputs: Inputs, step: int) -> list[Float[Array, "*batch kept features"]]:
        """What the frames that the stride skips would add: how the 2D points and the person as a whole move in them."""
        axis, features = inputs.segment.ndim - 1, []
        for values in (flat(inputs.filled), inputs.motion):
            for offset in range(1, self.config.stride // 2 + 1):
                before, here, after = (
                    every(step, tcn.shift(values, inputs.segment, each), axis) for each in (-offset, 0, offset)
                )
                features.append(jnp.arcsinh(20 * jnp.concatenate([after - here, here - before], -1)))
        return features

    def per_frame(self, inputs: Inputs) -> tuple[Float[Array, "*batch t points 3"], Float[Array, "*batch t features"]]:
        """The GCNs' pose, and their features."""
        points, weights = self._evidence(inputs)
        extra = [
            4 * flat(points),
            2 * weights - 1,
            2 * inputs.confidence - 1,
            4 * inputs.centre,
            4 * inputs.scale[..., None],
        ]
        extra += self.config.anchored * _segments(points, weights, self.config.body)
        return self.gcn(2 * inputs.pose, inputs.confidence, inputs.bone_confidence, jnp.concatenate(extra, -1))

    def velocity(
        self, joints: Float[Array, "*batch t points 3"], segment: Int[Array, "*batch t"]
    ) -> Float[Array, "*batch t points 3"]:
        return self.velocity_tcn(joints, segment)

    def _evidence(self, inputs: Inputs) -> tuple[Float[Array, "*batch t points 2"], Float[Array, "*batch t points"]]:
        """The 2D joints and their weights. With a window of one frame, nothing may come from other frames."""
        return (inputs.filled, inputs.trust) if self.config.kernel > 1 else (inputs.pose, inputs.confidence**2)


def initialiser(config: ModelConfig) -> Callable[[Array], Params]:
    """The function from a random key to fresh parameters of all four networks."""

    def everything(model: GnTcn, inputs: Inputs) -> Any:
        outputs = model(inputs)
        return outputs.motion or model.velocity(outputs.pose, inputs.segment)

    # It runs once, so optimising it would cost far more time than it saves.
    @functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    def initialise(key: Array) -> Params:
        return GnTcn(config).init(key, Inputs.blank(1, config.body), method=everything)["params"]

    return initialise


def _segments(
    points: Float[Array, "*batch points 2"], weights: Float[Array, "*batch points"], body: Skeleton
) -> list[Float[Array, "*batch features"]]:
    """Each bone in the image, and each step from a right point to its twin, with their lengths.

    Depth shows in small differences between neighbouring points, which a network is slow to find for itself.
    """
    left = np.flatnonzero(body.side > 0)
    starts, ends = np.concatenate([body.bones, np.column_stack([body.mirrored[left], left])]).T
    short = (ends >= len(JOINTS)) & (np.arange(len(ends)) < len(body.bones))
    both = jnp.minimum(weights[..., starts], weights[..., ends])
    steps = (points[..., ends, :] - points[..., starts, :]) * (np.where(short, 10, 5) * both / (both + _FAINT))[
        ..., None
    ]
    return [jnp.arcsinh(flat(steps)), jnp.arcsinh(geometry.length(steps))]


def _misses(
    pose: Float[Array, "*batch points 3"],
    points: Float[Array, "*batch points 2"],
    weights: Float[Array, "*batch points"],
    scale: Float[Array, "*batch"],
) -> Float[Array, "*batch points 2"]:
    """The way from each point to its keypoint's ray, where the pose fits the image best."""
    ratio, pelvis = _fit_to_image(pose, points, weights, scale)
    image = points * (1 + scale[..., None, None] * pose[..., 2:])
    return (image - pelvis[..., None, :]) * ratio[..., None, None] - pose[..., :2]


def _fit_to_image(
    pose: Float[Array, "*batch points 3"],
    points: Float[Array, "*batch points 2"],
    weights: Float[Array, "*batch points"],
    scale: Float[Array, "*batch"],
) -> tuple[Float[Array, "*batch"], Float[Array, "*batch 2"]]:
    """Least squares between a pose and the image: its depth over the apparent one, and its pelvis in the image."""
    weights = weights[..., None] + 1e-6
    image = points * (1 + scale[..., None, None] * pose[..., 2:])  # undoes perspective within the body

    def mean(values: Float[Array, "*batch points 2"]) -> Float[Array, "*batch 1 2"]:
        return (weights * values).sum(-2, keepdims=True) / weights.sum(-2, keepdims=True)

    image_mean, body_mean = mean(image), mean(pose[..., :2])
    image, body = image - image_mean, pose[..., :2] - body_mean
    # The constant pulls the ratio to 1 when little is seen.
    ratio = ((weights * image * body).sum((-2, -1)) + 0.01) / ((weights * image**2).sum((-2, -1)) + 0.01)
    ratio = jnp.clip(ratio, 0.3, 3)
    return ratio, (image_mean - body_mean / ratio[..., None, None])[..., 0, :]
