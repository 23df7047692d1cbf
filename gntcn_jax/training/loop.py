"""The training loop: resume, step, log, validate, save."""

import contextlib
import dataclasses
import json
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import tensorboardX

from gntcn_jax import progress
from gntcn_jax.errors import InputError
from gntcn_jax.models import network, weights
from gntcn_jax.training import batches, checkpoints, losses, pieces, step
from gntcn_jax.training.config import TrainConfig

_VALIDATION_SEED = 2**31  # the same rows for every run
_VALIDATIONS = "validation.jsonl"
_log = logging.getLogger(__name__)


def train(config: TrainConfig, workdir: Path, load: Callable[[str, str], pieces.Source]) -> weights.Weights:
    """Trains to the end, going on from the newest checkpoint in `workdir` if there is one.

    `load(name, split)` opens a data set. On several hosts, all call this with the same arguments.

    Raises:
        FloatingPointError: The loss or the parameters stopped being finite. No checkpoint holds that state.
    """
    if config.rows % jax.device_count():
        raise InputError(f"rows ({config.rows}) must be a multiple of the number of devices ({jax.device_count()})")
    samplers = [pieces.Sampler(load(name, "train"), config) for name in config.datasets]
    if config.epochs:
        frames = config.epochs * sum(sampler.steps for sampler in samplers)
        config = dataclasses.replace(config, steps=math.ceil(frames / (config.rows * config.row_frames)))
    config, params = _initial(config, checkpoints.stored_config(workdir))
    validate = _validation(config, load)

    with checkpoints.manager(workdir) as saved, _writer(workdir) as writer:
        start, state = checkpoints.resume(
            saved, step.State(params, jax.jit(step.optimizer(config).init)(params)), config
        )
        _log.info("training steps %d to %d on %d devices", start, config.steps, jax.device_count())
        state, update, recent = step.replicate(state), step.train_step(config), []
        rows = batches.Rows(samplers, config.shares, config, config.seed)
        stream = batches.batches(rows, config, start=start, stop=config.steps)
        for done, batch in enumerate(
            progress.bar(stream, "training", total=config.steps - start, unit="step"), start + 1
        ):
            state, metrics = update(state, batch)
            recent.append(metrics)
            saving = done % config.checkpoint_every == 0 or done == config.steps
            if saving or done % config.log_every == 0:
                means, recent = _mean(recent), []
                if not np.isfinite(list(means.values())).all():
                    raise FloatingPointError(f"the loss is not finite by step {done}; the last checkpoint is sound")
                _report(writer, "train", done, means)
            if saving:
                checkpoints.save(saved, done, _first_copy(state), config)
                _report(writer, "validation", done, scores := validate(state.params))
                if writer and scores:
                    with (workdir / _VALIDATIONS).open("a", encoding="ascii") as file:
                        print(json.dumps({"step": done, **scores}), file=file)
    return checkpoints.export(workdir)


def validations(workdir: Path) -> dict[int, dict[str, float]]:
    """A run's validation scores, by step."""
    lines = (workdir / _VALIDATIONS).read_text(encoding="ascii").splitlines()
    return dict(sorted({scores.pop("step"): scores for scores in map(json.loads, lines)}.items()))


def _initial(config: TrainConfig, stored: TrainConfig | None) -> tuple[TrainConfig, network.Params]:
    if stored and config.init_from:  # the weights that it started from may have changed since, or be gone
        config = dataclasses.replace(config, model=stored.model)
    if stored or not config.init_from:
        return config, network.initialiser(config.model)(jax.random.key(config.seed))
    start = weights.load(None if config.init_from == "shipped" else Path(config.init_from).expanduser())
    return dataclasses.replace(config, model=start.config), start.params


def _validation(
    config: TrainConfig, load: Callable[[str, str], pieces.Source]
) -> Callable[[network.Params], dict[str, float]]:
    if not config.validation_split:
        return lambda params: {}
    sampler = pieces.Sampler(load(config.datasets[0], config.validation_split), config)
    rows = batches.Rows([sampler], [1], config, _VALIDATION_SEED)
    plain = dataclasses.replace(config, workers=0, echoes=1)
    fixed = list(batches.batches(rows, plain, start=0, stop=config.validation_batches))
    evaluate = step.validation_step(config)
    return lambda params: _mean([evaluate(params, batch) for batch in fixed])


def _first_copy(tree: Any) -> Any:
    """On the host, where the next step, which reuses the devices' buffers, cannot change it."""
    return jax.tree.map(lambda x: np.array(x.addressable_shards[0].data).reshape(x.shape[1:]), tree)


def _mean(metrics: Sequence[losses.Metrics]) -> dict[str, float]:
    local = _first_copy(metrics)
    return {name: float(np.mean([each[name] for each in local])) for name in local[0]}


def _writer(workdir: Path) -> contextlib.AbstractContextManager[tensorboardX.SummaryWriter | None]:
    return tensorboardX.SummaryWriter(str(workdir / "curves")) if jax.process_index() == 0 else contextlib.nullcontext()


def _report(writer: tensorboardX.SummaryWriter | None, split: str, done: int, metrics: dict[str, float]) -> None:
    if writer is None or not metrics:
        return
    for name, value in metrics.items():
        writer.add_scalar(f"{split}/{name}", value, done)
    writer.flush()
    _log.info("step %d, %s: %s", done, split, ", ".join(f"{name} {value:.4g}" for name, value in metrics.items()))
