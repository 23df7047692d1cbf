"""Detection that cannot look back: each frame is settled at once, and key frames are searched on the side."""

import dataclasses
from concurrent.futures import Executor, Future

import cv2
import numpy as np

from gntcn_jax.camera import Camera
from gntcn_jax.detection.detector import Detector, Image
from gntcn_jax.detection.following import Follower
from gntcn_jax.detection.frames import Frame
from gntcn_jax.detection.rows import Rows
from gntcn_jax.detection.shots import Shot
from gntcn_jax.errors import InputError
from gntcn_jax.records import Keypoints

MEMORY_S = 8.0
"""Someone who stays away for longer comes back with a new id."""


@dataclasses.dataclass(frozen=True)
class Past:
    """The detections of the last seconds, frame by frame."""

    layout: str
    camera: Camera
    image_size: tuple[int, int]
    frames: tuple[tuple[float, Rows], ...] = ()

    def keypoints(self, last_s: float = np.inf) -> Keypoints:
        start = self.frames[-1][0] - last_s
        return self.read(Rows.joined([rows for seconds, rows in self.frames if seconds >= start]))

    def read(self, rows: Rows) -> Keypoints:
        return rows.keypoints(self.layout, self.camera, self.image_size)

    def with_frame(self, seconds: float, rows: Rows) -> "Past":
        kept = (each for each in self.frames if seconds - each[0] < MEMORY_S)
        return dataclasses.replace(self, frames=(*kept, (seconds, rows)))


class Watcher:
    def __init__(self, detector: Detector, pool: Executor, camera: Camera, image_size: tuple[int, int]) -> None:
        self._detector, self._pool, self._shot = detector, pool, Shot.after(None, camera, image_size)
        self._follower = Follower(detector, pool, self._shot.followed)
        self._past = Past(detector.skeleton, camera, image_size)
        self._search: Future[np.ndarray] | None = None
        self._searched: list[Frame] = []
        """The key frame that is being searched, and the frames since."""

    def see(self, seconds: float, image: Image) -> Past:
        """Only the first frame waits for its search."""
        if image.shape[1::-1] != self._past.image_size:
            raise InputError("the pictures have changed their size")
        frame = Frame(seconds, np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8), lambda: image)
        schedule = self._shot.schedule
        self._follower.advance([frame])
        if self._search is None and schedule.is_due(frame, unsure=self._shot.followed.unsure):
            self._search = self._pool.submit(self._detector.find, image)
        if self._search:
            self._searched.append(frame)
            if self._search.done() or schedule.key is None:
                key, *since = self._searched
                schedule.note(key, news=self._follower.review(self._search.result(), [key], since))
                self._search, self._searched = None, []
        self._shot.recording([frame], rows := Rows.joined())()
        self._past = self._past.with_frame(seconds, rows)
        return self._past
