"""Axis-aligned boxes: left, top, right, bottom."""

import numpy as np
from jaxtyping import Bool, Float

_NESTED_SHARE = 0.8


def around(points: Float[np.ndarray, "points 2"], *, margin: float = 0.0) -> Float[np.ndarray, "4"]:
    """The box of `points`, wider on every side by `margin` times its longer side."""
    low, high = points.min(0), points.max(0)
    pad = margin * (high - low).max()
    return np.concatenate([low - pad, high + pad])


def area(boxes: Float[np.ndarray, "*batch 4"]) -> Float[np.ndarray, "*batch"]:
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(-1)


def intersection(a: Float[np.ndarray, "*batch 4"], b: Float[np.ndarray, "*batch 4"]) -> Float[np.ndarray, "*batch 4"]:
    return np.concatenate([np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])], -1)


def iou(a: Float[np.ndarray, "*batch 4"], b: Float[np.ndarray, "*batch 4"]) -> Float[np.ndarray, "*batch"]:
    """Intersection over union."""
    shared = area(intersection(a, b))
    return shared / np.maximum(area(a) + area(b) - shared, 1e-9)


def nested(a: Float[np.ndarray, "*batch 4"], b: Float[np.ndarray, "*batch 4"]) -> Bool[np.ndarray, "*batch"]:
    """Whether nearly all of the smaller box lies in the larger."""
    return area(intersection(a, b)) > _NESTED_SHARE * np.minimum(area(a), area(b))


def outside(boxes: Float[np.ndarray, "n 4"], shape: tuple[int, ...]) -> Bool[np.ndarray, "height width"]:
    """The pixels of an image of `shape` that no box touches."""
    free = np.ones(shape[:2], bool)
    for left, top, right, bottom in np.maximum(boxes, 0).astype(int):
        free[top : bottom + 1, left : right + 1] = False
    return free
