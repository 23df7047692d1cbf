"""The shipped weights, trained further on motion capture mixed with poses that the model labelled in your videos.

    python -m experiments.train --config=finetune --workdir=runs/finetune

A few minutes on one core. `--set datasets=mocap/mine --set shares=1` trains on motions of your own instead.
"""

from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    init_from="shipped",
    datasets=("mocap", "autolabels"),
    shares=(0.75, 0.25),
    detector_bias_m=0.027,
    sitting_share=0.13,
    detected_share=0.5,
    steps=300,
    learning_rate=2e-4,
    checkpoint_every=100,
)
