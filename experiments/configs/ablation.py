"""What every row of the ablation gets: the paper's wiring, with GCNs a quarter as wide.

    python -m experiments.ablate --workdir=runs/ablation

It makes sixteen runs. A step takes 3 to 6 ms on an H100, and about 0.8 s on two cores.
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
    rows=16,
    shortest_piece=12,
    echoes=16,
    steps=6_000,
    optimizer="adam",  # Muon would take the baseline's matrices, and not the GCNs'
    log_every=500,
    validation_batches=16,
)
