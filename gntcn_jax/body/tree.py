"""A body model as data: a tree of nodes, the axes that each turns about, and how a shape moves them.

Axes are (left, up, forward). Whatever poses a body takes NumPy and JAX arrays, with any leading axes.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax import fingerprints, geometry, skeleton


class Coordinate(NamedTuple):
    """One component of a node's rotation vector, in radians."""

    node: str
    axis: int
    low: float
    high: float
    usual: float
    spread: float
    """How far it strays from `usual`. That settles what the points leave open, such as a straight limb's twist."""


class Frames(NamedTuple):
    """Where each node is and how it is turned, in the frame of the root."""

    position: Float[Any, "*batch nodes 3"]
    rotation: Float[Any, "*batch nodes 3 3"]


@dataclasses.dataclass(frozen=True, eq=False)
class Body:
    nodes: tuple[str, ...]
    parents: Int[np.ndarray, "nodes"]
    """Each comes before its children; -1 for the root."""
    offsets: Float[np.ndarray, "nodes 3"]
    """From the parent, in its frame, for the mean shape."""
    shapes: Float[np.ndarray, "shape nodes 3"]
    """What one standard deviation of each component of a shape adds to `offsets`."""
    middles: Float[np.ndarray, "nodes 3 3"]
    """Each node's rotation where its coordinates are 0. A ball joint's lies mid-range, far from any singularity."""
    coordinates: Sequence[Coordinate]
    to_points: Float[np.ndarray, "points nodes"]
    """The points of `skeleton.WHOLE_BODY` as means of nodes."""
    segments: tuple[str, ...]
    """For each node, the part of `body.fitting.segment_axes` that it turns with; empty for its parent's."""

    sized: bool = False
    """Whether a shape also tells how tall the person is, rather than only their proportions."""

    def __repr__(self) -> str:
        """Names the compiled code that holds these numbers."""
        return f"Body({fingerprints.of(self.coordinates, self.offsets.tolist(), self.shapes.tolist())})"

    @functools.cached_property
    def _carriers(self) -> Int[np.ndarray, "coordinates"]:
        return np.array([self.nodes.index(each.node) for each in self.coordinates])

    @functools.cached_property
    def _to_rotation_vectors(self) -> Float[np.ndarray, "coordinates nodes*3"]:
        return np.eye(3 * len(self.nodes), dtype=np.float32)[
            3 * self._carriers + [each.axis for each in self.coordinates]
        ]

    @functools.cached_property
    def _ancestry(self) -> Float[np.ndarray, "nodes nodes"]:
        """1 where the column is the row's node or lies on its way to the root."""
        eye = np.eye(len(self.nodes) + 1, dtype=np.float32)
        return np.linalg.inv(eye[:-1, :-1] - eye[self.parents, :-1]).round()

    @functools.cached_property
    def limits(self) -> Float[np.ndarray, "4 coordinates"]:
        """The coordinates' low, high, usual and spread."""
        return np.array([each[2:] for each in self.coordinates], np.float32).T

    @functools.cached_property
    def rest(self) -> Float[np.ndarray, "points 3"]:
        """The points of the mean shape where no node is turned."""
        return self.to_points @ self._ancestry @ self.offsets

    def rotation_vectors(self, pose: Float[Any, "*batch coordinates"]) -> Float[Any, "*batch nodes 3"]:
        return (pose @ self._to_rotation_vectors).reshape(*pose.shape[:-1], -1, 3)

    def pose_of(self, rotation_vectors: Float[np.ndarray, "*batch nodes 3"]) -> Float[np.ndarray, "*batch coordinates"]:
        """Leaves out what the joints cannot do."""
        pose = rotation_vectors.reshape(*rotation_vectors.shape[:-2], -1) @ self._to_rotation_vectors.T
        return np.clip(pose, *self.limits[:2])

    def steps(self, shape: Float[Any, "*batch shape"]) -> Float[Any, "*batch nodes 3"]:
        """The `offsets` of a shape."""
        return self.offsets + (shape @ self.shapes.reshape(len(self.shapes), -1)).reshape(*shape.shape[:-1], -1, 3)

    def frames(self, shape: Float[Any, "*batch shape"], pose: Float[Any, "*batch coordinates"]) -> Frames:
        rotation = geometry.product(self.middles, geometry.rotation(self.rotation_vectors(pose)))
        above = np.maximum(self.parents, 0)  # the root has no coordinates, so its rotation changes nothing
        while above.any():  # each round doubles the length of the chains that are multiplied out
            rotation, above = geometry.product(rotation[..., above, :, :], rotation), above[above]
        steps = geometry.dot(rotation[..., np.maximum(self.parents, 0), :, :], self.steps(shape)[..., None, :])
        return Frames(self._ancestry @ steps, rotation)

    def stature(self, shape: Float[Any, "*batch shape"]) -> Float[Any, "*batch"]:
        """`skeleton.stature` at rest."""
        return skeleton.stature(self.to_points @ self._ancestry @ self.steps(shape))

    def points(
        self, shape: Float[Any, "*batch shape"], pose: Float[Any, "*batch coordinates"]
    ) -> Float[Any, "*batch points 3"]:
        """About the pelvis, in statures."""
        return self._about_pelvis @ self.frames(shape, pose).position / self.stature(shape)[..., None, None]

    @functools.cached_property
    def _about_pelvis(self) -> Float[np.ndarray, "points nodes"]:
        return self.to_points - self.to_points[:1]

    def slopes(
        self, shape: Float[Any, "t shape"], pose: Float[Any, "t coordinates"]
    ) -> tuple[Float[Any, "t points 3 shape"], Float[Any, "t points 3 coordinates"]]:
        """The derivatives of `points`, in closed form: a coordinate swings all that hangs on its node about an axis."""
        xp, (position, rotation) = pose.__array_namespace__(), self.frames(shape, pose)
        stature, carriers = self.stature(shape)[:, None, None, None], self._carriers

        vector = self.rotation_vectors(pose)[:, carriers]
        unit = np.eye(3, dtype=np.float32)[[each.axis for each in self.coordinates]]
        angle = xp.maximum(geometry.length(vector), 0.02)[..., None]
        once = geometry.cross(vector, unit)  # the right Jacobian of the exponential map
        own = (
            unit
            - (1 - xp.cos(angle)) / angle**2 * once
            + (angle - xp.sin(angle)) / angle**3 * geometry.cross(vector, once)
        )
        axis = geometry.dot(rotation[:, carriers], own[:, :, None]).mT[:, None]
        moved = (self._about_pelvis @ self._ancestry[:, carriers])[:, None]
        points = self._about_pelvis @ position
        lever = (self.to_points @ position)[..., None] - position[:, carriers].mT[:, None]
        by_pose = moved * (
            axis[:, :, [1, 2, 0]] * lever[:, :, [2, 0, 1]] - axis[:, :, [2, 0, 1]] * lever[:, :, [1, 2, 0]]
        )

        steps = sum(
            rotation[:, np.maximum(self.parents, 0)][..., k, None] * self.shapes.T[k][:, None] for k in range(3)
        )
        by_shape = xp.einsum("pn,tnds->tpds", self._about_pelvis @ self._ancestry, steps)
        segments = np.diff((self.to_points @ self._ancestry)[skeleton.SIZE_SEGMENTS], axis=1)[:, 0]
        along = geometry.unit(segments @ self.steps(shape)) / float(skeleton.SIZE_FRACTIONS.sum())
        growth = xp.einsum("tkd,skd->ts", along, segments @ self.shapes)[:, None, None]
        return (by_shape - points[..., None] * growth / stature) / stature, by_pose / stature
