"""OpenPose's `--write_json`, one file per frame. Pose2Sim and AlphaPose's `--format open` write the same form."""

from typing import Any

from gntcn_jax.formats.keypoints.detections import Person, identity, triples


def people(document: dict[str, Any]) -> list[Person]:
    """One frame. Version 1.0 has no suffix on its keys, and `person_id` is -1 unless OpenPose was tracking."""
    return [
        Person(triples(person.get("pose_keypoints") or person["pose_keypoints_2d"]), identity(person.get("person_id")))
        for person in document["people"]
        if person and person.get("pose_keypoints") != []
    ]
