"""MMPose's predictions: the inferencer's, and those that the demo scripts save with `meta_info`."""

import dataclasses
from typing import Any

import numpy as np
from jaxtyping import Float

from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.detections import Detections, Frame, Person, identity, whole_number

_FEW_SEEN = 0.25


def people(instances: list[dict[str, Any]]) -> list[Person]:
    """One frame."""
    found = []
    for instance in instances:
        pixels = np.array(instance["keypoints"], float)
        if pixels.shape[1:] == (3,):
            raise InputError("holds 3D joints, not 2D keypoints in pixels; save the predictions of a 2D model")
        points = np.c_[pixels.reshape(len(pixels), 2), np.array(instance["keypoint_scores"], float)]
        if not (len(instances) == 1 and _stands_for_nobody(instance, points)):
            found.append(Person(points, identity(instance.get("track_id"))))
    return found


def _stands_for_nobody(instance: dict[str, Any], points: Float[np.ndarray, "points 3"]) -> bool:
    """Where its detector finds nobody, MMPose runs the pose model on a box of the whole image, with a score of 1."""
    whole = instance.get("bbox_score") == 1 and np.ravel(instance.get("bbox", ()))[:2].tolist() == [0, 0]
    return whole and (points[:, 2] >= 0.5).mean() < _FEW_SEEN


def parse_inferencer(frames: list[dict[str, Any]], *, first: int = 0) -> Detections:
    """`first` is the number that the tool gives a video's first frame."""
    found: dict[Frame, list[Person]] = {}
    for frame in frames:
        number = whole_number(frame["frame_id"], "frame_id")
        if Frame(number - first) in found:
            raise InputError(f"frame_id {number} appears twice")
        found[Frame(number - first)] = people(frame["instances"])
    return Detections(found)


def parse_demo(document: dict[str, Any]) -> Detections:
    """For an image, `instance_info` holds people; for a video it holds frames, which the demos count from 1."""
    entries = document["instance_info"]
    if entries and "frame_id" in entries[0]:
        detections = parse_inferencer(entries, first=int(all(entry["frame_id"] for entry in entries)))
    else:
        detections = Detections({Frame(0): people(entries)})
    names = document.get("meta_info", {}).get("keypoint_id2name", {})
    return dataclasses.replace(detections, names=[names[key] for key in sorted(names, key=int)] or None)
