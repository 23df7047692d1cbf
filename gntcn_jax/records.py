"""What the stages hand to each other: one row per person per frame, validated when the record is made."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import checks, skeleton
from gntcn_jax.body import HUMAN, anatomy, opensim
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.camera import Camera, Picture
from gntcn_jax.errors import InputError
from gntcn_jax.skeleton import Skeleton

BLOCK_ROWS = 48_000  # a multiple of 3, so that blocks in base64 can be joined
Rows = Int[np.ndarray, "m"] | slice


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class _Rows:
    """The frames of a video, and the frame of each row."""

    image_size: tuple[int, int]
    """Width and height in pixels, as displayed."""
    picture: Picture | None = None
    timestamps: Float[np.ndarray, "t"]
    """Seconds, one per frame of the video, also for frames with nobody."""
    frame: Int[np.ndarray, "n"]
    """Each row's index into `timestamps`."""
    camera_rotation: Float[np.ndarray, "t 3 3"] | None = None
    """Takes vectors from each frame's camera to the camera of the first frame of its shot. None: a still camera."""
    camera_zoom: Float[np.ndarray, "t"] | None = None
    """Each frame's focal length over the camera's, which is that of each shot's first frame. None: it never zooms."""
    shot: Int[np.ndarray, "t"] | None = None
    """The number of scene cuts before each frame. None: there is no cut."""

    def __post_init__(self) -> None:
        self._set(image_size=checks.image_size(self.image_size), timestamps=checks.timestamps(self.timestamps))
        if self.picture is not None:
            self._set(picture=checks.picture(self.picture, self.image_size))
        self._set(frame=checks.frame(self.frame, len(self.timestamps)))
        self._check_optional("camera_rotation", (len(self.timestamps), 3, 3), np.float64)
        self._check_optional("camera_zoom", (len(self.timestamps),), np.float64)
        if self.camera_zoom is not None and not ((self.camera_zoom > 1e-3) & (self.camera_zoom < 1e3)).all():
            raise InputError("camera_zoom must lie between 0.001 and 1000")
        self._check_optional("shot", (len(self.timestamps),), np.int64)
        if (R := self.camera_rotation) is not None and not np.allclose(R @ R.mT, np.eye(3), atol=1e-2):
            raise InputError("camera_rotation must hold rotation matrices")

    def camera_moves(self, frames: slice) -> bool:
        """A camera that turns may also travel; one that does not stands still."""
        return self.camera_rotation is not None and bool(np.ptp(self.camera_rotation[frames], axis=0).any())

    def zoom(self, rows: Rows = slice(None)) -> Float[np.ndarray, "m 1 1"] | float:
        """For `Camera.rays` and `Camera.project` of the points of `rows`."""
        return 1.0 if self.camera_zoom is None else self.camera_zoom[self.frame[rows], None, None]

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def _check_optional(self, name: str, shape: tuple[int | None, ...], dtype: Any) -> None:
        if (value := getattr(self, name)) is not None:
            self._set(**{name: checks.array(name, value, shape, dtype)})

    def replace(self, **fields: Any) -> Self:
        """A validated copy with other values in `fields`."""
        return dataclasses.replace(self, **fields)

    def _take(self, rows: Int[np.ndarray, "m"] | Bool[np.ndarray, "n"], *names: str) -> Self:
        columns = {name: getattr(self, name) for name in ("frame", "track_id", "confidence", *names)}
        return self.replace(**{name: column[rows] for name, column in columns.items() if column is not None})


def blocks(count: int) -> list[slice]:
    """Rows to work on together. Temporary arrays over all the rows of a long video would take gigabytes."""
    return [slice(start, start + BLOCK_ROWS) for start in range(0, max(count, 1), BLOCK_ROWS)]


def _is_tidy(pixels: Float[np.ndarray, "n points 2"], confidence: Float[np.ndarray, "n points"]) -> bool:
    return bool(np.isfinite(pixels).all() and not pixels[confidence == 0].any())


