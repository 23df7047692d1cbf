"""When to look for people in the whole picture, which costs as much as some forty crops."""

import dataclasses

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from gntcn_jax.detection import boxes
from gntcn_jax.detection.frames import Frame

CHECK_EVERY_S, KEY_EVERY_S = 0.5, 2.0
"""A key frame comes after the first if anything calls for one, and after the second in any case."""
SLACK_S = 1e-3
_CHANGED_LEVELS, _CHANGED_PIXELS, _PATIENT_PIXELS = 25, 20, 100
_RESTLESS_REACH, _RESTLESS_KEYS = np.ones((15, 15), np.uint8), 3
_MOST_RESTLESS = 0.02


@dataclasses.dataclass(frozen=True, eq=False)
class KeyFrame:
    """What is kept of the latest one."""

    seconds: float
    grey: UInt8[np.ndarray, "h w"]
    occupied: Float[np.ndarray, "people 4"]
    restless: UInt8[np.ndarray, "h w"]
    """For how many more key frames a place counts as one that changes with nobody there: leaves, water, flags."""

    @classmethod
    def of(cls, frame: Frame, before: "KeyFrame | None") -> "KeyFrame":
        """`frame` holds everyone who was found in it, so whatever else has changed is no person."""
        restless = np.zeros_like(frame.grey)
        # When much has changed, it is the camera or the light, and says nothing about any place.
        if before and (changed := before.changed(frame)).mean() < _MOST_RESTLESS:
            near = cv2.dilate(changed.astype(np.uint8), _RESTLESS_REACH)
            restless = np.maximum(near * _RESTLESS_KEYS, np.maximum(before.restless, 1) - 1).astype(np.uint8)
        return cls(frame.seconds, frame.grey, frame.occupied(), restless)

    def changed(self, frame: Frame) -> Bool[np.ndarray, "h w"]:
        """Leaving out the places where anybody known is or was."""
        occupied = np.concatenate([self.occupied, frame.occupied()]) * frame.grey.shape[0] / frame.image.shape[0]
        changed = cv2.blur(cv2.absdiff(self.grey, frame.grey), (3, 3)) > _CHANGED_LEVELS
        return changed & boxes.outside(occupied, changed.shape)

    def is_stale(self, frame: Frame, *, patient: bool) -> bool:
        """If `patient`, someone tiny or in a restless place can wait, to be followed backwards later."""
        if frame.seconds - self.seconds > KEY_EVERY_S - SLACK_S:
            return True
        if patient:
            return bool((self.changed(frame) & (self.restless == 0)).sum() > _PATIENT_PIXELS)
        return bool(self.changed(frame).sum() > _CHANGED_PIXELS)
