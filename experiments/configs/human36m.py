"""The shipped design on Human3.6M alone, for true 2D and for the detections that the data set was prepared with.

python -m experiments.train --config=human36m --workdir=runs/human36m
"""

import dataclasses

from gntcn_jax.models.config import WHOLE_BODY
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=dataclasses.replace(WHOLE_BODY, skeleton="joints", root_width=96, velocity_width=64),
    datasets=("human36m",),
    validation_split="test",
    detected_share=0.55,
    augmented_share=0.15,
    restaged_share=0.8,
    rows=64,
    row_frames=576,
    shortest_piece=60,
    echoes=16,
    steps=8_000,
    weight_decay=0.1,
    bfloat16=True,
    rows_at_once=4,
    validation_batches=4,
)
