"""The optimiser, and one step of it on all devices."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
import optax
from flax import traverse_util

from gntcn_jax.models import layers
from gntcn_jax.models.network import GnTcn, Params
from gntcn_jax.training import losses
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.examples import Batch


class State(NamedTuple):
    params: Params
    optimizer: optax.OptState


def schedule(config: TrainConfig) -> optax.Schedule:
    rate, steps = config.learning_rate, config.steps
    if config.schedule == "staircase":
        return optax.exponential_decay(rate, max(round(0.4 * steps), 1), 0.1, staircase=True)
    warm, hold = min(steps // 20, 100), steps // 4
    phases = [optax.linear_schedule(rate / 20, rate, warm), optax.linear_schedule(rate, 0, steps - hold)]
    return optax.join_schedules([phases[0] if warm else optax.constant_schedule(rate), phases[1]], [hold])


def optimizer(config: TrainConfig) -> optax.GradientTransformation:
    if config.optimizer == "adam":
        return optax.adamw(schedule(config), weight_decay=config.weight_decay)
    muon = optax.contrib.muon(
        schedule(config),
        ns_steps=4,
        preconditioning="schatten",
        beta=0.9,
        weight_decay=config.weight_decay,
        adam_b2=0.99,
        adam_learning_rate=lambda step: 0.3 * schedule(config)(step),
        muon_weight_dimension_numbers=_hidden_matrices,
        consistent_rms=0.2,
    )
    return optax.chain(optax.clip_by_global_norm(2.0), muon)


def _hidden_matrices(params: Params) -> optax.Params:
    """Muon suits the hidden layers' matrices; the rest, the GCNs' small ones too, is left to Adam."""

    def axes(path: tuple, value: jax.Array) -> optax.contrib.MuonDimensionNumbers | None:
        return optax.contrib.MuonDimensionNumbers() if getattr(value, "ndim", 0) == 2 and "output" not in path else None

    return traverse_util.path_aware_map(axes, params)


def replicate(state: State) -> State:
    """A copy on each local device."""
    return jax.pmap(lambda copy: copy)(jax.tree.map(lambda x: np.stack([x] * jax.local_device_count()), state))


def train_step(config: TrainConfig) -> Callable[[State, Batch], tuple[State, losses.Metrics]]:
    """The compiled step. Its arguments and results have a leading axis of local devices."""
    model, transform = GnTcn(config.model), optimizer(config)
    bfloat16 = jax.default_backend() != "cpu" if config.bfloat16 is None else config.bfloat16

    def slopes(params: Params, batch: Batch) -> tuple[Params, losses.Metrics]:
        # Only the products' inputs are rounded: sums, parameters and the optimiser stay float32.
        with jax.default_matmul_precision(layers.BFLOAT16 if bfloat16 else "highest"):
            return jax.grad(losses.loss_and_metrics, has_aux=True)(params, model, batch, config.loss)

    @functools.partial(jax.pmap, axis_name="devices", donate_argnums=0)
    def step(state: State, batch: Batch) -> tuple[State, losses.Metrics]:
        rows = len(batch.inputs.segment)
        parts = rows // math.gcd(rows, config.rows_at_once) if jax.default_backend() == "cpu" else 1

        def add(total: Params, part: Batch) -> tuple[Params, losses.Metrics]:
            gradients, metrics = slopes(state.params, part)
            return optax.tree.add_scale(total, 1 / parts, gradients), metrics

        split = jax.tree.map(lambda values: values.reshape(parts, -1, *values.shape[1:]), batch)
        gradients, metrics = jax.lax.scan(add, optax.tree.zeros_like(state.params), split)
        metrics = {name: values.mean() for name, values in metrics.items()}
        gradients, metrics = jax.lax.pmean((gradients, metrics), "devices")
        updates, optimizer_state = transform.update(gradients, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        return State(params, optimizer_state), metrics | {"parameter_norm": optax.tree.norm(params)}

    return step


def validation_step(config: TrainConfig) -> Callable[[Params, Batch], losses.Metrics]:
    @functools.partial(jax.pmap, axis_name="devices")
    def step(params: Params, batch: Batch) -> losses.Metrics:
        return jax.lax.pmean(losses.loss_and_metrics(params, GnTcn(config.model), batch, config.loss)[1], "devices")

    return step
