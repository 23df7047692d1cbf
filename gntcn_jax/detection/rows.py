"""The loop's result as it grows: a record per frame, and one per person in it."""

import dataclasses
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.detection import appearance, boxes
from gntcn_jax.detection.frames import Person
from gntcn_jax.records import Keypoints

FRAME_TYPE = np.dtype([("seconds", "f8"), ("shot", "i8"), ("rotation", "f8", (3, 3)), ("zoom", "f8"), ("people", "i8")])
_MERGE_IOU, _MURKY = 0.15, 0.42


@dataclasses.dataclass(eq=False)
class Numbering:
    """Gives people their final numbers.

    Where two skeletons merge into one, or one parts into two, the one that carries on may be either person's. So a
    tracklet also ends where an overlapping one begins or ends; and where it comes out of a murky stretch, in which it
    may have slid onto a neighbour.
    """

    used: int = 0
    before: dict[int, Person] = dataclasses.field(default_factory=dict)
    final: dict[int, int] = dataclasses.field(default_factory=dict)

    def next_frame(self, now: dict[int, Person]) -> dict[int, Person]:
        changed = np.reshape([(self.before | now)[number].box for number in self.before.keys() ^ now.keys()], (-1, 4))
        kept = {n for n in now.keys() & self.before.keys() if (boxes.iou(now[n].box, changed) < _MERGE_IOU).all()}
        kept -= {number for number in kept if self.before[number].clarity < _MURKY <= now[number].clarity}
        fresh = {number: self.used + index for index, number in enumerate(sorted(now.keys() - kept))}
        self.used, self.before = self.used + len(fresh), dict(now)
        self.final = {number: self.final[number] for number in kept} | fresh
        return {self.final[number]: person for number, person in now.items()}


class Rows(NamedTuple):
    """Packed, which takes a third of the memory of lists of arrays, and can be saved and joined piece by piece."""

    frames: bytearray
    people: bytearray

    @classmethod
    def joined(cls, pieces: Collection["Rows"] = ()) -> "Rows":
        return cls(bytearray().join(each.frames for each in pieces), bytearray().join(each.people for each in pieces))

    @property
    def frame_count(self) -> int:
        return len(self.frames) // FRAME_TYPE.itemsize

    def add(self, seconds: float, shot: int, rotation: np.ndarray, zoom: float, people: dict[int, Person]) -> None:
        for number, person in sorted(people.items()):
            row = np.array((number, *_columns(person)), _person_type(len(person.confidence)))
            self.people.extend(row.tobytes())
        self.frames.extend(np.array((seconds, shot, rotation, zoom, len(people)), FRAME_TYPE).tobytes())

    def keypoints(self, layout: str, camera: Camera, image_size: tuple[int, int]) -> Keypoints:
        frames = np.frombuffer(self.frames, FRAME_TYPE)
        people = np.frombuffer(self.people, _person_type(len(skeleton.layout_points(layout))))
        return Keypoints(
            image_size=image_size,
            timestamps=frames["seconds"].copy(),
            skeleton=layout,
            picture=None,
            frame=np.repeat(np.arange(len(frames)), frames["people"]),
            camera=camera,
            camera_rotation=None if (frames["rotation"] == np.eye(3)).all() else frames["rotation"].copy(),
            camera_zoom=None if (frames["zoom"] == 1).all() else frames["zoom"].copy(),
            shot=frames["shot"].copy() if frames["shot"].any() else None,
            **{name: people[name].copy() for name in people.dtype.names or ()},
        )


def _person_type(points: int) -> np.dtype:
    scores = [("confidence", "f4", points), ("bone_confidence", "f4", len(skeleton.JOINTS.bones))]
    return np.dtype(
        [("track_id", "i8"), ("keypoints", "f4", (points, 2)), *scores, ("appearance", "f2", appearance.FEATURES)]
    )


def _columns(person: Person) -> tuple[np.ndarray, ...]:
    ends = np.sqrt(person.joint_confidence[skeleton.JOINTS.bones].prod(-1))
    bones = ends if person.sighting.bone_confidence is None else np.where(ends > 0, person.sighting.bone_confidence, 0)
    return person.sighting.keypoints, person.confidence, bones, person.appearance
