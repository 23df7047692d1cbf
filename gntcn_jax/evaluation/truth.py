"""What a data set knows about one video."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax.camera import Camera


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Truth:
    """One row per person per annotated frame."""

    sequence: str
    action: str = ""
    camera: Camera
    image_size: tuple[int, int]
    frame: Int[np.ndarray, "n"]
    person: Int[np.ndarray, "n"]
    joints: Float[np.ndarray, "n 17 3"]
    """Metres, camera frame."""
    pixels: Float[np.ndarray, "n 17 2"]
    universal_joints: Float[np.ndarray, "n 17 3"] | None = None
    """MuPoTS's poses on a body of standard size."""
    occluded: Bool[np.ndarray, "n 17"] | None = None

    def meetings(self, frame: Int[np.ndarray, "m"]) -> Iterator[tuple[Int[np.ndarray, "k"], Int[np.ndarray, "k"]]]:
        """For each person in turn: the indices into `frame` at which they are annotated, and their rows there."""
        for person in np.unique(self.person):
            rows = np.flatnonzero(self.person == person)
            row_at = np.full(max(self.frame.max(), frame.max(initial=0)) + 1, -1)
            row_at[self.frame[rows]] = rows
            present = np.flatnonzero(row_at[frame] >= 0)
            yield present, row_at[frame[present]]
