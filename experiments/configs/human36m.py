"""The small networks on Human3.6M, for true 2D and for the detections that the data set was prepared with.

    python -m experiments.train --config=human36m --workdir=runs/human36m

About 40 minutes on one core of an AMD EPYC.
"""

from gntcn_jax.models.config import SMALL
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=SMALL,
    datasets=("human36m",),
    validation_split="test",
    detected_share=0.55,
    augmented_share=0.15,
    shortest_piece=12,
    steps=2_400,
    learning_rate=3e-3,
    weight_decay=0.1,
)
