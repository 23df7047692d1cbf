"""Times inference and training on this machine's accelerator, then trains and scores the paper's recipe on it.

    python -m experiments.accelerator --workdir=runs/paper [--set steps=2000]

It needs `human36m`, prepared with detections. Run it again to resume.
"""

import dataclasses
import functools
from pathlib import Path

import jax
from absl import flags

import datasets
from experiments import configs, scoring
from experiments.speed import networks
from gntcn_jax import lifting, threads
from gntcn_jax.cli import binary
from gntcn_jax.models import weights
from gntcn_jax.training import loop


def main() -> None:
    given, workdir = flags.FLAGS, Path(flags.FLAGS.workdir).expanduser()
    config, load = configs.load("paper", given.set), functools.partial(datasets.load, data_dir=given.data_dir)
    if jax.default_backend() != "cpu" and not config.workers:
        config = dataclasses.replace(config, workers=threads.count())
    step = networks.training(config, load(config.datasets[0], "train"))
    print(f"{jax.device_count()} x {jax.devices()[0].device_kind}")
    print(f"the shipped networks lift {networks.shipped():,.0f} person-frames a second")
    print(f"a training step takes {step.seconds:.3g} s at {step.gflops:,.0f} GFLOP/s, after a wait for data", end=" ")
    print(
        f"of {step.waiting_share:.0%} of the time; a float32 product runs at {networks.matrix_product():,.0f}",
        flush=True,
    )

    trained = loop.train(config, workdir, load)
    weights.save(trained, workdir / "weights.npz")
    for keypoints in scoring.IDENTIFIED_INPUTS:
        task = scoring.Task(config.datasets[0], "test", keypoints, given.data_dir)
        print(scoring.evaluate(task, functools.partial(lifting.lift, weights=trained)).markdown(details=False))


if __name__ == "__main__":
    flags.DEFINE_string("workdir", None, "For checkpoints, curves and weights.", required=True)
    flags.DEFINE_multi_string("set", [], "Overrides a field of the config, as in experiments.train.")
    flags.DEFINE_string("data_dir", None, "Where human36m was prepared. Default: TFDS's own folder.")
    binary.run(main)
