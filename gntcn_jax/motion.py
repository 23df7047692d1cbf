"""One person in the level world, at the constant frame rate that animation, marker files and analysis need."""

import dataclasses
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.ndimage
from jaxtyping import Float

from gntcn_jax import geometry, scene, skeleton
from gntcn_jax.body import opensim
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.clock import frame_rate
from gntcn_jax.errors import InputError
from gntcn_jax.records import Poses, Rows

MAX_FRAMES = 2**22
_SWAY_S = 0.4


@dataclasses.dataclass(frozen=True, kw_only=True)
class Motion:
    track: int
    fps: float
    clip_start_s: float
    """The timestamp of the clip's frame 0."""
    first_frame: int
    """The frames of the clip that pass before this person appears."""
    points: Float[np.ndarray, "frames points 3"]
    """The joints and any landmarks, in metres, in the world frame: z up."""
    pose: Float[np.ndarray, "frames coordinates"] | None = None
    """As `Poses.body_pose`."""
    confidence: Float[np.ndarray, "frames 17"] | None = None
    contact: Float[np.ndarray, "frames 4"] | None = None
    travel: Float[np.ndarray, "#frames 3"] = dataclasses.field(default_factory=lambda: np.zeros((1, 3)))
    """What `in_place` has taken out of the points."""

    @functools.cached_property
    def height_m(self) -> float:
        return float(np.median(skeleton.stature(self.points)))

    def at_origin(self, forward: Sequence[float] = (1, 0, 0)) -> "Motion":
        """Starting above the origin, and going along `forward`, or facing it."""
        turn = geometry.rotation(np.array([0, 0, np.arctan2(forward[1], forward[0])])) @ opensim.heading(
            self.with_travel().points
        )
        points = (self.points - self.points[0, PELVIS] * (1, 1, 0)) @ turn.T
        return dataclasses.replace(self, points=points, travel=self.travel @ turn.T)

    def in_place(self) -> "Motion":
        """As on a treadmill: the pelvis still sways and rises, about where it started."""
        path, reach = self.points[:, PELVIS] * (1, 1, 0), round(4 * _SWAY_S * self.fps) + 1
        path = np.pad(path, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
        path = scipy.ndimage.gaussian_filter1d(path, _SWAY_S * self.fps, axis=0)[reach:-reach]
        return dataclasses.replace(self, points=self.points - (path - path[0])[:, None], travel=path - path[0])

    def with_travel(self) -> "Motion":
        return dataclasses.replace(self, points=self.points + self.travel[:, None], travel=np.zeros((1, 3)))

    @property
    def joints(self) -> Float[np.ndarray, "frames 17 3"]:
        return self.points[:, : len(skeleton.JOINTS)]

    @property
    def seconds(self) -> Float[np.ndarray, "frames"]:
        """Since the clip's frame 0."""
        return (self.first_frame + np.arange(len(self.joints))) / self.fps


def motions(poses: Poses, tracks: Collection[int]) -> Iterator[Motion]:
    """The people in `tracks`, by rising id. Frames off the constant rate are interpolated linearly."""
    fps = frame_rate(poses.timestamps)
    position = (poses.timestamps - poses.timestamps[0]) * fps
    if position[-1] >= MAX_FRAMES:
        raise InputError(f"at {fps:g} fps the clip has {position[-1] + 1:.0f} frames; the limit is {MAX_FRAMES}")
    for track, rows in poses.tracks():
        if track in tracks:
            given = position[poses.frame[rows]]
            wanted = np.arange(round(given[0]), round(given[-1]) + 1)
            yield Motion(
                track=track,
                fps=fps,
                clip_start_s=float(poses.timestamps[0]),
                first_frame=int(wanted[0]),
                points=_resampled(scene.world_points(poses, rows), slice(None), given, wanted),
                pose=_resampled(poses.body_pose, rows, given, wanted),
                confidence=_resampled(poses.confidence, rows, given, wanted),
                contact=_resampled(poses.contact, rows, given, wanted),
            )


def _resampled(
    values: Float[np.ndarray, "n *rest"] | None,
    rows: Rows,
    given: Float[np.ndarray, "m"],
    wanted: Float[np.ndarray, "frames"],
) -> Any:
    if values is None:
        return None
    values = values[rows]
    place = np.interp(wanted, given, np.arange(len(given)))
    before = place.astype(int)
    return values[before] + ((place - before) * (values[np.minimum(before + 1, len(given) - 1)] - values[before]).T).T
