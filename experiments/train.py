"""Trains the networks, and writes WORKDIR/weights.npz for `gntcn --weights`. Run it again to resume.

python -m experiments.train --config=shipped --workdir=runs/shipped [--set steps=100 ...]
"""

import functools
from pathlib import Path

import jax
from absl import flags
from jax.experimental import multihost_utils

import datasets
from experiments import configs
from gntcn_jax import progress
from gntcn_jax.cli import binary
from gntcn_jax.errors import InputError
from gntcn_jax.models import weights
from gntcn_jax.training import checkpoints, loop

_CONFIG = flags.DEFINE_enum(
    "config", None, configs.NAMES, "A module of experiments/configs; else that of the checkpoints."
)
_SET = flags.DEFINE_multi_string("set", [], "Overrides a field: steps=100, model.joint_width=64, shares=0.8,0.2.")
_WORKDIR = flags.DEFINE_string("workdir", None, "For checkpoints, curves and weights.", required=True)
_DATA_DIR = flags.DEFINE_string("data_dir", None, "Where the data sets were prepared. Default: TFDS's own folder.")
_COORDINATOR = flags.DEFINE_string("coordinator", None, "HOST:PORT of the first of several hosts.")
_HOSTS = flags.DEFINE_integer("hosts", None, "With --coordinator: how many there are.")
_HOST = flags.DEFINE_integer("host", None, "With --coordinator: this one's number, from 0.")


def main() -> None:
    if address := _COORDINATOR.value:  # JAX would otherwise listen on every interface
        jax.distributed.initialize(address, _HOSTS.value, _HOST.value, coordinator_bind_address=address)
        # The first collective waits only 30 s for the other hosts, so it must come before reading and compiling.
        multihost_utils.sync_global_devices("connected")
    workdir = Path(_WORKDIR.value).expanduser()
    if not (base := _CONFIG.value or checkpoints.stored_config(workdir)):
        raise InputError(f"{workdir} holds no run to resume, so --config is needed")
    config = configs.load(base, _SET.value)
    with progress.shown(jax.process_index() == 0):
        trained = loop.train(config, workdir, functools.partial(datasets.load, data_dir=_DATA_DIR.value))
    if jax.process_index() == 0:
        weights.save(trained, workdir / "weights.npz")


if __name__ == "__main__":
    binary.run(main)
