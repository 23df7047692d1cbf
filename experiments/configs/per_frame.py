"""Networks with a window of one frame: the start that Arnab, Doersch and Zisserman (2019) adjust and teach.

python -m experiments.train --config=per_frame --workdir=runs/per_frame
python -m experiments.ablate_refinement --dataset=human36m --weights=runs/per_frame/weights.npz
"""

import dataclasses

from gntcn_jax.models.config import COMPACT
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=dataclasses.replace(COMPACT, kernel=1, dilations=(3,)),
    rows=8,
    shortest_piece=8,
    stills=512,
    echoes=8,
    steps=10_000,
)
