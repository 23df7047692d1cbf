"""The losses of the four networks. Each is a plain mean over frames, so devices' means average to the global one."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from gntcn_jax.models import tcn
from gntcn_jax.models.heads import flat
from gntcn_jax.models.network import GnTcn, Params
from gntcn_jax.training.batches import Batch

Metrics = dict[str, Float[Array, ""]]
_DISTANCE_WEIGHTS = {
    "gcn": 0.3,
    "stills": 1.0,
    "pose": 1.0,
    "pose_motion": 2.0,
    "root": 1.0,
    "velocity": 1.0,
    "up": 0.1,
}


def squared(error: Float[Array, "*batch axes"]) -> Float[Array, ""]:
    return jnp.square(error).sum(-1).mean()


def distance(error: Float[Array, "*batch axes"]) -> Float[Array, ""]:
    """The mean length, rounded off below 1 mm so that the gradient exists at 0."""
    return jnp.sqrt(jnp.square(error).sum(-1) + 1e-6).mean()


def loss_and_metrics(params: Params, model: GnTcn, batch: Batch, kind: str) -> tuple[Float[Array, ""], Metrics]:
    """`kind` is `TrainConfig.loss`. The metrics are the loss, its terms, and errors in millimetres."""
    bound, segment = model.bind({"params": params}), batch.inputs.segment
    outputs = bound(batch.inputs)
    root = batch.joints[..., 0, :]
    pose = batch.joints - root[..., None, :]

    def in_camera(joints: Float[Array, "*batch 17 3"]) -> Float[Array, "*batch 17 3"]:
        return jnp.matmul(joints, batch.R_virtual_camera, precision="highest")

    def change(joints: Float[Array, "*batch t 17 3"]) -> Float[Array, "*batch t 17 3"]:
        return joints - tcn.shift(flat(joints), segment, -1).reshape(joints.shape)

    # The velocity-TCN learns from the other networks' estimates, which are what it continues at inference.
    estimate = jax.lax.stop_gradient(in_camera(outputs.pose + outputs.root[..., None, :]))
    errors = {
        "pose": outputs.pose - pose,
        "velocity": bound.velocity(estimate, segment) - change(in_camera(batch.joints)),
        "up": (outputs.up - batch.up) * batch.up.any(-1, keepdims=True),
    }
    if outputs.gcn_pose is not None:
        errors["gcn"] = outputs.gcn_pose - pose
        if stills := batch.stills:
            errors["stills"] = bound.per_frame(stills.inputs)[0] - (stills.joints - stills.joints[..., :1, :])
    if kind == "squared":
        errors["root"] = (outputs.root - root) / batch.inputs.focal[..., None]  # along z, the paper's Z/f
        terms = {name: squared(error) for name, error in errors.items()}
    else:
        # Across the ray in metres; along it as a ratio, so that far people do not drown near ones.
        across = outputs.root[..., :2] * (root[..., 2:] / outputs.root[..., 2:]) - root[..., :2]
        along = jnp.log(outputs.root[..., 2:] / jnp.maximum(root[..., 2:], 0.05))
        errors["root"] = jnp.concatenate([across, 2 * along], -1)
        errors["pose_motion"] = change(errors["pose"])
        terms = {name: _DISTANCE_WEIGHTS[name] * distance(error) for name, error in errors.items()}
        terms["root_motion"] = 3 * distance(errors["root"] - tcn.shift(errors["root"], segment, -1))

    loss = jnp.sum(jnp.stack(list(terms.values())))
    metrics = {"loss": loss, "mpjpe_mm": 1e3 * distance(errors["pose"]), "mrpe_mm": 1e3 * distance(outputs.root - root)}
    return loss, metrics | {f"loss/{name}": term for name, term in terms.items()}
