"""How fast the networks run and train."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.extend
import numpy as np
import optax
from jaxtyping import Array, Float

from experiments import configs
from experiments.speed.peers import TRACK_FRAMES, fastest
from gntcn_jax import skeleton
from gntcn_jax.lifting import networks, normalise
from gntcn_jax.models import config, heads, network, weights
from gntcn_jax.training import batches, pieces, step
from gntcn_jax.training.config import TrainConfig

_TRAINING_STEPS, _WARM_STEPS = 30, 5
_MATRIX_SIDE = 2048


def _random(*shape: int) -> Float[np.ndarray, "*shape"]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def shipped() -> float:
    """Frames a second through all four networks; they see the mirror image too, as in lifting."""
    loaded = weights.load()
    loaded = weights.Weights(loaded.config, jax.device_put(loaded.params))
    body = loaded.config.body
    rays, ones = 0.1 * _random(TRACK_FRAMES, len(body), 3) + (0, 0, 1), np.ones((TRACK_FRAMES, len(body)))
    inputs, _ = normalise.normalise(rays, ones, ones[:, 1:], body, focal=1.0)
    return TRACK_FRAMES / fastest(lambda: networks.predict(loaded, [inputs]))


def _paper_tcn(*frames: int) -> tuple[heads.JointTcn, Any, tuple[Array, Array]]:
    model, inputs = (
        heads.JointTcn(config.PAPER),
        (_random(*frames, 3 * len(skeleton.JOINTS)), np.zeros(frames, np.int32)),
    )
    return model, jax.jit(model.init)(jax.random.key(0), *inputs), jax.device_put(inputs)


def paper_tcn() -> float:
    model, variables, inputs = _paper_tcn(TRACK_FRAMES)
    run = jax.jit(model.apply)
    return TRACK_FRAMES / fastest(lambda: jax.block_until_ready(run(variables, *inputs)))


def paper_tcn_training() -> float:
    """Target frames a second, with Adam, on the `paper` config's batch."""
    recipe, optimizer = configs.load("paper"), optax.adam(1e-3)
    model, variables, inputs = _paper_tcn(recipe.rows, recipe.row_frames)

    @jax.jit
    def update(variables: Any, state: optax.OptState, inputs: tuple[Array, Array]) -> Any:
        gradients = jax.grad(lambda each: ((model.apply(each, *inputs)[0] - 1) ** 2).mean())(variables)  # type: ignore[operator]
        updates, state = optimizer.update(gradients, state)
        return optax.apply_updates(variables, updates), state

    state = optimizer.init(variables)
    return recipe.rows * recipe.row_frames / fastest(lambda: jax.block_until_ready(update(variables, state, inputs)))


def matrix_product() -> float:
    """GFLOP/s in float32."""
    matrix, product = (
        jax.device_put(_random(_MATRIX_SIDE, _MATRIX_SIDE)),
        jax.jit(lambda a: jax.lax.dot(a, a, precision="highest")),
    )
    return 2e-9 * _MATRIX_SIDE**3 / fastest(lambda: product(matrix).block_until_ready(), repeats=10)


class Training(NamedTuple):
    gflops: float
    """Of the step's matrix products alone, over all of its time, while batches are being made beside it."""
    waiting_share: float
    seconds: float


def training(recipe: TrainConfig, source: pieces.Source) -> Training:
    params = network.initialiser(recipe.model)(jax.random.key(0))
    state = step.replicate(step.State(params, jax.jit(step.optimizer(recipe).init)(params)))
    rows = batches.Rows([pieces.Sampler(source, recipe)], [1], recipe, seed=0)
    stream = batches.batches(rows, recipe, start=0, stop=_WARM_STEPS + _TRAINING_STEPS + 4)
    update, clock = step.train_step(recipe), []
    for _ in range(_WARM_STEPS + _TRAINING_STEPS):
        start, batch, ready = time.perf_counter(), next(stream), time.perf_counter()
        state, _metrics = jax.block_until_ready(update(state, batch))
        clock.append((ready - start, time.perf_counter() - ready))
    waiting, stepping = np.mean(clock[_WARM_STEPS:], 0)
    flops = sum(product_flops(jax.make_jaxpr(update)(state, batch).jaxpr)) * jax.local_device_count()
    return Training(1e-9 * flops / stepping, waiting / (waiting + stepping), stepping)


def product_flops(jaxpr: jax.extend.core.Jaxpr) -> Iterator[int]:
    """Of each matrix product in a program, on one device."""
    for equation in jaxpr.eqns:
        if equation.primitive.name == "dot_general":
            (contracted, _), _ = equation.params["dimension_numbers"]
            left, result = (each.aval.shape for each in (equation.invars[0], equation.outvars[0]))  # type: ignore[attr-defined]
            yield 2 * math.prod(result) * math.prod(left[axis] for axis in contracted)
        inner = itertools.chain.from_iterable(map(product_flops, jax.extend.core.jaxprs_in_params(equation.params)))
        yield equation.params.get("length", 1) * sum(inner)
