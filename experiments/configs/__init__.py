"""Training configs, one module each with a `CONFIG`, and overrides of their fields from the command line."""

import ast
import dataclasses
import importlib
import pkgutil
import typing
from collections.abc import Sequence
from typing import Any, Literal

from gntcn_jax.errors import InputError
from gntcn_jax.training.config import TrainConfig

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))


def load(base: str | TrainConfig, overrides: Sequence[str] = ()) -> TrainConfig:
    """A config, or the named one, after overrides such as `model.joint_width=64` or `datasets=mocap,autolabels`."""
    changes = {}
    for override in overrides:
        path, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set takes FIELD=VALUE, not {override!r}")
        changes[path.strip()] = text.strip()
    if "steps" in changes:
        changes.setdefault("epochs", "0")  # or they would win
    config = _changed(importlib.import_module(f"{__name__}.{base}").CONFIG if isinstance(base, str) else base, changes)
    if config.init_from and any(path.startswith("model.") for path in changes):
        raise InputError("--set: the model comes from init_from, so its fields cannot be changed")
    return config


def _changed(config: Any, changes: dict[str, str]) -> Any:
    """Makes all changes at once, since some fields are only valid together."""
    types, fields = typing.get_type_hints(type(config)), {}
    for name in {path.partition(".")[0] for path in changes}:
        if name not in types:
            raise InputError(f"--set: there is no field {name!r}, only {', '.join(types)}")
        inner = {path.partition(".")[2]: text for path, text in changes.items() if path.partition(".")[0] == name}
        if dataclasses.is_dataclass(types[name]):
            fields[name] = _changed(getattr(config, name), inner)
            continue
        try:
            fields[name] = _parse(inner[""], types[name])
        except (ValueError, SyntaxError, KeyError):
            kind = types[name].__name__ if isinstance(types[name], type) else types[name]
            raise InputError(f"--set: {name} takes a value of type {kind}") from None
    return dataclasses.replace(config, **fields)


def _parse(text: str, kind: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is tuple:
        return tuple(_parse(part.strip(), arguments[0]) for part in text.split(",") if part.strip())
    if origin is Literal:
        return arguments[arguments.index(text)]
    if kind in (int, float, str):
        return kind(text)
    if not isinstance(value := ast.literal_eval(text.capitalize()), kind):  # True, False or None
        raise ValueError(text)
    return value
