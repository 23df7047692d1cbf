"""VideoPose3D's `data_2d_*.npz`: subjects, their actions, and one person's pixels per camera."""

from collections.abc import Mapping

import numpy as np

from gntcn_jax import skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.detections import Detections, Frame, Person, one_size

_LAYOUTS = {"coco": "coco17", "h36m": "h36m17", "mpii": "mpii16"}


def parse(arrays: Mapping[str, np.ndarray]) -> Detections:
    """No ids come out: the tool keeps each frame's best box, whoever is in it."""
    frames: dict[Frame, list[Person]] = {}
    for subject, actions in arrays["positions_2d"].item().items():
        for action, cameras in actions.items():
            for camera, values in enumerate(cameras):
                points = np.array(values, float)
                if points.ndim != 3 or points.shape[2] not in (2, 3):
                    raise InputError(f"positions_2d of {subject} has shape {points.shape}, not (frames, points, 2)")
                points = np.dstack([points, np.ones(points.shape[:2])])[..., :3]
                clip = f"{subject}/{action}/{camera}"
                frames |= {Frame(number, clip): [Person(person)] for number, person in enumerate(points)}
    metadata = arrays["metadata"].item() if "metadata" in arrays else {}
    return Detections(
        frames,
        names=skeleton.LAYOUTS.get(_LAYOUTS.get(metadata.get("layout_name", ""), "")),
        image_size=one_size([(size["w"], size["h"]) for size in metadata.get("video_metadata", {}).values()]),
    )
