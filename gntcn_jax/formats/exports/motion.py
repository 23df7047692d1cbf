"""Each person's joints in the level world, at the one constant frame rate that animation and marker files need."""

import dataclasses
from collections.abc import Collection, Iterator

import numpy as np
from jaxtyping import Float
from scipy import interpolate

from gntcn_jax import scene, skeleton
from gntcn_jax.clock import frame_rate
from gntcn_jax.errors import InputError
from gntcn_jax.records import Poses

WORLD_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
"""To the axes of glTF, BVH and OpenSim. Blender's importers undo exactly this."""
MARKER_NAMES = (
    *("Hip", "RHip", "RKnee", "RAnkle", "LHip", "LKnee", "LAnkle", "Spine", "Neck", "Nose", "Head"),
    *("LShoulder", "LElbow", "LWrist", "RShoulder", "RElbow", "RWrist"),
)
"""Our joints as OpenPose and Pose2Sim name them, so that marker sets made for those fit."""
MAX_FRAMES = 2**22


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
                points=_resampled(scene.world_points(poses, rows), given, wanted),
                pose=None if poses.body_pose is None else _resampled(poses.body_pose[rows], given, wanted),
            )


def _resampled(
    values: Float[np.ndarray, "m *rest"], given: Float[np.ndarray, "m"], wanted: Float[np.ndarray, "frames"]
) -> Float[np.ndarray, "frames *rest"]:
    return interpolate.make_interp_spline(given, values, k=min(1, len(given) - 1))(wanted.clip(given[0], given[-1]))
