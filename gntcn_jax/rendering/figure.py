"""The strokes that show a person, in the overlay and in the viewer."""

import functools
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from gntcn_jax.skeleton import JOINTS, Skeleton, other_side

_OUTLINES = (
    ("left_ankle", "left_heel", "left_small_toe", "left_big_toe", "left_ankle"),
    ("left_heel", "left_big_toe"),
    ("left_wrist", "left_index", "left_pinky", "left_wrist"),
    ("head", "left_ear", "nose"),
)
"""A foot is a wedge, a hand a fan, and the head a pyramid whose tip is the nose."""


class Figure(NamedTuple):
    bones: Int[np.ndarray, "bones 2"]
    """Between joints. Each is as sure as the joint at which it ends: no detector sees the spine or every hub."""
    outlines: Int[np.ndarray, "strokes 2"]
    """Of feet, hands and head, drawn finer."""


@functools.cache
def of(skeleton: Skeleton) -> Figure:
    paths = [*_OUTLINES, *(tuple(map(other_side, path)) for path in _OUTLINES), ("left_ear", "right_ear")]
    points = [skeleton.indices(*path) for path in paths if set(path) <= set(skeleton.names)]
    strokes = [np.column_stack([each[:-1], each[1:]]) for each in points]
    return Figure(JOINTS.bones, np.concatenate([np.zeros((0, 2), int), *strokes]))
