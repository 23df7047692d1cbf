"""What every row of the ablation gets: the paper's wiring, with GCNs a quarter as wide.

    python -m experiments.ablate --workdir=runs/ablation

It makes sixteen runs. They have not been run to their end.
"""

from gntcn_jax.models.config import ModelConfig
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=ModelConfig(
        confidence_feature=False,
        gcn_width=128,
        gcn_layers=2,
        gcn_outputs=16,
        mlp_widths=(384, 256),
        joint_width=192,
        root_width=48,
        velocity_width=48,
    ),
    rows=4,
    shortest_piece=12,
    steps=4_000,
    learning_rate=3e-3,
    log_every=100,
    checkpoint_every=250,
)
