"""Tiny videos whose brightness tells the time, and a detector that sees the walker of that moment in them."""

import dataclasses

import av
import numpy as np

from gntcn_jax.camera import Camera
from gntcn_jax.detection import Sighting
from tests import synthetic

SIZE = (160, 96)
_DARKEST, _LEVELS_PER_FRAME = 40, 3
_PIXELS = Camera.from_fov(SIZE).project(synthetic.walk(60, start=(-0.8, 4)))


def write_video(path, *, first, frames=24):
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=30, width=SIZE[0], height=SIZE[1], pix_fmt="bgr0")
        for frame in range(first, first + frames):
            image = np.full((SIZE[1], SIZE[0], 3), _DARKEST + _LEVELS_PER_FRAME * frame, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())


@dataclasses.dataclass(frozen=True)
class Detector:
    skeleton: str = "h36m17"

    def find(self, image):
        pixels = self.estimate(image).keypoints
        return np.array([[*pixels.min(0), *pixels.max(0)]])

    def estimate(self, image, *_):
        return Sighting(_PIXELS[(image[0, 0, 0] - _DARKEST) // _LEVELS_PER_FRAME], np.ones(17))
