"""A frame while the detection loop holds it, and the people found in it."""

import dataclasses
from typing import Self

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from gntcn_jax import checks, skeleton
from gntcn_jax.detection import appearance, boxes
from gntcn_jax.detection.detector import Box, Sighting
from gntcn_jax.formats.display import Image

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


@dataclasses.dataclass(eq=False)
class Frame:
    seconds: float
    image: Image
    grey: UInt8[np.ndarray, "h w"] = dataclasses.field(init=False)
    """A small copy, for all that concerns the background."""
    people: dict[int, Person] = dataclasses.field(default_factory=dict)
    """By tracklet."""

    def __post_init__(self) -> None:
        size = np.array(self.image.shape[1::-1])
        small = np.maximum(np.round(size * min(1, _GREY_SIDE / size.max())), 1).astype(int).tolist()
        grey = cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY)
        while (
            grey.shape[1] >= 2 * small[0] and grey.shape[0] >= 2 * small[1]
        ):  # halving is far quicker than other ratios
            grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self.grey = cv2.resize(grey, small, interpolation=cv2.INTER_AREA)

    def occupied(self) -> Float[np.ndarray, "people 4"]:
        """Generous boxes around everyone, which also hold hair, clothes and what is carried."""
        return np.reshape([boxes.around(p.box.reshape(2, 2), margin=0.1) for p in self.people.values()], (-1, 4))
