"""Videos of coloured rectangles, and a detector that takes them for people."""

import numpy as np

from gntcn_jax import detection
from gntcn_jax.camera import Camera
from tests import clips, synthetic

SIZE, BODY = (200, 120), np.array([24, 60])
CAMERA = Camera.from_fov(SIZE)
RED, BLUE = (255, 0, 0), (0, 0, 255)
_FRONT = synthetic.walk(1, velocity=(0, 0))[0, :, :2]
SHAPE = 0.05 + 0.9 * (_FRONT - _FRONT.min(0)) / np.ptp(_FRONT, axis=0)


class Rectangles:
    skeleton = "h36m17"

    def __init__(self):
        self.key_frames = 0

    def boxes(self, image):
        masks = [np.argwhere((np.abs(image.astype(int) - colour) < 8).all(-1))[:, ::-1] for colour in (RED, BLUE)]
        return [np.r_[mask.min(0), mask.max(0) + 1] for mask in masks if len(mask) > BODY.prod() / 2]

    def find(self, image):
        self.key_frames += 1
        return self.boxes(image)

    def estimate(self, image, box, previous, others):
        """Like a real detector, it locks onto whoever is nearest."""
        near = min(self.boxes(image), key=lambda each: np.abs(each - box).sum(), default=None)
        if near is None or np.abs(near - box).max() > BODY[0]:
            return None
        return detection.Sighting(near[:2] + SHAPE * (near[2:] - near[:2]), np.ones(17))


def picture(*people, seed=0):
    image = clips.texture(SIZE, seed) // 2 + 64
    for left, colour in people:
        image[30 : 30 + BODY[1], left : left + BODY[0]] = colour
    return image
