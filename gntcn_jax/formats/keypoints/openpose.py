"""OpenPose's `--write_json`, one file per frame. Pose2Sim, AlphaPose and DWPose write the same form."""

from typing import Any

from gntcn_jax.formats.keypoints.detections import Detections, Frame, Person, identity, one_size, triples


def of_frame(document: dict[str, Any]) -> Detections:
    """Version 1.0 has no suffix on its keys, and `person_id` is -1 unless OpenPose was tracking.

    DWPose adds the size of its canvas, and its versions differ on whether the points are fractions of that.
    """
    people = [
        Person(triples(person.get("pose_keypoints") or person["pose_keypoints_2d"]), identity(person.get("person_id")))
        for person in document["people"]
        if person and person.get("pose_keypoints") != []
    ]
    size = one_size([(document["canvas_width"], document["canvas_height"])] if "canvas_width" in document else [])
    return Detections({Frame(0): people}, image_size=size, normalised=None if size else False)
