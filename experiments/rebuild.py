"""Rebuilds the shipped weights from the clips, and puts them into the package. Run it again to resume.

python -m experiments.rebuild --source=CLIPS
"""

import functools
from pathlib import Path

from absl import flags

import datasets
from experiments import configs
from gntcn_jax.cli import binary
from gntcn_jax.models import weights
from gntcn_jax.training import loop


def main() -> None:
    given = flags.FLAGS
    workdir, config = Path(given.workdir).expanduser(), configs.load("shipped", given.set)
    datasets.prepare("mocap", given.source, workdir / "data")
    trained = loop.train(config, workdir, functools.partial(datasets.load, data_dir=workdir / "data"))
    weights.save(trained, out := Path(given.out).expanduser())
    print(out)


if __name__ == "__main__":
    flags.DEFINE_string("source", None, "The folder of motion capture.", required=True)
    flags.DEFINE_string("workdir", "runs/shipped", "For the prepared clips, the checkpoints and the curves.")
    flags.DEFINE_string("out", str(weights.SHIPPED), "Where the weights go.")
    flags.DEFINE_multi_string("set", [], "Overrides a field of the config, as in experiments.train.")
    binary.run(main)
