"""Someone who is being followed, and what is expected of them next."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.detection.detector import Box, Sighting
from gntcn_jax.detection.frames import Frame, Person

_MAX_JUMP, _MAX_SWEEP = 0.15, 0.063
"""In body sizes. A body that is off course by the first is a surprise. Between two looks, no joint should move
by more than the second."""
_BRISK_S = 1 / 15
"""Between looks that are further apart, it must be less in proportion."""
MAX_UNLIKENESS = 0.2
_APPEARANCE_MEMORY_S, _VELOCITY_MEMORY_S = 0.5, 0.125
_PLAIN = 0.75
"""A mean confidence that phantoms do not reach, so that the doubt can wait for the next key frame."""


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
    pace: float = 0.0
    """The last `sweep`, per second."""
    before: tuple[float, Person] | None = None
    """The look before the last, if the frames between them were filled in."""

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
        return bool(left < 0 if self.velocity[0] < 0 else right > frame.size[0])

    def surprise(self, person: Person, frame: Frame) -> float:
        """How far `person` is from where and how this one should appear. Above 1 it may be somebody else."""
        norm = np.linalg.norm(self.template)
        unlikeness = 1 - self.template @ person.appearance / norm if norm else 0
        jump = self.person.distance(person, self.shift(frame))
        return float(np.hypot(jump / _MAX_JUMP, unlikeness / MAX_UNLIKENESS))

    def sweep(self, person: Person) -> float:
        """How far the quickest of the joints that are seen has moved, in body sizes."""
        moved = geometry.length(person.joints - self.person.joints)
        seen = np.minimum(2 * np.minimum(person.joint_confidence, self.person.joint_confidence), 1)
        return float((moved * seen**2).max() / person.size)

    def can_wait(self, frame: Frame) -> bool:
        """Whether the person moves calmly enough for the next look to be as late as `frame`."""
        return self.pace * abs(frame.seconds - self.seconds) < self._leeway(frame)

    def _leeway(self, frame: Frame) -> float:
        return _MAX_SWEEP * min(1, _BRISK_S / abs(frame.seconds - self.seconds))

    def leap(self, person: Person, frames: Sequence[Frame]) -> "Tracklet | None":
        """Enters `person` in the last of `frames`, and fills in the others; unless too much has happened for that."""
        if self.sweep(person) > self._leeway(frames[-1]) or self.surprise(person, frames[-1]) > 1:
            return None
        known = [*filter(None, [self.before]), (self.seconds, self.person), (frames[-1].seconds, person)]
        times, looks = zip(*known, strict=True)
        shares = (np.r_[times, [frame.seconds for frame in frames]] - self.seconds) / (times[-1] - self.seconds)
        powers = np.vander(shares, len(looks))
        weights = powers[len(looks) :] @ np.linalg.inv(powers[: len(looks)])  # of the parabola through the looks
        for frame, weight, share in zip(frames[:-1], weights, shares[len(looks) :], strict=False):
            frame.people[self.number] = Person.blend(looks, weight, share)
        frames[-1].people[self.number] = person
        doubted = self.doubted and (*self.doubted, *((frame.people, self.number) for frame in frames))
        return dataclasses.replace(self.extended(person, frames[-1]), doubted=doubted, before=known[-2])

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
            pace=self.sweep(person) / abs(elapsed),
            before=None,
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
