"""Orbax checkpoints of a run, and their export as weights."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import orbax.checkpoint as ocp

from gntcn_jax.errors import InputError
from gntcn_jax.models import weights
from gntcn_jax.training.config import TrainConfig
from gntcn_jax.training.step import State

FORMAT_VERSION = 1
_FREE_TO_CHANGE = (
    "log_every",
    "checkpoint_every",
    "validation_batches",
    "validation_split",
    "workers",
    "bfloat16",
    "rows_at_once",
)


def manager(workdir: Path, *, writing: bool = True) -> ocp.CheckpointManager:
    """Keeps the last three checkpoints. Orbax finishes each with a rename, so a kill leaves whole ones only."""
    options = ocp.CheckpointManagerOptions(max_to_keep=3, create=writing, cleanup_tmp_directories=writing)
    return ocp.CheckpointManager(workdir.resolve() / "checkpoints", options=options)


def save(checkpoints: ocp.CheckpointManager, step: int, state: State, config: TrainConfig) -> None:
    """Every random draw follows from the seed and the step, so those are the random state and the data's position."""
    run = {"format_version": FORMAT_VERSION, "step": step, "config": _plain(config)}
    items = {name: ocp.args.StandardSave(value) for name, value in state._asdict().items()}
    checkpoints.save(step, args=ocp.args.Composite(run=ocp.args.JsonSave(run), **items))


def resume(checkpoints: ocp.CheckpointManager, fresh: State, config: TrainConfig) -> tuple[int, State]:
    """The newest step and its state; or 0 and `fresh`, if there is no checkpoint."""
    if (step := checkpoints.latest_step()) is None:
        return 0, fresh
    stored, wanted = _plain(_config(checkpoints, step)), _plain(config)
    if changed := [name for name in wanted if name not in _FREE_TO_CHANGE and stored[name] != wanted[name]]:
        raise InputError(
            f"{checkpoints.directory} belongs to a run with another {', '.join(changed)}; "
            "leave out --config to resume it, or give another --workdir"
        )
    items = {name: ocp.args.StandardRestore(value) for name, value in fresh._asdict().items()}
    restored = checkpoints.restore(step, args=ocp.args.Composite(**items))
    return step, State(restored["params"], restored["optimizer"])


def stored_config(workdir: Path) -> TrainConfig | None:
    """That of the newest checkpoint, if there is one."""
    if not (workdir / "checkpoints").is_dir():
        return None
    with manager(workdir, writing=False) as checkpoints:
        return None if (step := checkpoints.latest_step()) is None else _config(checkpoints, step)


def export(workdir: Path, step: int | None = None) -> weights.Weights:
    """The weights of one checkpoint, by default the newest."""
    if not (workdir / "checkpoints").is_dir():
        raise InputError(f"{workdir} holds no checkpoints")
    with manager(workdir, writing=False) as checkpoints:
        step = checkpoints.latest_step() if step is None else step
        if step is None or step not in checkpoints.all_steps():
            raise InputError(f"{workdir} has no such checkpoint; its steps are {list(checkpoints.all_steps())}")
        run = _run(checkpoints, step)
        params = checkpoints.restore(step, args=ocp.args.Composite(params=ocp.args.StandardRestore()))["params"]
    provenance = run["config"] | {"step": step, "init_from": Path(run["config"]["init_from"]).name}
    return weights.Weights(weights.parse_config(run["config"]["model"]), params, json.dumps(provenance))


def _run(checkpoints: ocp.CheckpointManager, step: int) -> dict[str, Any]:
    return checkpoints.restore(step, args=ocp.args.Composite(run=ocp.args.JsonRestore()))["run"]


def _config(checkpoints: ocp.CheckpointManager, step: int) -> TrainConfig:
    """A field that the checkpoint predates has its default, which is how training went before it."""
    stored = _run(checkpoints, step)["config"]
    fields: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
    fields["model"] = weights.parse_config(stored["model"])
    return TrainConfig(**fields)


def _plain(config: TrainConfig) -> dict[str, Any]:
    return json.loads(json.dumps(dataclasses.asdict(config)))
