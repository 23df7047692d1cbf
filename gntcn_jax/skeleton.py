"""The skeletons that the networks lift, the default body, and the named 2D layouts."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from gntcn_jax import geometry
from gntcn_jax.errors import InputError


def _sides(*parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts for side in ("left", "right"))


def _limb(side: str, *parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts)


def _numbered(part: str, count: int) -> tuple[str, ...]:
    return tuple(f"{part}_{index}" for index in range(count))


_ARM, _LEG, _FOOT = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"), ("big_toe", "small_toe", "heel")

JOINT_NAMES = (
    *("pelvis", *_limb("right", *_LEG), *_limb("left", *_LEG)),
    *("spine", "thorax", "nose", "head", *_limb("left", *_ARM), *_limb("right", *_ARM)),
)
_COCO = ("nose", *_sides("eye", "ear", *_ARM, *_LEG))
_OPENPOSE_TOP = ("nose", "mid_shoulder", *_limb("right", *_ARM), *_limb("left", *_ARM))
_OPENPOSE_REST = (*_limb("right", *_LEG), *_limb("left", *_LEG), "right_eye", "left_eye", "right_ear", "left_ear")
_FEET = (*_limb("left", *_FOOT), *_limb("right", *_FOOT))
_HALPE = (*_COCO, "head", "thorax", "pelvis", *_sides(*_FOOT))
_FACE_AND_HANDS = (*_numbered("face", 68), *_numbered("left_hand", 21), *_numbered("right_hand", 21))
_EYE = ("eye_inner", "eye", "eye_outer")

LAYOUTS: dict[str, tuple[str, ...]] = {
    "h36m17": JOINT_NAMES,
    "coco17": _COCO,
    "coco18": (*_OPENPOSE_TOP, *_OPENPOSE_REST),
    "body25": (*_OPENPOSE_TOP, "pelvis", *_OPENPOSE_REST, *_FEET),
    "body25b": (*_COCO, "thorax", "head", *_FEET),
    "halpe26": _HALPE,
    "halpe136": (*_HALPE, *_FACE_AND_HANDS),
    "wholebody133": (*_COCO, *_FEET, *_FACE_AND_HANDS),
    "posetrack17": ("nose", "thorax", "head", *_COCO[3:]),
    "mpii16": (
        *(*_limb("right", *_LEG[::-1]), *_limb("left", *_LEG), "pelvis", "mid_shoulder", "thorax", "head"),
        *(*_limb("right", *_ARM[::-1]), *_limb("left", *_ARM)),
    ),
    "mediapipe33": (
        *("nose", *_limb("left", *_EYE), *_limb("right", *_EYE)),
        *_sides("ear", "mouth", *_ARM, "pinky", "index", "thumb", *_LEG, "heel", "big_toe"),
    ),
}
"""Each layout's points, in its order. A point that is one of our joints has that joint's name: "thorax" is the base
of the neck, and "head" the top of the head. "mid_shoulder" only repeats the shoulders, so it is none of ours."""
_KNUCKLES = dict(zip(_sides("hand_5", "hand_17"), _sides("index", "pinky"), strict=True))


def layout_points(layout: str) -> tuple[str, ...]:
    """The names of a layout's points."""
    if layout not in LAYOUTS:
        raise InputError(f"unknown skeleton {layout!r}; the known ones are {', '.join(sorted(LAYOUTS))}")
    return LAYOUTS[layout]


def other_side(name: str) -> str:
    """The name of a point's mirror image."""
    side, _, part = name.partition("_")
    return {"left": f"right_{part}", "right": f"left_{part}"}.get(side, name)


