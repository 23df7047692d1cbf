"""The shipped weights.

    python -m experiments.train --config=shipped --workdir=runs/shipped

About an hour on two cores of an AMD EPYC. docs/model_card.md has the scores to expect.
"""

from gntcn_jax.models.config import COMPACT
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=COMPACT,
    datasets=("mocap",),
    rows=8,
    shortest_piece=16,
    stills=256,
    steps=10_000,
    learning_rate=4e-3,
    weight_decay=0.04,
)
