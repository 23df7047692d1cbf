"""The one pass over a video's pixels: boxes on key frames, a crop per person on every frame, and the background."""

import collections
import itertools
import operator
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from gntcn_jax import progress, skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.detection import appearance, boxes, cuts
from gntcn_jax.detection.background import Background
from gntcn_jax.detection.detector import Detector, build
from gntcn_jax.detection.following import Follower
from gntcn_jax.detection.frames import Frame, Person
from gntcn_jax.formats.video import Video
from gntcn_jax.records import Keypoints

_CHECK_EVERY_S, _KEY_EVERY_S = 0.5, 2.0
"""A key frame comes after the first if anything calls for one, and after the second in any case."""
_BUFFER_S, _BUFFER_BYTES = 2.5, 400 * 2**20
_CHANGED_LEVELS, _CHANGED_PIXELS = 25, 20
_MERGE_IOU = 0.15
_SLACK_S = 1e-3


def detect(
    video: Video, camera: Camera, *, detector: str | Detector = "blazepose", model_dir: Path | str | None = None
) -> Keypoints:
    """Everyone's 2D keypoints as short tracklets, each row with an appearance; the camera's rotation; the cuts."""
    if isinstance(detector, str):
        detector = build(detector, model_dir)
    row = _row_type(len(skeleton.layout_points(detector.skeleton)))
    frames = (Frame(*timed) for timed in progress.bar(video.frames(), "detect", total=video.estimated_frames))
    numbers = itertools.count()
    timestamps: list[float] = []
    rotations, shots, packed = [], [], bytearray()  # packed rows take a third of the memory of a list of arrays
    for shot, shot_frames in _shots(frames):
        background = Background(camera, video.image_size)
        for frame, people in _tracklets(_with_people(shot_frames, Follower(detector)), numbers):
            for number, person in sorted(people.items()):
                packed += np.array((len(timestamps), number, *_columns(person)), row).tobytes()
            rotations.append(background.rotation(frame.grey, frame.occupied()))
            timestamps.append(frame.seconds)
            shots.append(shot)
    rows = np.frombuffer(packed, row)
    return Keypoints(
        image_size=video.image_size,
        timestamps=np.array(timestamps),
        skeleton=detector.skeleton,
        camera=camera,
        camera_rotation=None if (np.array(rotations) == np.eye(3)).all() else np.array(rotations),
        shot=np.array(shots) if any(shots) else None,
        **{name: rows[name].copy() for name in row.names or ()},
    )


def _row_type(points: int) -> np.dtype:
    indices = [("frame", "i8"), ("track_id", "i8")]
    scores = [("confidence", "f4", points), ("bone_confidence", "f4", skeleton.NUM_BONES)]
    return np.dtype([*indices, ("keypoints", "f4", (points, 2)), *scores, ("appearance", "f2", appearance.FEATURES)])


def _columns(person: Person) -> tuple[np.ndarray, ...]:
    ends = np.sqrt(person.joint_confidence[skeleton.BONES].prod(-1))
    bones = ends if person.sighting.bone_confidence is None else np.where(ends > 0, person.sighting.bone_confidence, 0)
    return person.sighting.keypoints, person.confidence, bones, person.appearance


def _shots(frames: Iterable[Frame]) -> Iterator[tuple[int, Iterator[Frame]]]:
    for shot, group in itertools.groupby(cuts.numbered(frames), key=operator.itemgetter(0)):
        yield shot, (frame for _, frame in group)


def _with_people(frames: Iterable[Frame], follower: Follower) -> Iterator[Frame]:
    """Yields one shot's frames, each once no newcomer can be followed back into it any more."""
    recent: collections.deque[Frame] = collections.deque()
    key, checked = None, -np.inf
    for frame in frames:
        follower.advance(frame)
        recent.append(frame)
        full = len(recent) * frame.image.nbytes > _BUFFER_BYTES
        # When memory is short, the frames since the last key frame must be looked at before they go.
        if frame.seconds - checked > _CHECK_EVERY_S - _SLACK_S or (full and recent[0].seconds > checked):
            checked = frame.seconds
            if key is None or follower.unsure or _is_stale(key, frame):
                follower.review(recent)
                key = frame
        while len(recent) > 1 and (full or frame.seconds - recent[0].seconds > _BUFFER_S):
            full = False
            yield recent.popleft()
    if key is not recent[-1]:
        follower.review(recent)
    yield from recent


def _tracklets(frames: Iterable[Frame], numbers: Iterator[int]) -> Iterator[tuple[Frame, dict[int, Person]]]:
    """Each frame's people under their final numbers.

    Where two skeletons merge into one, or one parts into two, the one that carries on may be either person's. So a
    tracklet also ends where an overlapping one begins or ends.
    """
    before: dict[int, Person] = {}
    final: dict[int, int] = {}
    for frame in frames:
        now = frame.people
        changed = np.reshape([(before | now)[number].box for number in before.keys() ^ now.keys()], (-1, 4))
        kept = {n for n in now.keys() & before.keys() if (boxes.iou(now[n].box, changed) < _MERGE_IOU).all()}
        before, final = now, {number: final[number] if number in kept else next(numbers) for number in sorted(now)}
        yield frame, {final[number]: person for number, person in now.items()}


def _is_stale(key: Frame, frame: Frame) -> bool:
    """Whether the key frame is old, or the picture has changed since in a place where nobody known is or was."""
    if frame.seconds - key.seconds > _KEY_EVERY_S - _SLACK_S:
        return True
    occupied = np.concatenate([key.occupied(), frame.occupied()]) * frame.grey.shape[0] / frame.image.shape[0]
    changed = cv2.blur(cv2.absdiff(key.grey, frame.grey), (3, 3)) > _CHANGED_LEVELS
    return bool((changed & boxes.outside(occupied, changed.shape)).sum() > _CHANGED_PIXELS)
