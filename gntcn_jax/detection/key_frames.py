"""When to look for people in the whole picture, which costs as much as some forty crops."""

import dataclasses

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from gntcn_jax.detection import boxes
from gntcn_jax.detection.frames import Frame

CHECK_EVERY_S, KEY_EVERY_S = 0.5, 2.0
"""A key frame comes after the first if anything calls for one, and after the second in any case."""
SLACK_S = 1e-3
_CHANGED_LEVELS, _CHANGED_PIXELS = 25, 20
_OVER_RESTLESS, _MOST_RESTLESS = 3, 600


@dataclasses.dataclass(frozen=True, eq=False)
class KeyFrame:
    """What is kept of the latest one."""

    seconds: float
    grey: UInt8[np.ndarray, "h w"]
    occupied: Float[np.ndarray, "people 4"]
    restless: int
    """How many pixels change when nobody has come: leaves, water, shadows."""

    @classmethod
    def of(cls, frame: Frame, before: "KeyFrame | None") -> "KeyFrame":
        """`frame` holds everyone who was found in it, so whatever else has changed is no person."""
        return cls(frame.seconds, frame.grey, frame.occupied(), before.changed_pixels(frame) if before else 0)

    def changed_pixels(self, frame: Frame) -> int:
        """In places where nobody known is or was."""
        occupied = np.concatenate([self.occupied, frame.occupied()]) * frame.grey.shape[0] / frame.image.shape[0]
        changed = cv2.blur(cv2.absdiff(self.grey, frame.grey), (3, 3)) > _CHANGED_LEVELS
        return int((changed & boxes.outside(occupied, changed.shape)).sum())

    def is_stale(self, frame: Frame, *, patient: bool) -> bool:
        """If `patient`, someone who changes less than the scenery does can wait, to be followed backwards later."""
        if frame.seconds - self.seconds > KEY_EVERY_S - SLACK_S:
            return True
        usual = patient * min(_OVER_RESTLESS * self.restless, _MOST_RESTLESS)
        return self.changed_pixels(frame) > _CHANGED_PIXELS + usual
