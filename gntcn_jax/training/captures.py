"""Captured motion: the joints, how feet, hands and head are turned, and when the feet are planted."""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.body.limbs import ELBOWS, SHOULDERS, WRISTS, trunk_axes
from gntcn_jax.geometry import FLIP_X
from gntcn_jax.skeleton import JOINTS

ENDS = ("left_ankle", "right_ankle", "left_wrist", "right_wrist", "head")
"""The joints whose `axes` are kept."""
FEET, HANDS, HEAD = slice(0, 2), slice(2, 4), 4
_MIRRORED_ENDS = [ENDS.index(skeleton.other_side(name)) for name in ENDS]


class Capture(NamedTuple):
    """In metres, in a world with z up."""

    joints: Float[np.ndarray, "t 17 3"]
    axes: Float[np.ndarray, "t 5 3 3"]
    """Of `ENDS`: rows that point left, up and forward when someone stands on flat feet, with the thumbs forward."""
    contact: Float[np.ndarray, "t 4"]
    """How surely each of `skeleton.CONTACTS` is planted."""

    def take(self, frames: np.ndarray | slice) -> Self:
        return type(self)(*(field[frames] for field in self))

    def at(self, times: Float[np.ndarray, "m"]) -> Self:
        """Interpolated between frames."""
        before = times.astype(int)
        early, late = self.take(before), self.take(np.minimum(before + 1, len(self.joints) - 1))
        share = (times - before).astype(np.float32)
        return type(self)(
            *(a + share.reshape(-1, *[1] * (a.ndim - 1)) * (b - a) for a, b in zip(early, late, strict=True))
        )

    def mirrored(self) -> Self:
        """Reflected in the plane x = 0, with left and right renamed."""
        axes = self.axes[:, _MIRRORED_ENDS] * np.outer(FLIP_X, FLIP_X)
        return type(self)(self.joints[:, JOINTS.mirrored] * FLIP_X, axes, self.contact[:, skeleton.MIRRORED_CONTACTS])

    def with_arms_of(self, donor: Self) -> Self:
        """Doing with arms and head what `donor` does. Few captures sit or crouch, and those do little else."""
        turn = trunk_axes(donor.joints, SHOULDERS).mT @ trunk_axes(self.joints, SHOULDERS)
        joints, axes = self.joints.copy(), self.axes.copy()
        for part in (ELBOWS, WRISTS):
            joints[:, part] = joints[:, SHOULDERS] + (donor.joints[:, part] - donor.joints[:, SHOULDERS]) @ turn
        axes[:, HANDS] = donor.axes[:, HANDS] @ turn[:, None]
        axes[:, HEAD] = donor.axes[:, HEAD] @ turn
        return self._replace(joints=joints, axes=axes)


def replanted(
    points: Float[np.ndarray, "t points 3"],
    feet: Float[np.ndarray, "t 4 3"],
    captured_feet: Float[np.ndarray, "t 4 3"],
    contact: Float[np.ndarray, "t 4"],
) -> Float[np.ndarray, "t points 3"]:
    """`points`, shifted so that their planted `feet` move as little as the captured ones: other legs, other strides."""
    weights = np.minimum(contact[1:], contact[:-1])[:, None]
    steps = weights @ np.diff(captured_feet - feet, axis=0) / np.maximum(weights.sum(-1, keepdims=True), 0.2)
    return points + np.concatenate([np.zeros((1, 1, 3), np.float32), np.cumsum(steps, 0)])
