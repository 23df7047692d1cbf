"""Writes any checkpoint of a run as a file for `gntcn --weights`.

python -m experiments.export_weights --workdir=runs/shipped --out=weights.npz [--step=1000]
"""

import sys
from pathlib import Path

from absl import app, flags

from gntcn_jax.errors import InputError
from gntcn_jax.models import weights
from gntcn_jax.training import checkpoints

_WORKDIR = flags.DEFINE_string("workdir", None, "The run's folder.", required=True)
_STEP = flags.DEFINE_integer("step", None, "Default: the newest checkpoint.")
_OUT = flags.DEFINE_string("out", None, "The file to write.", required=True)
_OVERWRITE = flags.DEFINE_boolean("overwrite", False, "Replace that file if it exists.")


def main(argv: list[str]) -> None:
    out = Path(_OUT.value).expanduser()
    try:
        if out.exists() and not _OVERWRITE.value:
            raise InputError(f"{out}: exists already; pass --overwrite to replace it")
        exported = checkpoints.export(Path(_WORKDIR.value).expanduser(), _STEP.value)
        out.parent.mkdir(parents=True, exist_ok=True)
        weights.save(exported, out)
    except (InputError, OSError) as error:
        print(f"export_weights: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    app.run(main)