def _tracks(track_id: Int[np.ndarray, "n"], frame: Int[np.ndarray, "n"]) -> Iterator[tuple[int, Int[np.ndarray, "m"]]]:
    order = np.lexsort((frame, track_id))
    ids, starts = np.unique(track_id[order], return_index=True)
    return zip(ids.tolist(), np.split(order, starts)[1:], strict=True)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Keypoints(_Rows):
    """2D detections. A joint with NaN in it becomes a missing joint, and missing joints' coordinates become 0."""

    skeleton: str
    """A key of `skeleton.LAYOUTS`."""
    keypoints: Float[np.ndarray, "n points 2"]
    """Pixels."""
    confidence: Float[np.ndarray, "n points"]
    """0 to 1. At 0 the joint is missing; under 0.5 it counts as occluded."""
    track_id: Int[np.ndarray, "n"] | None = None
    bone_confidence: Float[np.ndarray, "n 16"] | None = None
    """Part-affinity scores of `skeleton.JOINTS.bones`, 0 to 1."""
    appearance: Float[np.ndarray, "n features"] | None = None
    """Unit vectors whose dot product says how alike two people look: half trunk, half legs; zeros if unknown."""
    camera: Camera | None = None
    """The camera that the detector worked with; `camera_rotation` holds for this one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        rows, points = len(self.frame), len(skeleton.layout_points(self.skeleton))
        name = f"keypoints (skeleton {self.skeleton})"
        pixels = checks.array(name, self.keypoints, (rows, points, 2), np.float32, finite=False)
        confidence = checks.confidence("confidence", self.confidence, (rows, points))
        if any(not _is_tidy(pixels[block], confidence[block]) for block in blocks(rows)):
            confidence = confidence * np.isfinite(pixels).all(-1)
            pixels = np.where(confidence[..., None] > 0, pixels, 0)
        self._set(keypoints=pixels, confidence=confidence)
        self._check_optional("track_id", (rows,), np.int64)
        self._check_optional("appearance", (rows, None), np.float16)
        if self.bone_confidence is not None:
            shape = (rows, len(skeleton.JOINTS.bones))
            self._set(bone_confidence=checks.confidence("bone_confidence", self.bone_confidence, shape))
        for track, indices in self.tracks() if self.track_id is not None else ():
            if (twice := np.diff(self.frame[indices]) == 0).any():
                raise InputError(f"track {track} appears twice in frame {self.frame[indices[twice.argmax()]]}")

    def tracks(self) -> Iterator[tuple[int, Int[np.ndarray, "m"]]]:
        """Each track's id, in rising order, and its rows, by frame."""
        if self.track_id is None:
            raise ValueError("these keypoints have no identities yet")
        return _tracks(self.track_id, self.frame)

    def take(self, rows: Int[np.ndarray, "m"] | Bool[np.ndarray, "n"]) -> Self:
        """The same video with only `rows`."""
        return self._take(rows, "keypoints", "bone_confidence", "appearance")

    def points(
        self, body: Skeleton, rows: Rows = slice(None)
    ) -> tuple[Float[np.ndarray, "m points 2"], Float[np.ndarray, "m points"]]:
        """The pixels and confidences of the points of `body`. Those that the layout lacks are missing."""
        pixels, confidence = (body.from_layout(each[rows], self.skeleton) for each in (self.keypoints, self.confidence))
        return pixels, confidence

    def joints(self, rows: Rows = slice(None)) -> tuple[Float[np.ndarray, "m 17 2"], Float[np.ndarray, "m 17"]]:
        return self.points(skeleton.JOINTS, rows)

    def sighted(self) -> Bool[np.ndarray, "n"]:
        """Whether each row has any of our joints."""
        return (self.confidence > 0) @ np.isin(skeleton.layout_points(self.skeleton), skeleton.JOINT_NAMES)


OF_PELVIS, OF_CENTRE, OF_FEET = 0, 1, slice(2, None)


def followed(points: Float[np.ndarray, "n points 3"]) -> Float[np.ndarray, "n 6 3"]:
    """Those that the solve needs velocities of: the pelvis, the centre of mass, and `skeleton.CONTACTS`."""
    feet = points[:, skeleton.CONTACTS] if points.shape[1] > len(skeleton.JOINTS) else np.zeros_like(points[:, :4])
    return np.concatenate([points[:, [PELVIS]], anatomy.centre_of_mass(points)[:, None], feet], 1)


