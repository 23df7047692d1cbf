"""Following people from frame to frame. In doubt a tracklet ends: joining two is easier than splitting one."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment

from gntcn_jax.detection import boxes
from gntcn_jax.detection.detector import Box, Detector, Sighting
from gntcn_jax.detection.frames import Frame, Person
from gntcn_jax.detection.tracklets import MAX_UNLIKENESS, Followed, Tracklet

STRIDE_S = 0.145
"""The longest time between two looks. The quicker someone moves, the more often it is halved."""
_MIN_CLARITY, _MIN_FIRST_CLARITY, _CLEAR, _CLEARER = 0.3, 0.4, 0.55, 0.08
"""Mean confidences: to go on, to start, to need no second opinion, and the lead that replaces another skeleton."""
_SAME_PERSON = 0.09
"""In body sizes: skeletons that are closer are on one person."""
_MAX_SURPRISE_ALONE = 3.0
"""With nobody near to be mistaken for, it takes more to end a tracklet."""
_MATCH_IOU, _SUPPORT_IOU = 0.45, 0.2
_NEIGHBOURLY = 0.15
_FIRST_VELOCITY_S = 0.25


class Follower:
    """Fills in `Frame.people`. The `pool` is used only for a detector that says it is `thread_safe`."""

    def __init__(self, detector: Detector, pool: Executor, followed: Followed) -> None:
        self._detector, self._pool, self._followed = detector, pool, followed

    def advance(self, frames: Sequence[Frame]) -> None:
        """Follows everyone through the next frames."""
        self._followed.tracklets = self._advance(self._followed.tracklets, frames)

    def review(self, found: Float[np.ndarray, "n 4"], until: Sequence[Frame], since: Sequence[Frame] = ()) -> bool:
        """Takes the boxes of a key frame, the last of `until`: drops phantoms, and follows newcomers both ways.

        Says whether there were any.
        """
        frame, found, used = until[-1], np.reshape(found, (-1, 4)), self._followed.numbers_used
        numbers = [tracklet.number for tracklet in self._followed.tracklets if tracklet.number in frame.people]
        overlap = boxes.iou(np.reshape([frame.people[number].box for number in numbers], (-1, 1, 4)), found)
        pairs = list(zip(*linear_sum_assignment(-overlap), strict=True))
        owners = {box: numbers[index] for index, box in pairs if overlap[index, box] > _MATCH_IOU}
        # A clear skeleton may share its box with a neighbour; an unclear one needs a box of its own.
        clear = [index for index, number in enumerate(numbers) if frame.people[number].clarity > _CLEAR]
        pairs += itertools.product(clear, range(len(found)))
        supported = {numbers[index] for index, box in pairs if overlap[index, box] > _SUPPORT_IOU}
        self._followed.lost_someone = False
        self._drop_phantoms(frame, set(numbers) - supported)
        for index, box in enumerate(found):
            owner = frame.people.get(number := owners.get(index, -1))
            if owner and owner.clarity > _CLEAR:
                continue
            # An unclear skeleton may have slid off its person, so the box gets a fresh look too.
            others = [other for other in frame.people.values() if other is not owner]
            person = self._estimate(frame, box, None, [other.sighting for other in others])
            if not person or boxes.iou(person.box, box) < _SUPPORT_IOU or _is_among(person, others):
                continue
            if person.clarity > (owner.clarity + _CLEARER if owner else _MIN_FIRST_CLARITY):
                for each in (frame, *since):
                    each.people.pop(number, None)
                stay = [tracklet for tracklet in self._followed.tracklets if tracklet.number != number]
                self._followed.tracklets = [*stay, *filter(None, [self._welcome(person, until, since)])]
        return self._followed.numbers_used > used

    def _advance(self, tracklets: list[Tracklet], frames: Sequence[Frame]) -> list[Tracklet]:
        """Whoever is calm leaps to the last frame. The rest take the two halves of the way in turn."""
        if len(frames) == 1 or not tracklets:
            return self._step_all(tracklets, frames[0])
        last, leapt = frames[-1], {}
        for tracklet, person in self._look_at([each for each in tracklets if each.can_wait(last)], last, tracklets):
            if not _is_among(person, last.people.values()) and (moved := tracklet.leap(person, frames)):
                leapt[tracklet] = moved
        rest, half = [tracklet for tracklet in tracklets if tracklet not in leapt], len(frames) // 2
        return [*leapt.values(), *self._advance(self._advance(rest, frames[:half]), frames[half:])]

    def _step_all(self, tracklets: list[Tracklet], frame: Frame) -> list[Tracklet]:
        kept, there = {}, list(frame.people.values())
        for tracklet, person in self._look_at(tracklets, frame, tracklets):
            company = [*there, *(other.person for other in tracklets if other is not tracklet)]
            if not _is_among(person, frame.people.values()) and (moved := self._step(tracklet, person, frame, company)):
                kept[tracklet] = moved
        self._followed.lost_someone |= not all(each.is_leaving(frame) for each in tracklets if each not in kept)
        return list(kept.values())

    def _look_at(self, chosen: list[Tracklet], frame: Frame, everyone: list[Tracklet]) -> list[tuple[Tracklet, Person]]:
        """Each look waits for those of clearer neighbours, and knows only where the rest are expected.

        The least surprising comes first: of two crops on one person, the one that expected this person stays.
        """
        order = sorted(chosen, key=lambda tracklet: -tracklet.person.clarity)
        expected = [each.expected(frame) for each in (*order, *(each for each in everyone if each not in chosen))]
        expected += [person.sighting for person in frame.people.values()]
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
        steps = [(tracklet, person) for tracklet, seen in zip(order, looks, strict=True) if (person := seen.result())]
        return sorted(steps, key=lambda step: step[0].surprise(step[1], frame))

    def _drop_phantoms(self, frame: Frame, without_box: set[int]) -> None:
        """A phantom has no box on two key frames in a row; on one, a real person may be missed."""
        kept = []
        for tracklet in self._followed.tracklets:
            if (supported := tracklet.number not in without_box) or tracklet.supported:
                doubted = () if supported else (*tracklet.doubted, (frame.people, tracklet.number))
                kept.append(dataclasses.replace(tracklet, supported=supported, doubted=doubted))
            else:
                for people, number in tracklet.doubted:
                    people.pop(number, None)
        self._followed.tracklets = kept

    def _welcome(self, person: Person, until: Sequence[Frame], since: Sequence[Frame]) -> Tracklet | None:
        """Starts a tracklet in the key frame. Gives it as it is in the latest frame, if it gets that far."""
        start = latest = Tracklet(
            self._followed.new_number(), person, until[-1].seconds, person.appearance, np.zeros(2)
        )
        until[-1].people[start.number] = person
        for earlier in self._follow_alone(start, list(reversed(until))):
            if start.seconds - earlier.seconds < _FIRST_VELOCITY_S:
                latest = dataclasses.replace(start, velocity=earlier.velocity)
        *_, latest = latest, *self._follow_alone(latest, [until[-1], *since])
        return latest if latest.seconds == (since or until)[-1].seconds else None

    def _follow_alone(self, tracklet: Tracklet, frames: Sequence[Frame]) -> Iterator[Tracklet]:
        """Away from the first of `frames`, until the person is lost or already known."""
        at = 0
        while at + 1 < len(frames):
            known = frames[at].people.keys() - {tracklet.number}
            stride = []
            for frame in frames[at + 1 :]:
                far = abs(frame.seconds - tracklet.seconds) > STRIDE_S
                if far or frame.people.keys() - known or not tracklet.can_wait(frame):
                    break
                stride.append(frame)
            if moved := len(stride) > 1 and self._leap_alone(tracklet, stride):
                at += len(stride)
            elif moved := self._step_alone(tracklet, frames[at + 1], known):
                at += 1
            else:
                return
            frames[at].forget_image()
            yield (tracklet := moved)

    def _leap_alone(self, tracklet: Tracklet, frames: Sequence[Frame]) -> Tracklet | None:
        others = list(frames[-1].people.values())
        person = self._look(tracklet, frames[-1], [other.sighting for other in others])
        return tracklet.leap(person, frames) if person and not _is_among(person, others) else None

    def _step_alone(self, tracklet: Tracklet, frame: Frame, known: set[int]) -> Tracklet | None:
        """A tracklet that turns up here, where this person is expected, is this person: the clearer skeleton stays."""
        own = {
            n: other for n, other in frame.people.items() if n not in known and _belongs_to(other, tracklet.box(frame))
        }
        others = [other for number, other in frame.people.items() if number not in own]
        person = self._look(tracklet, frame, [other.sighting for other in others])
        to_beat = max((other.clarity + _CLEARER for other in own.values()), default=0)
        if not person or person.clarity < to_beat or _is_among(person, others):
            return None
        if moved := self._step(tracklet, person, frame, others):
            for number in own:
                del frame.people[number]
        return moved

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
            alike = overlap > _MATCH_IOU and 1 - person.appearance @ other.appearance < MAX_UNLIKENESS / 2
            if person.distance(other) < _SAME_PERSON * (2 if alike else 1):
                return True
    return False
