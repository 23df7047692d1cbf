"""The paper's networks on Human3.6M: 100 epochs of Adam on its four squared losses. It needs an accelerator.

    python -m experiments.train --config=paper --workdir=runs/paper

The paper's rate of 1e-3, with no warm-up, makes our TCNs diverge, which have no batch normalisation. No gradient passes
from one network to the next, so the one run trains each on its own loss. docs/research.md has the scores to expect.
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
    learning_rate=2e-4,
    weight_decay=0.0,
    loss="squared",
    checkpoint_every=2_000,
)
