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
_SAME_PERSON, _MAX_JUMP = 0.09, 0.15
"""In body sizes: skeletons closer than the first are on one person; a step off course by the second is a surprise."""
_MAX_UNLIKENESS = 0.2
_MAX_SURPRISE_ALONE = 3.0
"""With nobody near to be mistaken for, it takes more to end a tracklet."""
_APPEARANCE_MEMORY_S, _VELOCITY_MEMORY_S = 0.5, 0.125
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
    supported: bool = True
    """Whether the last key frame had a box for this person."""
    doubted: tuple[tuple[dict[int, Person], int], ...] = ()
    """The entries in `Frame.people` since a surprise or a missing box. They go if the person proves a phantom."""

    def shift(self, frame: Frame) -> Float[np.ndarray, "2"]:
        return self.velocity * (frame.seconds - self.seconds)

    def expected(self, frame: Frame) -> Sighting:
        sighting = self.person.sighting
        return dataclasses.replace(sighting, keypoints=sighting.keypoints + self.shift(frame))

    def surprise(self, person: Person, frame: Frame) -> float:
        """How far `person` is from where and how this one should appear. Above 1 it may be somebody else."""
        norm = np.linalg.norm(self.template)
        unlikeness = 1 - self.template @ person.appearance / norm if norm else 0
        jump = self.person.distance(person, self.shift(frame))
        return float(np.hypot(jump / _MAX_JUMP, unlikeness / _MAX_UNLIKENESS))

    def extended(self, person: Person, frame: Frame) -> "_Tracklet":
        elapsed = frame.seconds - self.seconds
        weights = self.person.joint_confidence * person.joint_confidence + 1e-9
        velocity = np.average(person.joints - self.person.joints, 0, weights) / elapsed
        slow, quick = 1 - np.exp(-abs(elapsed) / np.array([_APPEARANCE_MEMORY_S, _VELOCITY_MEMORY_S]))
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
        self._lost_someone = False

    @property
    def unsure(self) -> bool:
        """Whether anyone has been lost since the last key frame, or is in doubt."""
        return self._lost_someone or any(tracklet.doubted for tracklet in self._tracklets)

    def advance(self, frame: Frame) -> None:
        """Follows everyone into the next frame."""
        sightings = {tracklet: tracklet.expected(frame) for tracklet in self._tracklets}
        steps = []
        for tracklet in sorted(self._tracklets, key=lambda tracklet: -tracklet.person.clarity):
            del sightings[tracklet]
            if person := self._look(tracklet, frame, list(sightings.values())):
                sightings[tracklet] = person.sighting
                steps.append((tracklet, person))
        kept = []
        # Of two crops on one person, the one that expected this person stays.
        for tracklet, person in sorted(steps, key=lambda step: step[0].surprise(step[1], frame)):
            if not _is_taken(person, frame):
                company = [other.person for other in self._tracklets if other is not tracklet]
                kept.append(self._step(tracklet, person, frame, company))
        self._lost_someone |= len(kept) < len(self._tracklets)
        self._tracklets = kept

    def review(self, recent: Sequence[Frame]) -> None:
        """Makes the last frame a key frame: drops phantoms, and follows newcomers back through the frames before."""
        frame, self._lost_someone = recent[-1], False
        found = np.reshape(self._detector.find(frame.image), (-1, 4))
        overlap = boxes.iou(np.reshape([tracklet.person.box for tracklet in self._tracklets], (-1, 1, 4)), found)
        tracklets, matched = linear_sum_assignment(-overlap)
        self._drop_phantoms(frame, (overlap > _SUPPORT_IOU).any(1).tolist())
        for box in np.delete(found, matched[overlap[tracklets, matched] > _MATCH_IOU], 0):
            person = self._estimate(frame, box, None, frame.sightings())
            if person is None or person.clarity < _MIN_FIRST_CLARITY or boxes.iou(person.box, box) < _SUPPORT_IOU:
                continue
            if not _is_taken(person, frame):
                self._tracklets.append(self._welcome(person, recent))

    def _drop_phantoms(self, frame: Frame, has_box: list[bool]) -> None:
        """A phantom has no box on two key frames in a row; on one, a real person may be missed."""
        kept = []
        for tracklet, supported in zip(self._tracklets, has_box, strict=True):
            if supported or tracklet.supported:
                doubted = () if supported else (*tracklet.doubted, (frame.people, tracklet.number))
                kept.append(dataclasses.replace(tracklet, supported=supported, doubted=doubted))
            else:
                for people, number in tracklet.doubted:
                    people.pop(number, None)
        self._tracklets = kept

    def _welcome(self, person: Person, recent: Sequence[Frame]) -> _Tracklet:
        """Starts a tracklet in the last frame, and follows it backwards for as long as it is nobody already known."""
        newcomer = tracklet = _Tracklet(next(self._numbers), person, recent[-1].seconds, person.appearance, np.zeros(2))
        recent[-1].people[newcomer.number] = person
        for frame in itertools.islice(reversed(recent), 1, None):
            if not (earlier := self._look(tracklet, frame, frame.sightings())) or _is_taken(earlier, frame):
                break
            tracklet = self._step(tracklet, earlier, frame, list(frame.people.values()))
            if newcomer.seconds - frame.seconds < 2 * _VELOCITY_MEMORY_S:
                newcomer = dataclasses.replace(newcomer, velocity=tracklet.velocity)
        return newcomer

    def _step(self, tracklet: _Tracklet, person: Person, frame: Frame, company: list[Person]) -> _Tracklet:
        """Records `person` in `frame`: under the same number, or after a surprise under a new one."""
        moved, surprise = tracklet.extended(person, frame), tracklet.surprise(person, frame)
        alone = not any(boxes.iou(person.box, other.box) for other in company)
        if surprise > (_MAX_SURPRISE_ALONE if alone else 1):
            moved = dataclasses.replace(moved, number=next(self._numbers), template=person.appearance)
        if surprise > 1 or moved.doubted:
            moved = dataclasses.replace(moved, doubted=(*moved.doubted, (frame.people, moved.number)))
        frame.people[moved.number] = person
        return moved

    def _look(self, tracklet: _Tracklet, frame: Frame, others: list[Sighting]) -> Person | None:
        box = tracklet.person.box + np.tile(tracklet.shift(frame), 2)
        person = self._estimate(frame, box, tracklet.expected(frame), others)
        return person if person and person.clarity > _MIN_CLARITY else None

    def _estimate(self, frame: Frame, box: Box, previous: Sighting | None, others: list[Sighting]) -> Person | None:
        sighting = self._detector.estimate(frame.image, box, previous, others)
        return Person.of(sighting, self._detector.skeleton, frame.image)


def _is_taken(person: Person, frame: Frame) -> bool:
    return any(person.distance(other) < _SAME_PERSON for other in frame.people.values())