@dataclasses.dataclass(frozen=True, eq=False)
class Skeleton:
    """A tree of named points. The first is the root, and parents come before their children."""

    tree: Mapping[str, str]
    """Each point's parent."""

    def __len__(self) -> int:
        return len(self.tree)

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.tree)

    def __getitem__(self, name: str) -> int:
        return self.names.index(name)

    def indices(self, *names: str) -> Int[np.ndarray, "names"]:
        return np.array([self[name] for name in names])

    def pair(self, part: str) -> Int[np.ndarray, "2"]:
        """The left and the right one."""
        return self.indices(*_sides(part))

    def by_part(self, default: Any = 0.0, **values: Any) -> Float[np.ndarray, "points *rest"]:
        """A value for each point, given once for both sides: `by_part(knee=1)`."""
        parts = [name.removeprefix("left_").removeprefix("right_") for name in self.names]
        if unknown := values.keys() - set(parts):
            raise KeyError(unknown)
        return np.array([values.get(part, default) for part in parts], np.float32)

    @functools.cached_property
    def parents(self) -> Int[np.ndarray, "points"]:
        """-1 for the root."""
        return np.array([self[parent] if parent else -1 for parent in self.tree.values()])

    @functools.cached_property
    def bones(self) -> Int[np.ndarray, "bones 2"]:
        """(parent, child). Bone `b` ends at point `b + 1`."""
        return np.column_stack([self.parents, np.arange(len(self))])[1:]

    @functools.cached_property
    def incidence(self) -> Float[np.ndarray, "bones points"]:
        """-1 at each bone's parent and 1 at its child."""
        return np.diff(np.eye(len(self), dtype=np.float32)[self.bones], axis=1)[:, 0]

    @functools.cached_property
    def ancestry(self) -> Float[np.ndarray, "points points"]:
        """1 where the column is the row's point or lies on its way to the root."""
        return np.linalg.inv(np.vstack([np.eye(1, len(self), dtype=np.float32), self.incidence])).round()

    @functools.cached_property
    def mirrored(self) -> Int[np.ndarray, "points"]:
        return self.indices(*map(other_side, self.names))

    @functools.cached_property
    def side(self) -> Float[np.ndarray, "points"]:
        """1 on the left, -1 on the right, and 0 in the middle."""
        return np.array([name.startswith("left_") - name.startswith("right_") for name in self.names], np.float32)

    def layout_indices(self, layout: str) -> Int[np.ndarray, "points"]:
        """For each point, its index in `layout`, or -1 where the layout lacks it."""
        theirs = {_KNUCKLES.get(name, name): index for index, name in enumerate(layout_points(layout))}
        return np.array([theirs.get(name, -1) for name in self.names])

    def in_layout(self, layout: str) -> Bool[np.ndarray, "points"]:
        return self.layout_indices(layout) >= 0

    def from_layout(self, values: Shaped[np.ndarray, "n k *rest"], layout: str) -> Shaped[np.ndarray, "n points *rest"]:
        """Picks our points out of a layout's values. Those that it lacks get 0, which is a missing point."""
        indices = self.layout_indices(layout)
        picked = values[:, indices]
        picked[:, indices < 0] = 0
        return picked

    def bone_confidence(self, confidence: Float[np.ndarray, "*batch points"]) -> Float[np.ndarray, "*batch bones"]:
        """Stands in for part-affinity scores: the geometric mean of each bone's two ends."""
        return np.sqrt(confidence[..., self.parents[1:]] * confidence[..., 1:])


def _chain(parent: str, *names: str) -> dict[str, str]:
    return dict(zip(names, (parent, *names), strict=False))


def _carried(carrier: str, *parts: str) -> dict[str, str]:
    return dict(zip(_sides(*parts), _sides(carrier) * len(parts), strict=True))


JOINTS = Skeleton(
    _chain("", "pelvis", *_limb("right", *_LEG))
    | _chain("pelvis", *_limb("left", *_LEG))
    | _chain("pelvis", "spine", "thorax", "nose", "head")
    | _chain("thorax", *_limb("left", *_ARM))
    | _chain("thorax", *_limb("right", *_ARM))
)
"""Human3.6M's 17."""
WHOLE_BODY = Skeleton(
    {**JOINTS.tree, **_carried("ankle", "heel", "big_toe", "small_toe")}
    | dict.fromkeys(_sides("ear"), "nose")
    | _carried("wrist", "index", "pinky")
)
"""The joints, and then the landmarks. "index" and "pinky" are the knuckles at the base of those fingers."""
SKELETONS = {"joints": JOINTS, "whole_body": WHOLE_BODY}
LANDMARK_NAMES = WHOLE_BODY.names[len(JOINTS) :]
CONTACTS = WHOLE_BODY.indices("right_heel", "right_big_toe", "left_heel", "left_big_toe")
"""The points that can be planted, in the order of `Poses.contact`."""
MIRRORED_CONTACTS = np.array([CONTACTS.tolist().index(point) for point in WHOLE_BODY.mirrored[CONTACTS]])

DEFAULT_HEIGHT_M = 1.68
"""Midway between the mean statures of US men and women (NHANES 2015-2018: 175.3 and 161.3 cm)."""
HEIGHT_SPREAD_M = 0.095
_SIZES = {
    ("hip", "knee"): 0.245,
    ("knee", "ankle"): 0.246,
    ("hip", "shoulder"): 0.288,
    ("shoulder", "elbow"): 0.186,
    ("elbow", "wrist"): 0.146,
}
SIZE_SEGMENTS = np.concatenate([np.column_stack([JOINTS.pair(start), JOINTS.pair(end)]) for start, end in _SIZES])
"""Thighs, shanks, sides of the trunk, upper arms and forearms: the segments on which all detectors agree."""
SIZE_FRACTIONS = np.repeat(list(_SIZES.values()), 2)
"""The length of each of `SIZE_SEGMENTS` as a fraction of stature (Drillis and Contini 1966)."""


def stature(points: Float[Any, "*batch points 3"]) -> Float[Any, "*batch"]:
    """The standing height that a pose's limbs imply, in the pose's unit. Takes NumPy and JAX arrays."""
    segments = points[..., SIZE_SEGMENTS[:, 1], :] - points[..., SIZE_SEGMENTS[:, 0], :]
    return geometry.length(segments).sum(-1) / float(SIZE_FRACTIONS.sum())
