"""The one pass over a video's pixels: boxes on key frames, a crop per person on every frame, and the background.

One thread decodes, one follows the background, and the crops of a frame share the cores. The result depends neither on
their number nor on their timing.
"""

import collections
import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Generator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gntcn_jax import progress, threads
from gntcn_jax.camera import Camera, extent
from gntcn_jax.detection import background, choice, crops, cuts, focal, following, key_frames, rotation
from gntcn_jax.detection.detector import Detector, Sighting
from gntcn_jax.detection.frames import Frame, Person
from gntcn_jax.detection.journal import Journal
from gntcn_jax.detection.key_frames import KeyFrame
from gntcn_jax.detection.rows import Numbering, Rows
from gntcn_jax.formats.video import Video
from gntcn_jax.records import Keypoints

_BUFFER_S, _BUFFER_BYTES = 2.5, 400 * 2**20
_DECODED_AHEAD_BYTES, _DECODED_AHEAD = 100 * 2**20, 16
_log = logging.getLogger(__name__)


@dataclasses.dataclass(eq=False)
class _Shot:
    """All that the loop knows of the shot that it is in, but for the pixels."""

    number: int
    background: background.Background
    numbering: Numbering
    followed: following.Followed = dataclasses.field(default_factory=following.Followed)
    key: KeyFrame | None = None
    checked_s: float = -np.inf


_SAVED_CLASSES = (
    *(_Shot, Numbering, KeyFrame, Camera, background.Background, background.Anchor, following.Followed),
    *(following.Tracklet, Person, Sighting, crops.CroppedSighting, crops.Crop, crops.Silhouette, focal.Evidence),
)


def detect(
    video: Video,
    camera: Camera,
    *,
    detector: str | Detector = "blazepose",
    model_dir: Path | str | None = None,
    journal: Journal | None = None,
) -> Keypoints:
    """Everyone's 2D keypoints as short tracklets, each row with an appearance; the camera's rotation and zoom; cuts.

    An assumed `camera` gives way to an estimated one, if it pans enough. With a `journal`, which serves the
    detectors of `DETECTORS`, it carries on where the last call stopped.
    """
    if isinstance(detector, str):
        detector = choice.build(detector, model_dir)
    left, top, *_ = video.picture or (0, 0)
    inner = _detect(video, camera.moved(-left, -top), detector, journal)
    assert inner.camera is not None
    pixels, camera = inner.keypoints + np.array([left, top], np.float32), inner.camera.moved(left, top)
    return inner.replace(image_size=video.image_size, picture=video.picture, keypoints=pixels, camera=camera)


def _detect(video: Video, camera: Camera, detector: Detector, journal: Journal | None) -> Keypoints:
    """Within the picture, as if there were no bars."""
    rows, (size, _) = Rows(bytearray(), bytearray()), extent(video.image_size, video.picture)
    saved = journal and journal.restore(_SAVED_CLASSES, rows)
    shot, held = saved or (_Shot(0, background.Background(camera, size), Numbering()), [])
    if held is not None:
        if seen := rows.frame_count + len(held):
            _log.warning(f"{video.path}: carrying on after frame {seen}")
        with (
            contextlib.closing(_frames(video, rows.frame_count)) as frames,
            ThreadPoolExecutor(max(threads.count() // 2, 2)) as pool,
            ThreadPoolExecutor(1) as recorder,
        ):
            loop = _Loop(detector, pool, recorder, shot, rows)
            for people, (_, frame) in zip(held, frames, strict=False):
                frame.people = people
                loop.recent.append(frame)
            for cut, frame in progress.bar(frames, "detect", total=video.estimated_frames, done=seen):
                if cut:
                    loop.end_shot()
                    numbering = Numbering(loop.shot.numbering.used)
                    loop.shot = _Shot(loop.shot.number + 1, background.Background(camera, size), numbering)
                loop.add(frame)
                if journal and journal.due:
                    loop.wait()
                    journal.save((loop.shot, [frame.people for frame in loop.recent]), rows)
            loop.end_shot()
        shot = loop.shot
        if journal:
            journal.save((shot, None), rows)
    keypoints = rows.keypoints(detector.skeleton, camera, size)
    if camera.source == "assumed" and shot.number == 0:  # other shots may have other lenses
        return rotation.for_camera(keypoints, shot.background.lens.camera(size) or camera)
    return keypoints


def _frames(video: Video, first: int) -> Generator[tuple[bool, Frame]]:
    """The frames from number `first` on, each with whether a cut comes before it."""
    start, (left, top, right, bottom) = max(first - cuts.CONTEXT_FRAMES, 0), video.picture or (0, 0, *video.image_size)
    flagged = cuts.flagged(Frame(seconds, image[top:bottom, left:right]) for seconds, image in video.frames(skip=start))
    lead = np.clip(_DECODED_AHEAD_BYTES // (3 * np.prod(video.image_size)), 1, _DECODED_AHEAD)
    return threads.ahead(itertools.islice(flagged, first - start, None), int(lead))


class _Loop:
    """Holds each frame until no newcomer can be followed back into it any more, and then records it."""

    def __init__(self, detector: Detector, pool: Executor, recorder: Executor, shot: _Shot, rows: Rows) -> None:
        self._detector, self._pool, self._recorder, self._rows = detector, pool, recorder, rows
        self._recording: Future[None] | None = None
        self.shot = shot
        self.recent: collections.deque[Frame] = collections.deque()

    def add(self, frame: Frame) -> None:
        shot, recent = self.shot, self.recent
        self._follower().advance(frame)
        recent.append(frame)
        full = len(recent) * frame.image.nbytes > _BUFFER_BYTES
        check = frame.seconds - shot.checked_s > key_frames.CHECK_EVERY_S - key_frames.SLACK_S
        # When memory is short, the frames since the last key frame must be looked at before they go.
        if check or (full and recent[0].seconds > shot.checked_s):
            shot.checked_s = frame.seconds
            patient = not full or frame.seconds - recent[0].seconds > key_frames.KEY_EVERY_S
            if shot.key is None or shot.followed.unsure or shot.key.is_stale(frame, patient=patient):
                self._review()
        while len(recent) > 1 and (full or frame.seconds - recent[0].seconds > _BUFFER_S):
            full = False
            self._record(recent.popleft())

    def end_shot(self) -> None:
        if self.recent and (key := self.shot.key):
            age = (last := self.recent[-1]).seconds - key.seconds
            called_for = self.shot.followed.unsure or key.is_stale(last, patient=False)
            if age > key_frames.CHECK_EVERY_S or (age > 0 and called_for):
                self._review()
        while self.recent:
            self._record(self.recent.popleft())
        self.wait()

    def wait(self) -> None:
        """Returns once the rows hold every frame that has left `recent`."""
        if self._recording:
            self._recording.result()

    def _follower(self) -> following.Follower:
        return following.Follower(self._detector, self._pool, self.shot.followed)

    def _review(self) -> None:
        self._follower().review(self.recent)
        self.shot.key = KeyFrame.of(self.recent[-1], self.shot.key)

    def _record(self, frame: Frame) -> None:
        shot, occupied, people = self.shot, frame.occupied(), self.shot.numbering.next_frame(frame.people)

        def record() -> None:
            turned = shot.background.rotation(frame.grey, occupied)
            self._rows.add(frame.seconds, shot.number, turned, shot.background.zoom, people)

        self.wait()
        self._recording = self._recorder.submit(record)
