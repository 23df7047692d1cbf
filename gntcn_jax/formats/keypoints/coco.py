"""COCO keypoint annotations, and PoseTrack's, which add `track_id` and `scores`."""

from typing import Any

from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints.detections import Detections, Person, by_name, identity, one_size, triples


def parse(document: dict[str, Any]) -> Detections:
    images, annotations = document.get("images", []), document["annotations"]
    names = {image["id"]: str(image.get("file_name", image["id"])) for image in images}
    people: dict[str, list[Person]] = {name: [] for name in names.values()}
    for annotation in annotations:
        if annotation.get("keypoints"):
            points = triples(annotation["keypoints"])
            # Without scores, the third value is 1 or 2 for a labelled joint. Both become full confidence.
            if annotation.get("scores"):
                points[:, 2] = annotation["scores"]
            if images and annotation["image_id"] not in names:
                raise InputError(f"an annotation belongs to image {annotation['image_id']}, which is not in `images`")
            name = names.get(annotation["image_id"], str(annotation["image_id"]))
            people.setdefault(name, []).append(Person(points, identity(annotation.get("track_id"))))
    if annotations and not any(people.values()):
        raise InputError("its annotations have no keypoints")

    skeletons = {tuple(kind["keypoints"]) for kind in document.get("categories", []) if kind.get("keypoints")}
    if len(skeletons) > 1:
        raise InputError("its categories have different keypoints; keep the people only")
    return Detections(
        by_name(people),
        names=next(iter(skeletons), None),
        usual_layout="coco17",
        image_size=one_size([(image["width"], image["height"]) for image in images if image.get("width")]),
    )
