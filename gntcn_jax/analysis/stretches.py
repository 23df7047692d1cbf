"""The stretches of a motion in which the legs were seen, as the signals that the measures are read from."""

import dataclasses
import functools

import numpy as np
import scipy.ndimage
from jaxtyping import Bool, Float

from gntcn_jax import geometry
from gntcn_jax.body import anatomy, opensim
from gntcn_jax.body.limbs import ANKLES, HIPS, KNEES, PELVIS
from gntcn_jax.motion import Motion
from gntcn_jax.skeleton import WHOLE_BODY

SIDES = ("left", "right")
LEG_ANGLES = ("hip_flexion", "knee_angle", "ankle_angle")
_SEEN, _BRIDGED_S, _SHORTEST_S = 0.3, 0.2, 0.5
_BLUR_S = 0.015


@dataclasses.dataclass(frozen=True)
class Stretch:
    fps: float
    seconds: Float[np.ndarray, "t"]
    points: Float[np.ndarray, "t points 3"]
    """In the world."""
    angles: Float[np.ndarray, "t sides 3"]
    """`LEG_ANGLES`, in degrees."""
    height_m: float

    def foot(self, part: str) -> Float[np.ndarray, "t sides 3"]:
        """The "heel" or the "big_toe"; the ankle, where there are no landmarks."""
        return self.points[:, WHOLE_BODY.pair(part) if self.points.shape[1] == len(WHOLE_BODY) else ANKLES]

    @functools.cached_property
    def soles(self) -> Float[np.ndarray, "t sides"]:
        """The height of each foot's lowest point."""
        return np.minimum(self.foot("heel"), self.foot("big_toe"))[..., 2]

    @functools.cached_property
    def forward(self) -> Float[np.ndarray, "t 3"]:
        """Level, and square to the hips without their swing."""
        left = self.blurred(self.points[:, HIPS[0]] - self.points[:, HIPS[1]], 0.15)
        return geometry.unit(geometry.cross(left, np.array([0, 0, 1.0])))

    @functools.cached_property
    def centre(self) -> Float[np.ndarray, "t 3"]:
        return self.blurred(anatomy.centre_of_mass(self.points))

    def ahead(self, points: Float[np.ndarray, "t k 3"]) -> Float[np.ndarray, "t k"]:
        """How far before the pelvis."""
        return self.blurred(geometry.dot(points - self.points[:, [PELVIS]], self.forward[:, None]))

    def blurred(self, values: Float[np.ndarray, "t *rest"], seconds: float = _BLUR_S) -> Float[np.ndarray, "t *rest"]:
        return scipy.ndimage.gaussian_filter1d(values, seconds * self.fps, axis=0, mode="nearest")

    def at(self, frame: float) -> float:
        """The time of a place between frames."""
        return float(self.seconds[0] + frame / self.fps)


def seen(motion: Motion) -> Bool[np.ndarray, "t"]:
    """A hip, a knee and an ankle were seen, or were just before and after. From the side one leg hides the other."""
    if motion.confidence is None:
        return np.ones(len(motion.points), bool)
    gap = max(round(_BRIDGED_S * motion.fps), 1)
    frames = motion.confidence[:, [HIPS, KNEES, ANKLES]].max(2).min(1) > _SEEN
    return scipy.ndimage.binary_closing(np.pad(frames, gap), np.ones(gap + 1))[gap:-gap]


def of(motion: Motion) -> list[Stretch]:
    columns = [[opensim.ANGLE_NAMES.index(f"{name}_{side[0]}") for name in LEG_ANGLES] for side in SIDES]
    angles, seconds = opensim.of_track(motion.points, motion.pose)[:, columns], motion.clip_start_s + motion.seconds
    runs = scipy.ndimage.find_objects(scipy.ndimage.label(seen(motion))[0])
    return [
        Stretch(motion.fps, seconds[run], motion.points[run], angles[run], motion.height_m)
        for run in runs
        if np.ptp(seconds[run]) >= _SHORTEST_S
    ]


def crossing(values: Float[np.ndarray, "t"], start: int, step: int, level: float) -> float:
    """Where values, going forwards or backwards from `start`, first fall to `level`; or where they end."""
    way = values[start::step]
    if not len(below := np.flatnonzero(way <= level)):
        return start + step * (len(way) - 1)
    first = int(below[0])
    return start + step * (first - (level - way[first]) / (way[first - 1] - way[first]) if first else 0)
