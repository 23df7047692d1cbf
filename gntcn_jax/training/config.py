"""What a training run is made of."""

import dataclasses
from typing import Literal

from gntcn_jax.errors import InputError
from gntcn_jax.models import config as models


@dataclasses.dataclass(frozen=True)
class TrainConfig:
    model: models.ModelConfig = models.COMPACT
    init_from: str = ""
    """A weights file to fine-tune, or "shipped". Its model config replaces `model`."""
    seed: int = 0

    datasets: tuple[str, ...] = ("mocap",)
    """Prepared data sets, whose `train` splits are mixed."""
    shares: tuple[float, ...] = (1.0,)
    """How often to draw from each."""
    validation_split: str = "validation"
    """Of the first data set; empty for none."""
    augmented_share: float = 0.95
    """Of the pieces with true 2D: how many get noise, random confidences, occlusions and crops."""
    detector_bias_m: float = 0.022
    """The largest spread of such a detector's errors that never average out."""
    sitting_share: float = 0.0
    """Of the pieces of motion capture: how many are put on a chair or on the floor, with made-up legs."""
    detected_share: float = 1.0
    """Of the pieces that have stored detections: how many use them rather than true 2D."""
    restaged_share: float = 0.0
    """Of the pieces of filmed people: how many get another body, heading and place on the floor."""
    rows: int = 12
    """The global batch, over all devices and hosts."""
    row_frames: int = 256
    """Each row is filled with pieces of motion, each with a camera of its own."""
    shortest_piece: int = 24
    """Piece lengths are log-uniform from here to 1.25 rows. Short ones bring more variety into a batch."""
    stills: int = 0
    """Unrelated poses of motion capture per row, for the GCNs alone. One teaches as much as many frames of a motion."""

    echoes: int = 1
    """How often each row is used; less often, if a device's rows are no multiple of it. Filming one takes as long as
    learning from it on a CPU, and far longer on a GPU."""

    steps: int = 5_000
    epochs: float = 0.0
    """If positive, replaces `steps`: how often the batches' frames add up to the data's, at the networks' rate."""
    optimizer: Literal["adam", "muon"] = "muon"
    learning_rate: float = 2e-3
    schedule: Literal["linear", "staircase"] = "linear"
    """Warm up, hold and fall to 0; or the paper's, which multiplies by 0.1 after each 40% of the run."""
    weight_decay: float = 0.02
    loss: Literal["squared", "distance"] = "distance"
    """The paper's four squared errors; or distances, the root's relative to depth, plus one on the pose's motion."""
    bfloat16: bool | None = None
    """For matrix products. None: on accelerators only."""
    rows_at_once: int = 0
    """How many rows a CPU works on together; 0 for all. A few stay in its cache. The result is the same."""

    log_every: int = 50
    checkpoint_every: int = 500
    """Steps between checkpoints, and between validations."""
    validation_batches: int = 8
    workers: int = 0
    """Processes that make batches, per host; 0 uses one thread. An accelerator needs about one per core."""

    def __post_init__(self) -> None:
        if len(self.datasets) != len(self.shares) or not self.shares or min(self.shares) <= 0:
            raise InputError(f"shares needs one positive number for each of the datasets {self.datasets}")
        counts = (
            "rows",
            "row_frames",
            "shortest_piece",
            "echoes",
            "steps",
            "log_every",
            "checkpoint_every",
            "validation_batches",
        )
        if small := [name for name in counts if getattr(self, name) < 1]:
            raise InputError(f"{', '.join(small)} must be at least 1")
