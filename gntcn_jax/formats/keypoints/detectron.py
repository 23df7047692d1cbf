"""The `.npz` that VideoPose3D's `infer_video.py` and `infer_video_d2.py` save of Detectron's output."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from gntcn_jax.formats.keypoints.detections import Detections, Frame, Person, one_size

_PERSON_CLASS = 1


def parse(arrays: Mapping[str, np.ndarray]) -> Detections:
    frames = {
        Frame(number): [Person(_points(np.array(rows, float))) for rows in classes[_PERSON_CLASS]]
        for number, classes in enumerate(arrays["keypoints"])
    }
    sizes = [(size["w"], size["h"]) for size in arrays.get("metadata", np.empty(0)).flat]
    return Detections(frames, usual_layout="coco17", image_size=one_size(sizes))


def _points(rows: Float[np.ndarray, "4 points"]) -> Float[np.ndarray, "points 3"]:
    """Detectron's scores run low. It draws a joint from a logit of 2, and Detectron2, whose logits are left at 0,
    from a score of 0.05. Those are our 0.5; a high score stays as it is."""
    x, y, logit, score = rows[:4]
    if logit.any():
        return np.c_[x, y, np.interp(logit, [-2, 2, 10], [0, 0.5, 1])]
    return np.c_[x, y, np.interp(score, [0, 0.05, 0.6, 1], [0, 0.5, 0.6, 1])]
