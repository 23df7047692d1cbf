"""Writes any checkpoint of a run as a file for `gntcn --weights`.

python -m experiments.export_weights --workdir=runs/shipped --out=weights.npz [--step=1000]
"""

from pathlib import Path

from absl import flags

from gntcn_jax.cli import binary
from gntcn_jax.errors import InputError
from gntcn_jax.models import weights
from gntcn_jax.training import checkpoints

_WORKDIR = flags.DEFINE_string("workdir", None, "The run's folder.", required=True)
_STEP = flags.DEFINE_integer("step", None, "Default: the newest checkpoint.")
_OUT = flags.DEFINE_string("out", None, "The file to write.", required=True)
_OVERWRITE = flags.DEFINE_boolean("overwrite", False, "Replace that file if it exists.")


def main() -> None:
    out = Path(_OUT.value).expanduser()
    if out.exists() and not _OVERWRITE.value:
        raise InputError(f"{out}: exists already; pass --overwrite to replace it")
    exported = checkpoints.export(Path(_WORKDIR.value).expanduser(), _STEP.value)
    out.parent.mkdir(parents=True, exist_ok=True)
    weights.save(exported, out)


if __name__ == "__main__":
    binary.run(main)
