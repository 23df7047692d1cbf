"""When to look for people in the whole picture, which costs as much as some forty crops."""

import dataclasses

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8

from gntcn_jax.detection import boxes
from gntcn_jax.detection.frames import Frame

CHECK_EVERY_S, PATIENCE_S, _LONGEST_TRUST_S = 0.5, 1.7, 30.0
"""How soon a plain change is looked into; how long a faint one may wait; and how long no change at all is trusted."""
_SLACK_S = 1e-3
_CHANGED_LEVELS, _SOFT, _FAINT_PIXELS, _PLAIN_PIXELS = 22, (11, 11), 20, 100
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
        """Leaving out the places where anybody known is or was, and what has no edge: shadows and exposure."""
        occupied = np.concatenate([self.occupied, frame.occupied()]) * frame.grey.shape[0] / frame.size[1]
        change = cv2.blur(frame.grey.astype(np.float32) - self.grey, (3, 3))
        changed = np.minimum(abs(change), 2 * abs(change - cv2.blur(change, _SOFT))) > _CHANGED_LEVELS
        return changed & boxes.outside(occupied, changed.shape)


@dataclasses.dataclass(eq=False)
class Schedule:
    """Key frames come on evidence. Each one that finds nobody new puts the next one off."""

    key: KeyFrame | None = None
    checked_s: float = -np.inf
    wait_s: float = CHECK_EVERY_S
    """For a picture that keeps changing, as when the camera moves."""
    trust_s: float = PATIENCE_S
    """For one that does not."""

    def is_due(self, frame: Frame, *, unsure: bool, last_chance: bool = False) -> bool:
        """At the `last_chance`, frames that no key frame has seen are about to go."""
        if not last_chance and frame.seconds - self.checked_s < CHECK_EVERY_S - _SLACK_S:
            return False
        self.checked_s = frame.seconds
        if self.key is None or unsure:
            return True
        age, changed = frame.seconds - self.key.seconds + _SLACK_S, self.key.changed(frame)
        pixels = (changed & (self.key.restless == 0)).sum()
        if last_chance or age > PATIENCE_S:
            return bool(pixels > _FAINT_PIXELS or age > self.trust_s)
        if pixels > _PLAIN_PIXELS:
            return age > self.wait_s
        self.wait_s = CHECK_EVERY_S
        return False

    def note(self, frame: Frame, *, news: bool) -> None:
        """After a key frame's review."""
        self.wait_s = CHECK_EVERY_S if news else min(2 * self.wait_s, PATIENCE_S)
        self.trust_s = PATIENCE_S if news else min(4 * self.trust_s, _LONGEST_TRUST_S)
        self.key = KeyFrame.of(frame, self.key)
