"""The losses of the four networks. Each is a plain mean over frames, so devices' means average to the global one."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from gntcn_jax import geometry, skeleton
from gntcn_jax.models import tcn
from gntcn_jax.models.heads import flat
from gntcn_jax.models.network import GnTcn, Inputs, Outputs, Params, every
from gntcn_jax.training.examples import Batch, Targets

Metrics = dict[str, Float[Array, ""]]
_WEIGHTS = {
    "gcn": 0.2,
    "stills": 1.0,
    "pose": 1.0,
    "bones": 1.0,
    "pose_motion": 1.0,
    "root": 0.5,
    "root_motion": 1.0,
    "velocity": 2.0,
    "relative_velocity": 2.0,
    "up": 0.15,
    "contact": 0.02,
    "size": 0.15,
    "doubts": 0.01,
}


def miss(estimate: Float[Array, "*batch"], target: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """0 where the target is unknown."""
    return jnp.where(jnp.isnan(target), 0, estimate - jnp.nan_to_num(target))


def squared(error: Float[Array, "*batch axes"]) -> Float[Array, ""]:
    return geometry.dot(error, error).mean()


def distance(error: Float[Array, "*batch axes"]) -> Float[Array, ""]:
    """The mean length, rounded off below 1 mm so that the gradient exists at 0."""
    return jnp.sqrt(geometry.dot(error, error) + 1e-6).mean()


def surprise(expected: Float[Array, "*batch"], error: Float[Array, "*batch"]) -> Float[Array, ""]:
    """The exponential distribution's negative log likelihood: least where `expected` is the mean known error."""
    cost = jnp.nan_to_num(jax.lax.stop_gradient(error)) / expected + jnp.log(expected)
    return jnp.where(jnp.isnan(error), 0, cost).mean()


def loss_and_metrics(params: Params, model: GnTcn, batch: Batch, kind: str) -> tuple[Float[Array, ""], Metrics]:
    """`kind` is `TrainConfig.loss`. The metrics are the loss, its terms, and errors in millimetres."""
    bound, step = model.bind({"params": params}), model.config.stride
    outputs = bound(batch.inputs, step)
    inputs, targets = every(step, (batch.inputs, batch.targets), batch.inputs.segment.ndim - 1)
    root = targets.points[..., 0, :]
    errors = {"pose": miss(outputs.pose, _relative(targets.points)), "up": miss(outputs.up, targets.up)}
    if outputs.gcn_pose is not None:
        errors["gcn"] = miss(outputs.gcn_pose, _relative(targets.points))
        if stills := batch.stills:
            errors["stills"] = miss(bound.per_frame(stills.inputs)[0], _relative(stills.targets.points))
    if outputs.motion is None:
        errors["velocity"] = _extrapolation_error(bound, outputs, targets, inputs.segment)
    else:
        errors["velocity"] = miss(outputs.motion.velocity, targets.velocity)
        errors["relative_velocity"] = miss(_relative(outputs.motion.velocity), _relative(targets.velocity))

    if kind == "squared":
        errors["root"] = (outputs.root - root) / inputs.focal[..., None]  # along z, the paper's Z/f
        terms = {name: squared(error) for name, error in errors.items()}
    else:
        # Across the ray in metres; along it as a ratio, so that far people do not drown near ones.
        across = outputs.root[..., :2] * (root[..., 2:] / outputs.root[..., 2:]) - root[..., :2]
        along = jnp.log(outputs.root[..., 2:] / jnp.maximum(root[..., 2:], 0.05))
        errors["root"] = jnp.concatenate([across, 2 * along], -1)
        errors["root_motion"] = _change(errors["root"][..., None, :], inputs.segment)
        errors["pose_motion"] = _change(errors["pose"], inputs.segment)
        errors["bones"] = miss(
            *(each[..., 1:, :] - each[..., model.config.body.parents[1:], :] for each in (outputs.pose, targets.points))
        )
        terms = {name: _WEIGHTS[name] * distance(error) for name, error in errors.items()}
    terms |= {name: _WEIGHTS[name] * term for name, term in _other_terms(outputs, targets, inputs).items()}

    loss, joints = jnp.sum(jnp.stack(list(terms.values()))), errors["pose"][..., : len(skeleton.JOINTS), :]
    metrics = {"loss": loss, "mpjpe_mm": 1e3 * distance(joints), "mrpe_mm": 1e3 * distance(outputs.root - root)}
    return loss, metrics | {f"loss/{name}": term for name, term in terms.items()}


def _relative(points: Float[Array, "*batch points 3"]) -> Float[Array, "*batch points 3"]:
    return points - points[..., :1, :]


def _change(
    points: Float[Array, "*batch t points 3"], segment: Int[Array, "*batch t"]
) -> Float[Array, "*batch t points 3"]:
    return points - tcn.shift(flat(points), segment, -1).reshape(points.shape)


def _extrapolation_error(
    bound: GnTcn, outputs: Outputs, targets: Targets, segment: Int[Array, "*batch t"]
) -> Float[Array, "*batch t points 3"]:
    """Eq. 7 learns from the other networks' estimates, which are what it continues at inference."""
    estimate, truth = (
        jnp.matmul(points, targets.R_virtual_world, precision="highest")
        for points in (jax.lax.stop_gradient(outputs.pose + outputs.root[..., None, :]), targets.points)
    )
    return miss(bound.velocity(estimate, segment), _change(truth, segment))


def _other_terms(outputs: Outputs, targets: Targets, inputs: Inputs) -> Metrics:
    """Those of contacts, size and expected errors, for a model that gives them."""
    if outputs.motion is None or outputs.errors is None or outputs.log_size is None:
        return {}
    truth, estimate = targets.points, outputs.pose + outputs.root[..., None, :]
    image, depth = truth[..., :2] / truth[..., 2:], truth[..., :1, 2]
    errors = [
        geometry.length(outputs.pose - _relative(truth)),
        geometry.length(estimate[..., :2] / jnp.maximum(estimate[..., 2:], 0.05) - image) * depth,
        jnp.where(
            inputs.confidence > 0, geometry.length(inputs.pose * inputs.scale[..., None, None] - image) * depth, jnp.nan
        ),
    ]
    velocity = outputs.motion.velocity - targets.velocity
    velocity = geometry.length(_relative(velocity).at[..., 0, :].set(velocity[..., 0, :]))
    contact = optax.sigmoid_binary_cross_entropy(outputs.motion.contact_logits, jnp.nan_to_num(targets.contact))
    return {
        "contact": (contact * ~jnp.isnan(targets.contact)).mean(),
        "size": jnp.abs(miss(outputs.log_size, jnp.log(targets.height_m / skeleton.DEFAULT_HEIGHT_M))).mean(),
        "doubts": surprise(outputs.errors, jnp.clip(jnp.stack(errors, -1), 2e-3, 1))
        + 0.3 * surprise(outputs.motion.error, velocity + 2e-4),
    }
