"""The paper's recipe on Human3.6M: 100 epochs of Adam at 1e-3, times 0.1 every 40, and its four squared losses.

    python -m experiments.train --config=paper --workdir=runs/paper

It needs an accelerator: the authors report 18 and 40 hours on an RTX 2080 Ti for the GCNs and the TCNs, and 40.9 mm.
It has been run here only for a few steps on a CPU (docs/research.md). No gradient passes from one network to the next,
so the one run trains each of them on its own loss.
"""

from gntcn_jax.models.config import PAPER
from gntcn_jax.training.config import TrainConfig

CONFIG = TrainConfig(
    model=PAPER,
    datasets=("human36m",),
    validation_split="test",
    detected_share=0.5,
    augmented_share=1.0,
    rows=16,
    echoes=4,
    epochs=100,
    optimizer="adam",
    learning_rate=1e-3,
    schedule="staircase",
    weight_decay=0.0,
    loss="squared",
    checkpoint_every=2_000,
)
