"""Following people from frame to frame. In doubt a tracklet ends: joining two is easier than splitting one."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from gntcn_jax.detection import boxes
from gntcn_jax.detection.detector import Box, Detector, Sighting
from gntcn_jax.detection.frames import Frame, Person

_MIN_CLARITY, _MIN_FIRST_CLARITY, _CLEAR, _CLEARER = 0.3, 0.4, 0.55, 0.08
"""Mean confidences: to go on, to start, to need no second opinion, and the lead that replaces another skeleton."""
_SAME_PERSON, _MAX_JUMP = 0.09, 0.15
"""In body sizes: skeletons closer than the first are on one person; a step off course by the second is a surprise."""
_MAX_UNLIKENESS = 0.2
_MAX_SURPRISE_ALONE = 3.0
"""With nobody near to be mistaken for, it takes more to end a tracklet."""
_APPEARANCE_MEMORY_S, _VELOCITY_MEMORY_S = 0.5, 0.125
_MATCH_IOU, _SUPPORT_IOU = 0.45, 0.2
_PLAIN = 0.75
"""A mean confidence that phantoms do not reach, so that the doubt can wait for the next key frame."""
_NEIGHBOURLY = 0.15


@dataclasses.dataclass(frozen=True, eq=False)
class Tracklet:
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

    def box(self, frame: Frame) -> Box:
        return self.person.box + np.tile(self.shift(frame), 2)

    def is_leaving(self, frame: Frame) -> bool:
        """Whether the person is at the left or right edge of the picture, and on their way out."""
        left, _, right, _ = self.box(frame)
        return bool(left < 0 if self.velocity[0] < 0 else right > frame.image.shape[1])

    def surprise(self, person: Person, frame: Frame) -> float:
        """How far `person` is from where and how this one should appear. Above 1 it may be somebody else."""
        norm = np.linalg.norm(self.template)
        unlikeness = 1 - self.template @ person.appearance / norm if norm else 0
        jump = self.person.distance(person, self.shift(frame))
        return float(np.hypot(jump / _MAX_JUMP, unlikeness / _MAX_UNLIKENESS))

    def extended(self, person: Person, frame: Frame) -> "Tracklet":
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


@dataclasses.dataclass(eq=False)
class Followed:
    """Everyone who is being followed through one shot."""

    tracklets: list[Tracklet] = dataclasses.field(default_factory=list)
    lost_someone: bool = False
    numbers_used: int = 0

    @property
    def unsure(self) -> bool:
        """Whether anyone has been lost since the last key frame, or is in doubt and not plainly a person."""
        doubted = (each for each in self.tracklets if each.doubted)
        return self.lost_someone or any(not each.supported or each.person.clarity < _PLAIN for each in doubted)

    def new_number(self) -> int:
        self.numbers_used += 1
        return self.numbers_used


class Follower:
    """Fills in `Frame.people`. The `pool` is used only for a detector that says it is `thread_safe`."""

    def __init__(self, detector: Detector, pool: Executor, followed: Followed) -> None:
        self._detector, self._pool, self._followed = detector, pool, followed

    def advance(self, frame: Frame) -> None:
        """Follows everyone into the next frame."""
        steps, kept = self._look_at_everyone(frame), {}
        # Of two crops on one person, the one that expected this person stays.
        for tracklet, person in sorted(steps, key=lambda step: step[0].surprise(step[1], frame)):
            company = [other.person for other in self._followed.tracklets if other is not tracklet]
            if not _is_among(person, frame.people.values()) and (moved := self._step(tracklet, person, frame, company)):
                kept[tracklet] = moved
        lost = (tracklet for tracklet in self._followed.tracklets if tracklet not in kept)
        self._followed.lost_someone |= not all(tracklet.is_leaving(frame) for tracklet in lost)
        self._followed.tracklets = list(kept.values())

    def review(self, recent: Sequence[Frame]) -> None:
        """Makes the last frame a key frame: drops phantoms, and follows newcomers back through the frames before."""
        frame, self._followed.lost_someone = recent[-1], False
        found = np.reshape(self._detector.find(frame.image), (-1, 4))
        overlap = boxes.iou(
            np.reshape([tracklet.person.box for tracklet in self._followed.tracklets], (-1, 1, 4)), found
        )
        pairs = list(zip(*linear_sum_assignment(-overlap), strict=True))
        owners = {
            box: self._followed.tracklets[index].number for index, box in pairs if overlap[index, box] > _MATCH_IOU
        }
        # A clear skeleton may share its box with a neighbour; an unclear one needs a box of its own.
        clear = [index for index, tracklet in enumerate(self._followed.tracklets) if tracklet.person.clarity > _CLEAR]
        pairs += itertools.product(clear, range(len(found)))
        self._drop_phantoms(frame, {index for index, box in pairs if overlap[index, box] > _SUPPORT_IOU})
        for index, box in enumerate(found):
            owner = frame.people.get(owners.get(index, -1))
            if owner and owner.clarity > _CLEAR:
                continue
            # An unclear skeleton may have slid off its person, so the box gets a fresh look too.
            others = [other for other in frame.people.values() if other is not owner]
            person = self._estimate(frame, box, None, [other.sighting for other in others])
            if not person or boxes.iou(person.box, box) < _SUPPORT_IOU or _is_among(person, others):
                continue
            if person.clarity > (owner.clarity + _CLEARER if owner else _MIN_FIRST_CLARITY):
                frame.people.pop(owners.get(index, -1), None)
                self._followed.tracklets = [
                    tracklet for tracklet in self._followed.tracklets if tracklet.person is not owner
                ]
                self._followed.tracklets.append(self._welcome(person, recent))

    def _look_at_everyone(self, frame: Frame) -> list[tuple[Tracklet, Person]]:
        """Each look waits for those of clearer neighbours, and knows only where the rest are expected."""
        order = sorted(self._followed.tracklets, key=lambda tracklet: -tracklet.person.clarity)
        expected = [tracklet.expected(frame) for tracklet in order]
        looks: list[Future[Person | None]] = [Future() for _ in order]

        def look(index: int) -> Person | None:
            others = expected[index + 1 :]
            for earlier in range(index):
                if not _are_neighbours(order[index].person, order[earlier].person):
                    others.append(expected[earlier])
                elif person := looks[earlier].result():
                    others.append(person.sighting)
            return self._look(order[index], frame, others)

        for index in range(len(order)):
            if len(order) > 1 and getattr(self._detector, "thread_safe", False):
                looks[index] = self._pool.submit(look, index)  # they start in order, so none waits for a later one
            else:
                looks[index].set_result(look(index))
        return [(tracklet, person) for tracklet, seen in zip(order, looks, strict=True) if (person := seen.result())]

    def _drop_phantoms(self, frame: Frame, with_box: set[int]) -> None:
        """A phantom has no box on two key frames in a row; on one, a real person may be missed."""
        kept = []
        for index, tracklet in enumerate(self._followed.tracklets):
            if (supported := index in with_box) or tracklet.supported:
                doubted = () if supported else (*tracklet.doubted, (frame.people, tracklet.number))
                kept.append(dataclasses.replace(tracklet, supported=supported, doubted=doubted))
            else:
                for people, number in tracklet.doubted:
                    people.pop(number, None)
        self._followed.tracklets = kept

    def _welcome(self, person: Person, recent: Sequence[Frame]) -> Tracklet:
        """Starts a tracklet in the last frame, and follows it backwards until it is lost or already known."""
        newcomer = tracklet = Tracklet(
            self._followed.new_number(), person, recent[-1].seconds, person.appearance, np.zeros(2)
        )
        recent[-1].people[newcomer.number] = person
        for later, frame in itertools.pairwise(reversed(recent)):
            # A tracklet that ends here, where this person is expected, is this person: the clearer skeleton stays.
            ending = {number: other for number, other in frame.people.items() if number not in later.people}
            own = {number: other for number, other in ending.items() if _belongs_to(other, tracklet.box(frame))}
            others = [other for number, other in frame.people.items() if number not in own]
            earlier = self._look(tracklet, frame, [other.sighting for other in others])
            to_beat = max((other.clarity + _CLEARER for other in own.values()), default=0)
            if not earlier or earlier.clarity < to_beat or _is_among(earlier, others):
                break
            if not (moved := self._step(tracklet, earlier, frame, others)):
                break
            tracklet = moved
            for number in own:
                del frame.people[number]
            if newcomer.seconds - frame.seconds < 2 * _VELOCITY_MEMORY_S:
                newcomer = dataclasses.replace(newcomer, velocity=tracklet.velocity)
        return newcomer

    def _step(self, tracklet: Tracklet, person: Person, frame: Frame, company: list[Person]) -> Tracklet | None:
        """Records `person` in `frame`: under the same number, or after a surprise under a new one or not at all."""
        moved, surprise = tracklet.extended(person, frame), tracklet.surprise(person, frame)
        alone = not any(boxes.iou(person.box, other.box) for other in company)
        if surprise > (_MAX_SURPRISE_ALONE if alone else 1):
            if person.clarity < _MIN_FIRST_CLARITY or (person.clarity < _CLEAR and not alone):
                return None
            moved = dataclasses.replace(moved, number=self._followed.new_number(), template=person.appearance)
        if surprise > 1 or moved.doubted:
            moved = dataclasses.replace(moved, doubted=(*moved.doubted, (frame.people, moved.number)))
        frame.people[moved.number] = person
        return moved

    def _look(self, tracklet: Tracklet, frame: Frame, others: list[Sighting]) -> Person | None:
        person = self._estimate(frame, tracklet.box(frame), tracklet.expected(frame), others)
        return person if person and person.clarity > _MIN_CLARITY else None

    def _estimate(self, frame: Frame, box: Box, previous: Sighting | None, others: list[Sighting]) -> Person | None:
        sighting = self._detector.estimate(frame.image, box, previous, others)
        return Person.of(sighting, self._detector.skeleton, frame.image)


def _are_neighbours(a: Person, b: Person) -> bool:
    """Near enough for a frame's error in where one is expected to reach the other's body."""
    return bool(boxes.iou(*(boxes.around(each.box.reshape(2, 2), margin=_NEIGHBOURLY) for each in (a, b))) > 0)


def _belongs_to(person: Person, box: Box) -> bool:
    """Whether a skeleton fills `box`, or is an unclear one inside it, as on the first limb to enter the picture."""
    return bool(boxes.iou(person.box, box) > _MATCH_IOU or (person.clarity < _CLEAR and boxes.nested(person.box, box)))


def _is_among(person: Person, others: Iterable[Person]) -> bool:
    """Whether one of `others` has the same joints, or much the same joints, box and colours."""
    for other in others:
        if (overlap := boxes.iou(person.box, other.box)) > 0:
            alike = overlap > _MATCH_IOU and 1 - person.appearance @ other.appearance < _MAX_UNLIKENESS / 2
            if person.distance(other) < _SAME_PERSON * (2 if alike else 1):
                return True
    return False
