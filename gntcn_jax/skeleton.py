"""The 17 joints, their bones, the default body, and the named 2D layouts."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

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
NUM_JOINTS = len(JOINT_NAMES)
PARENTS = (-1, 0, 1, 2, 0, 4, 5, 0, 7, 8, 9, 8, 11, 12, 8, 14, 15)
BONES = np.array([(parent, child) for child, parent in enumerate(PARENTS) if parent >= 0])
"""(parent, child) per bone. Bone `b` ends at joint `b + 1`."""
NUM_BONES = len(BONES)
MIRRORED_JOINTS = np.array([0, 4, 5, 6, 1, 2, 3, 7, 8, 9, 10, 14, 15, 16, 11, 12, 13])
MIRRORED_BONES = MIRRORED_JOINTS[1:] - 1

DEFAULT_HEIGHT_M = 1.68
"""Midway between the mean statures of US men and women (NHANES 2015-2018: 175.3 and 161.3 cm)."""
SIZE_SEGMENTS = np.array([(1, 2), (4, 5), (2, 3), (5, 6), (1, 14), (4, 11), (11, 12), (14, 15), (12, 13), (15, 16)])
"""Thighs, shanks, sides of the trunk, upper arms and forearms: the segments on which all detectors agree."""
SIZE_FRACTIONS = np.repeat([0.245, 0.246, 0.288, 0.186, 0.146], 2)
"""The length of each of `SIZE_SEGMENTS` as a fraction of stature (Drillis and Contini 1966)."""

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


def layout_points(layout: str) -> tuple[str, ...]:
    """The names of a layout's points."""
    if layout not in LAYOUTS:
        raise InputError(f"unknown skeleton {layout!r}; the known ones are {', '.join(sorted(LAYOUTS))}")
    return LAYOUTS[layout]


def layout_indices(layout: str) -> Int[np.ndarray, "17"]:
    """For each of our joints, its index in `layout`, or -1 where the layout lacks it."""
    points = layout_points(layout)
    return np.array([points.index(name) if name in points else -1 for name in JOINT_NAMES])


def from_layout(values: Shaped[np.ndarray, "n points *rest"], layout: str) -> Shaped[np.ndarray, "n 17 *rest"]:
    """Picks our joints out of per-point values. Joints that the layout lacks get 0, which is a missing joint."""
    indices = layout_indices(layout)
    picked = values[:, indices]
    picked[:, indices < 0] = 0
    return picked


def stature(joints: Float[Any, "*batch 17 3"]) -> Float[Any, "*batch"]:
    """The standing height that a pose's limbs imply, in the pose's unit. Takes NumPy and JAX arrays."""
    segments = joints[..., SIZE_SEGMENTS[:, 1], :] - joints[..., SIZE_SEGMENTS[:, 0], :]
    return ((segments**2).sum(-1) ** 0.5).sum(-1) / SIZE_FRACTIONS.sum()
