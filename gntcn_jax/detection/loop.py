"""The one pass over a video's pixels: boxes on key frames, crops of each person, and the background.

One thread decodes, one follows the background, and the crops of a frame share the cores. The result depends neither on
their number nor on their timing.
"""

import collections
import contextlib
import logging
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from gntcn_jax import progress, threads
from gntcn_jax.camera import Camera, extent
from gntcn_jax.detection import choice, following, key_frames, rotation, shots, strides
from gntcn_jax.detection.detector import Detector
from gntcn_jax.detection.frames import Frame
from gntcn_jax.detection.journal import Journal
from gntcn_jax.detection.rows import Rows
from gntcn_jax.detection.shots import Shot
from gntcn_jax.formats.video import Video
from gntcn_jax.records import Keypoints

_BUFFER_S, _BUFFER_BYTES = key_frames.PATIENCE_S + key_frames.CHECK_EVERY_S, 300 * 2**20
_log = logging.getLogger(__name__)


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
    rows, (size, _) = Rows.joined(), extent(video.image_size, video.picture)
    saved = journal and journal.restore(shots.CLASSES, rows)
    shot, held = saved or (Shot.after(None, camera, size), [])
    if held is not None:
        if seen := rows.frame_count + len(held):
            _log.warning(f"{video.path}: carrying on after frame {seen}")
        with (
            contextlib.closing(strides.of(video, rows.frame_count, len(held))) as coming,
            ThreadPoolExecutor(max(threads.count() // 2, 2)) as pool,
            ThreadPoolExecutor(1) as recorder,
        ):
            loop = _Loop(detector, pool, recorder, shot, rows)
            for people, (_, (frame,)) in zip(held, coming, strict=False):
                frame.people = people
                frame.forget_image()
                loop.recent.append(frame)
            total = video.estimated_frames
            for cut, frames in progress.bar(coming, "detect", total=total, done=seen, size=lambda each: len(each[1])):
                if cut:
                    loop.end_shot()
                    loop.shot = Shot.after(loop.shot, camera, size)
                loop.add(frames)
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


class _Loop:
    """Holds each frame until no newcomer can be followed back into it any more, and then records it."""

    def __init__(self, detector: Detector, pool: Executor, recorder: Executor, shot: Shot, rows: Rows) -> None:
        self._detector, self._pool, self._recorder, self._rows = detector, pool, recorder, rows
        self._recording: Future[None] | None = None
        self.shot = shot
        self.recent: collections.deque[Frame] = collections.deque()

    def add(self, frames: Sequence[Frame]) -> None:
        shot, recent, last = self.shot, self.recent, frames[-1]
        self._follower().advance(frames)
        recent.extend(frames)
        too_many = len(recent) - max(_BUFFER_BYTES // last.nbytes, 1)
        too_old = sum(last.seconds - frame.seconds > _BUFFER_S for frame in recent)
        # When memory is short, the frames since the last key frame must be looked at before they go.
        unseen = too_many > 0 and recent[too_many - 1].seconds > (shot.schedule.key or recent[0]).seconds
        if shot.schedule.is_due(last, unsure=shot.followed.unsure, last_chance=unseen and too_many > too_old):
            self._review()
        for frame in frames:
            frame.forget_image()
        self._record(max(too_many, too_old))

    def end_shot(self) -> None:
        schedule = self.shot.schedule
        unseen = self.recent and schedule.key and self.recent[-1].seconds > schedule.key.seconds
        if unseen and schedule.is_due(self.recent[-1], unsure=self.shot.followed.unsure, last_chance=True):
            self._review()
        self._record(len(self.recent))
        self.wait()

    def wait(self) -> None:
        """Returns once the rows hold every frame that has left `recent`."""
        if self._recording:
            self._recording.result()

    def _follower(self) -> following.Follower:
        return following.Follower(self._detector, self._pool, self.shot.followed)

    def _review(self) -> None:
        frame = self.recent[-1]
        self.shot.schedule.note(frame, news=self._follower().review(self._detector.find(frame.image), self.recent))

    def _record(self, count: int) -> None:
        while count > 0:
            batch = [self.recent.popleft()]
            while len(batch) < count and self.recent[0].seconds - batch[0].seconds < following.STRIDE_S:
                batch.append(self.recent.popleft())
            record, count = self.shot.recording(batch, self._rows), count - len(batch)
            self.wait()
            self._recording = self._recorder.submit(record)
