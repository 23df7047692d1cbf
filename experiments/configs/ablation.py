"""The budget that every row of the ablation gets, small enough to run them all on a CPU.

    python -m experiments.ablate --workdir=runs/ablation

Sixteen runs of one or two minutes on one core of an AMD EPYC. docs/research.md has the table.
"""

from gntcn_jax.models.config import SMALL
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=SMALL, validation_split="", rows=4, shortest_piece=12, steps=300, learning_rate=3e-3, log_every=100
)
