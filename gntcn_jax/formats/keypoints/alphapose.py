"""`alphapose-results.json`, which is a list of COCO results with an id per person."""

import collections
from typing import Any

from gntcn_jax.formats.keypoints.detections import Detections, Person, by_name, identity, triples


def parse(results: list[dict[str, Any]]) -> Detections:
    # Without its tracker, AlphaPose gives everyone idx 0.
    ids = [identity(result.get("idx", result.get("track_id"))) for result in results]
    tracked = any(ids)
    images = collections.defaultdict(list)
    for result, track in zip(results, ids, strict=True):
        images[str(result["image_id"])].append(Person(triples(result["keypoints"]), track if tracked else None))
    return Detections(by_name(images), usual_layout="coco17")
