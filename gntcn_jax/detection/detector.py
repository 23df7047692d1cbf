"""What the detection loop asks of a 2D pose detector."""

import dataclasses
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from jaxtyping import Float, UInt8

Image = UInt8[np.ndarray, "height width 3"]
Box = Float[np.ndarray, "4"]
"""Left, top, right and bottom, in pixels."""


@dataclasses.dataclass(frozen=True, eq=False)
class Sighting:
    """One person in one image. A detector may return a subclass, to hand itself hints for the next frame."""

    keypoints: Float[np.ndarray, "points 2"]
    """Pixels, in the order of the detector's `skeleton`."""
    confidence: Float[np.ndarray, "points"]
    """0 to 1: under 0.5 means occluded, and 0 missing."""
    bone_confidence: Float[np.ndarray, "16"] | None = None
    """Part-affinity scores of `skeleton.JOINTS.bones`, where the detector has them."""


class Detector(Protocol):
    """A top-down detector. Images are RGB. The loop also runs backwards in time, so keep no state between calls.

    One that has a true attribute `thread_safe` is asked for several people at once.
    """

    @property
    def skeleton(self) -> str:
        """The key in `skeleton.LAYOUTS` of the points that `estimate` returns."""

    def find(self, image: Image) -> Float[np.ndarray, "people 4"]:
        """A box around each person, surest first. Called on key frames only."""

    def estimate(
        self, image: Image, box: Box, previous: Sighting | None, others: Sequence[Sighting]
    ) -> Sighting | None:
        """The person in `box`, or None if nobody is there.

        `previous` is None for a box from `find`. Otherwise it is this person in a frame close by, with the
        keypoints moved to where they are expected now, and `box` lies around those. `others` are the other people
        known in this image, seen or expected; a detector is free to ignore them.
        """
