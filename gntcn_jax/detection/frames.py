"""A frame while the detection loop holds it, and the people found in it."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Self

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from gntcn_jax import checks, skeleton
from gntcn_jax.detection import appearance, boxes
from gntcn_jax.detection.detector import Box, Sighting
from gntcn_jax.formats.display import Image

Grey = UInt8[np.ndarray, "h w"]
_GREY_SIDE = 480
_MIN_JOINTS = 3


@dataclasses.dataclass(frozen=True, eq=False)
class Person:
    """A detector's sighting, with what the loop reads off it."""

    sighting: Sighting
    confidence: Float[np.ndarray, "points"]
    """The detector's, but 0 outside the image."""
    joints: Float[np.ndarray, "17 2"]
    joint_confidence: Float[np.ndarray, "17"]
    box: Box
    """Around the part that is in the image."""
    appearance: Float[np.ndarray, "features"]

    @classmethod
    def of(cls, sighting: Sighting | None, layout: str, image: Image) -> Self | None:
        """None if next to nothing of the sighting lies in the image."""
        if sighting is None:
            return None
        count = len(skeleton.layout_points(layout))
        points = checks.array("the detector's keypoints", sighting.keypoints, (count, 2), float, finite=False)
        confidence = checks.confidence("the detector's confidence", np.asarray(sighting.confidence)[None], (1, count))[
            0
        ]
        joints = skeleton.JOINTS.from_layout(np.nan_to_num(points)[None], layout)[0]
        confidence = confidence * ((points >= 0) & (points < image.shape[1::-1])).all(-1)
        joint_confidence = skeleton.JOINTS.from_layout(confidence[None], layout)[0]
        if np.count_nonzero(joint_confidence) < _MIN_JOINTS:
            return None
        box = boxes.intersection(boxes.around(points[confidence > 0], margin=0.07), np.r_[0, 0, image.shape[1::-1]])
        looks = appearance.describe(image, joints, joint_confidence)
        return cls(sighting, confidence, joints, joint_confidence, box, looks)

    @classmethod
    def blend(cls, looks: Sequence["Person"], weights: Float[np.ndarray, "looks"], share: float) -> "Person":
        """Between the last two `looks`, a `share` of the way, with their points mixed by `weights`."""
        before, after = looks[-2:]
        near = after if share > 0.5 else before

        def scores(read: Callable[[Person], np.ndarray]) -> np.ndarray:
            return (read(before) + share * (read(after) - read(before))) * (read(near) > 0)

        def points(read: Callable[[Person], np.ndarray], seen: Callable[[Person], np.ndarray]) -> np.ndarray:
            mixed = np.tensordot(weights, [read(look) for look in looks], 1)
            return np.where(np.all([seen(look) for look in looks], 0)[:, None], mixed, read(near))

        keypoints = points(lambda look: look.sighting.keypoints, lambda look: look.sighting.confidence)
        return cls(
            dataclasses.replace(near.sighting, keypoints=keypoints),
            scores(lambda look: look.confidence),
            points(lambda look: look.joints, lambda look: look.joint_confidence),
            scores(lambda look: look.joint_confidence),
            before.box + share * (after.box - before.box),
            near.appearance,
        )

    @property
    def size(self) -> float:
        return max(float((self.box[2:] - self.box[:2]).max()), 1.0)

    @property
    def clarity(self) -> float:
        """The mean confidence of the joints in the image."""
        return float(self.joint_confidence[self.joint_confidence > 0].mean())

    def distance(self, other: "Person", shift: Float[np.ndarray, "2"] | float = 0.0) -> float:
        """The mean distance to `other`'s joints after a `shift`, in body sizes, whichever side each calls left."""
        means = [np.inf]
        for order in (slice(None), skeleton.JOINTS.mirrored):
            if (weights := self.joint_confidence * other.joint_confidence[order]).any():
                means.append(
                    np.linalg.norm(self.joints + shift - other.joints[order], axis=-1) @ weights / weights.sum()
                )
        return min(means) / ((self.size + other.size) / 2)


class Frame:
    """Most frames are never looked at, so their colours are made only on demand, by `show`, which holds `nbytes`."""

    def __init__(self, seconds: float, grey: Grey, show: Callable[[], Image], nbytes: int = 0) -> None:
        self.nbytes = nbytes
        self.seconds, self.size, self._show = seconds, np.array(grey.shape[::-1]), show
        self.grey = _small(grey)
        """For all that concerns the background."""
        self.people: dict[int, Person] = {}
        """By tracklet."""
        self._image: Image | None = None

    @property
    def image(self) -> Image:
        if (image := self._image) is None:
            image = self._image = self._show()
        return image

    def forget_image(self) -> None:
        self._image = None

    def occupied(self) -> Float[np.ndarray, "people 4"]:
        """Generous boxes around everyone, which also hold hair, clothes and what is carried."""
        return np.reshape([boxes.around(p.box.reshape(2, 2), margin=0.1) for p in self.people.values()], (-1, 4))


def _small(grey: Grey) -> Grey:
    size = np.array(grey.shape[::-1])
    small = np.maximum(np.round(size * min(1, _GREY_SIDE / size.max())), 1).astype(int).tolist()
    while min(np.divide(grey.shape[::-1], small)) >= 2:  # halving is far quicker than other ratios
        grey = np.asarray(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.resize(grey, small), np.uint8)
