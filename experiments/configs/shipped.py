"""The shipped weights.

    export XLA_FLAGS=--xla_cpu_experimental_ynn_fusion_type=individual_dot    # on a CPU, for speed
    python -m experiments.train --config=shipped --workdir=runs/shipped

A quarter of an hour on an H100, or an estimated nine hours on two cores.
docs/model_card.md has the scores to expect.
"""

from gntcn_jax.models.config import WHOLE_BODY
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=WHOLE_BODY,
    datasets=("mocap",),
    detector_bias_m=0.027,
    sitting_share=0.13,
    rows=64,
    row_frames=576,
    shortest_piece=40,
    stills=128,
    echoes=16,
    steps=24_000,
    learning_rate=2e-3,
    weight_decay=0.05,
    bfloat16=True,
    rows_at_once=4,
    validation_batches=4,
    checkpoint_every=500,
)
