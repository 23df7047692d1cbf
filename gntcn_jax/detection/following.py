"""Following people from frame to frame. In doubt a tracklet ends: joining two is easier than splitting one."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from gntcn_jax.detection import boxes
from gntcn_jax.detection.detector import Box, Detector, Sighting
from gntcn_jax.detection.frames import Frame, Person

_MIN_CLARITY, _MIN_FIRST_CLARITY = 0.3, 0.4
_SAME_PERSON = 0.09
"""Skeletons closer than this, in body sizes, are on one person."""
_MAX_JUMP = 0.15
_MIN_LIKENESS = 0.8
_MEMORY_S = 0.5
_MATCH_IOU, _SUPPORT_IOU = 0.45, 0.2


@dataclasses.dataclass(frozen=True, eq=False)
class _Tracklet:
    number: int
    person: Person
    seconds: float
    template: Float[np.ndarray, "features"]
    """A running mean of the person's appearance."""
    velocity: Float[np.ndarray, "2"]
    """Pixels a second."""
    unsupported_since: float | None = None
    """The time of the last key frame, if that had no box for this person."""

    def shift(self, frame: Frame) -> Float[np.ndarray, "2"]:
        return self.velocity * (frame.seconds - self.seconds)

    def surprise(self, person: Person, frame: Frame) -> float:
        """How far `person` is from where and how this one should appear. Above 1 it may be somebody else."""
        likeness = self.template @ person.appearance / max(np.linalg.norm(self.template), 1e-9)
        unlike = (1 - likeness) / (1 - _MIN_LIKENESS) if self.template.any() else 0
        return float(np.hypot(self.person.distance(person, self.shift(frame)) / _MAX_JUMP, unlike))

    def extended(self, person: Person, frame: Frame) -> "_Tracklet":
        elapsed = frame.seconds - self.seconds
        weights = self.person.joint_confidence * person.joint_confidence + 1e-9
        velocity = np.average(person.joints - self.person.joints, 0, weights) / elapsed
        slow, quick = 1 - np.exp(-abs(elapsed) / np.array([_MEMORY_S, _MEMORY_S / 4]))
        return dataclasses.replace(
            self,
            person=person,
            seconds=frame.seconds,
            template=self.template + slow * (person.appearance - self.template),
            velocity=self.velocity + quick * (velocity - self.velocity),
        )


class Follower:
    """Fills in `Frame.people` through one shot."""

    def __init__(self, detector: Detector, numbers: Iterator[int]) -> None:
        self._detector, self._numbers = detector, numbers
        self._tracklets: list[_Tracklet] = []
        self.unsure = False
        """Whether someone was lost, or lacked a box, at or since the last key frame."""

    def advance(self, frame: Frame) -> None:
        """Follows everyone into the next frame."""
        steps = [(tracklet, person) for tracklet in self._tracklets if (person := self._look(tracklet, frame))]
        steps.sort(key=lambda step: step[0].surprise(step[1], frame))  # of two on one person, the likelier stays
        kept = [self._step(tracklet, person, frame) for tracklet, person in steps if not _is_taken(person, frame)]
        self.unsure |= len(kept) < len(self._tracklets)
        self._tracklets = kept

    def review(self, recent: Sequence[Frame]) -> None:
        """Makes the last frame a key frame: drops phantoms, and follows newcomers back through the frames before."""
        frame = recent[-1]
        found = np.reshape(self._detector.find(frame.image), (-1, 4))
        followed = np.reshape([tracklet.person.box for tracklet in self._tracklets], (-1, 4))
        overlap = boxes.iou(followed[:, None], found)
        claimed = {
            box
            for pair in zip(*linear_sum_assignment(-overlap), strict=True)
            if overlap[pair] > _MATCH_IOU
            for box in pair[1:]
        }

        kept = []
        for tracklet, supported in zip(self._tracklets, (overlap > _SUPPORT_IOU).any(1), strict=True):
            if supported or tracklet.unsupported_since is None:
                kept.append(dataclasses.replace(tracklet, unsupported_since=None if supported else frame.seconds))
            else:
                for earlier in recent:
                    if earlier.seconds >= tracklet.unsupported_since:
                        earlier.people.pop(tracklet.number, None)
        self._tracklets = kept
        self.unsure = any(tracklet.unsupported_since is not None for tracklet in kept)

        for box in np.delete(found, list(claimed), 0):
            person = self._estimate(frame, box, None)
            if person and person.clarity > _MIN_FIRST_CLARITY and not _is_taken(person, frame):
                if boxes.iou(person.box, box) > _SUPPORT_IOU:
                    self._tracklets.append(self._trace_back(self._start(person, frame), recent))

    def _trace_back(self, newcomer: _Tracklet, recent: Sequence[Frame]) -> _Tracklet:
        tracklet = newcomer
        for steps, frame in enumerate(itertools.islice(reversed(recent), 1, None)):
            if not (person := self._look(tracklet, frame)) or _is_taken(person, frame):
                break
            tracklet = self._step(tracklet, person, frame)
            if steps < 3:
                newcomer = dataclasses.replace(newcomer, velocity=tracklet.velocity)
        return newcomer

    def _start(self, person: Person, frame: Frame) -> _Tracklet:
        tracklet = _Tracklet(next(self._numbers), person, frame.seconds, person.appearance, np.zeros(2))
        frame.people[tracklet.number] = person
        return tracklet

    def _step(self, tracklet: _Tracklet, person: Person, frame: Frame) -> _Tracklet:
        """Records `person` in `frame`: under the same number, or after a surprise under a new one."""
        moved = tracklet.extended(person, frame)
        if tracklet.surprise(person, frame) > 1:
            moved = dataclasses.replace(moved, number=next(self._numbers), template=person.appearance)
        frame.people[moved.number] = person
        return moved

    def _look(self, tracklet: _Tracklet, frame: Frame) -> Person | None:
        shift, sighting = tracklet.shift(frame), tracklet.person.sighting
        expected = dataclasses.replace(sighting, keypoints=sighting.keypoints + shift)
        person = self._estimate(frame, tracklet.person.box + np.tile(shift, 2), expected)
        return person if person and person.clarity > _MIN_CLARITY else None

    def _estimate(self, frame: Frame, box: Box, previous: Sighting | None) -> Person | None:
        return Person.of(self._detector.estimate(frame.image, box, previous), self._detector.skeleton, frame.image)


def _is_taken(person: Person, frame: Frame) -> bool:
    return any(person.distance(other) < _SAME_PERSON for other in frame.people.values())