class Hints(NamedTuple):
    """What the networks tell the solve beside the poses, as float16. It is not stored."""

    errors: Float[np.ndarray, "n points 3"]
    """Expected, in metres: of each point against the pelvis, of the point across its ray, and of its keypoint."""
    scale_m: Float[np.ndarray, "n"]
    """The height that the lengths are at."""
    velocity: Float[np.ndarray, "n 6 3"] | None = None
    """Of `followed`, in the world, in metres per second, along the axes of that moment's camera."""
    velocity_error: Float[np.ndarray, "n"] | None = None
    """Expected, of the pelvis's."""


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Poses(_Rows):
    """3D skeletons. A track has a row for every frame from its first to its last."""

    track_id: Int[np.ndarray, "n"]
    joints: Float[np.ndarray, "n 17 3"]
    """Metres, in the frame of that moment's camera: x right, y down, z forward."""
    confidence: Float[np.ndarray, "n 17"]
    """The detector's confidence; 0 where the joint was inferred rather than seen."""
    camera: Camera
    """Projects `joints` onto the image."""
    landmarks: Float[np.ndarray, "n landmarks 3"] | None = None
    """Heels, toes, ears and knuckles, in the order of `landmark_names` and in the frame of `joints`."""
    uncertainty: Float[np.ndarray, "n 17"] | None = None
    """Each joint's expected error against the pelvis, in metres."""
    contact: Float[np.ndarray, "n 4"] | None = None
    """From 0 to 1, how surely the right heel, right toe, left heel and left toe are planted."""
    up: Float[np.ndarray, "n 3"] | None = None
    """The networks' estimate, from this person alone, of the direction against gravity. Shorter when less sure."""
    camera_to_world: Float[np.ndarray, "t 4 4"] | None = None
    """The rigid transform from each frame's camera to a level world: z up, the floor at 0."""
    body_pose: Float[np.ndarray, "n coordinates"] | None = None
    """The coordinates of `body.HUMAN` that gave the points, in radians."""
    angles: Float[np.ndarray, "n angles"] | None = None
    """Degrees, in the order of `angle_names`, with OpenSim's names and signs."""
    assumed: tuple[str, ...] = ()
    """What the input did not tell: keys of `assumptions.SENTENCES`."""
    body: Mapping[str, Float[np.ndarray, "n parameters"]] = dataclasses.field(default_factory=dict)
    """A fitted body model's parameters per row, under names that start with `smpl_`."""
    hints: Hints | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        rows = len(self.frame)
        self._set(
            track_id=checks.array("track_id", self.track_id, (rows,), np.int64),
            joints=checks.array("joints", self.joints, (rows, len(skeleton.JOINTS), 3), np.float32),
            confidence=checks.confidence("confidence", self.confidence, (rows, len(skeleton.JOINTS))),
            body={name: checks.array(name, values, (rows, None), np.float32) for name, values in self.body.items()},
        )
        self._check_optional("landmarks", (rows, len(skeleton.LANDMARK_NAMES), 3), np.float32)
        self._check_optional("uncertainty", (rows, len(skeleton.JOINTS)), np.float32)
        self._check_optional("contact", (rows, len(skeleton.CONTACTS)), np.float32)
        self._check_optional("body_pose", (rows, len(HUMAN.coordinates)), np.float32)
        self._check_optional("angles", (rows, len(opensim.ANGLE_NAMES)), np.float32)
        self._check_optional("up", (rows, 3), np.float32)
        self._check_optional("camera_to_world", (len(self.timestamps), 4, 4), np.float64)
        for track, indices in self.tracks():
            if (np.diff(self.frame[indices]) != 1).any():
                raise InputError(f"track {track} must have exactly one row for each frame from its first to its last")

    def tracks(self) -> Iterator[tuple[int, Int[np.ndarray, "m"]]]:
        """Each track's id, in rising order, and its rows, by frame."""
        return _tracks(self.track_id, self.frame)

    def take(self, rows: Int[np.ndarray, "m"] | Bool[np.ndarray, "n"]) -> Self:
        """The same video with only `rows`."""
        body = {name: values[rows] for name, values in self.body.items()}
        hints = self.hints and Hints._make(None if column is None else column[rows] for column in self.hints)
        taken = self.replace(body={})._take(
            rows, "joints", "landmarks", "uncertainty", "contact", "up", "body_pose", "angles"
        )
        return taken.replace(body=body, hints=hints)

    @property
    def landmark_names(self) -> tuple[str, ...]:
        return () if self.landmarks is None else skeleton.LANDMARK_NAMES

    @property
    def angle_names(self) -> tuple[str, ...]:
        return () if self.angles is None else opensim.ANGLE_NAMES

    @property
    def skeleton(self) -> Skeleton:
        """That of `points`."""
        return skeleton.JOINTS if self.landmarks is None else skeleton.WHOLE_BODY

    def points(self, rows: Rows = slice(None)) -> Float[np.ndarray, "m points 3"]:
        """The joints, and then any landmarks."""
        if self.landmarks is None:
            return self.joints[rows]
        return np.concatenate([self.joints[rows], self.landmarks[rows]], 1)
