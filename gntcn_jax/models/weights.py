"""The weights file: one `.npz` with the networks' config as JSON and an array per parameter."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import traverse_util

from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.models import network
from gntcn_jax.models.config import ModelConfig

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("whole_body.npz")
_PREFIX = "params/"


@dataclasses.dataclass(frozen=True, eq=False)
class Weights:
    config: ModelConfig
    params: network.Params
    provenance: str = ""
    """How they were trained: the training config and the step, as JSON."""


def save(weights: Weights, path: Path) -> None:
    """Stores the parameters as float16, which halves the file and moves a joint by well under a millimetre."""
    flat = traverse_util.flatten_dict(weights.params, sep="/")
    params = {_PREFIX + name: np.asarray(value, np.float16) for name, value in flat.items()}
    config = json.dumps(dataclasses.asdict(weights.config))
    npz.write(path, {"format_version": FORMAT_VERSION, "config": config, "provenance": weights.provenance, **params})


def load(path: Path | None = None) -> Weights:
    """The weights at `path`, or else the shipped ones."""
    with npz.opened(path or SHIPPED) as arrays:
        npz.require(arrays, "format_version", "config", "provenance")
        if (version := arrays["format_version"].item()) != FORMAT_VERSION:
            raise InputError(f"has format_version {version!r}, and this gntcn reads version {FORMAT_VERSION}")
        config = parse_config(json.loads(npz.text(arrays["config"])))
        flat = {name.removeprefix(_PREFIX): arrays[name] for name in arrays if name.startswith(_PREFIX)}
        if any(value.dtype.kind != "f" for value in flat.values()):
            raise InputError("holds weights that are no floating-point numbers")
        params = traverse_util.unflatten_dict({name: v.astype(np.float32) for name, v in flat.items()}, sep="/")
        if not all(np.isfinite(value).all() for value in flat.values()):
            raise InputError("holds weights that are not finite")
        # Tracing the model takes time, and the shipped file has a test.
        if path is not None and jax.tree.map(np.shape, params) != _shapes(config):
            raise InputError("its parameters do not fit its own config")
        return Weights(config, params, npz.text(arrays["provenance"]))


@functools.cache
def _shapes(config: ModelConfig) -> network.Params:
    return jax.tree.map(np.shape, jax.eval_shape(network.initialiser(config), jax.random.key(0)))


def parse_config(fields: Any) -> ModelConfig:
    """A config from its JSON form."""
    defaults = json.loads(json.dumps(dataclasses.asdict(ModelConfig())))
    if not isinstance(fields, dict) or any(type(v) is not type(defaults.get(name)) for name, v in fields.items()):
        raise InputError("has a model config that this gntcn does not know")
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
    return ModelConfig(**values)
