"""The videos of a prepared data set, each with its truth and with the 2D input that the data set itself offers."""

import dataclasses
import fnmatch
import itertools
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Int

import datasets
from datasets import features, files
from datasets.base import Example
from gntcn_jax import skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.evaluation.truth import Truth
from gntcn_jax.lifting.occlusion import SEEN_CONFIDENCE
from gntcn_jax.records import Keypoints
from gntcn_jax.training import pieces, simulation


@dataclasses.dataclass(frozen=True)
class Case:
    truth: Truth
    detections: Keypoints
    """With the true identities. No rows if the data set was prepared without any."""
    fps: float
    video: str = ""
    """Relative to the download."""

    def true_keypoints(self, landmarks: Int[np.ndarray, "k"]) -> Keypoints:
        """The projection of the true joints; only `landmarks` are given."""
        truth, given = self.truth, np.isin(np.arange(len(skeleton.JOINTS)), landmarks)
        return self.detections.replace(
            frame=truth.frame,
            track_id=truth.person,
            keypoints=truth.camera.project(truth.joints),
            confidence=np.tile(given, (len(truth.frame), 1)),
        )


def read(
    dataset: str, split: str, data_dir: Path | str | None, *, patterns: Sequence[str] = (), seed: int = 0
) -> Iterator[Case]:
    """The sequences of `split` ("train+test" joins two) that match any of the shell `patterns`, or else all."""
    sources = [datasets.load(dataset, name, data_dir) for name in dict.fromkeys(split.split("+"))]
    examples = (source[index] for source in sources for index in range(len(source)))
    unused = set(patterns)
    for sequence, group in itertools.groupby(examples, lambda example: example.get("sequence", example["name"])):
        fitting = {pattern for pattern in patterns if _fits(sequence, pattern)}
        unused -= fitting
        if fitting or not patterns:
            people = list(group)
            case = _filmed(people) if "sequence" in people[0] else _simulated(people[0], seed)
            if len(case.truth.frame):
                yield case
    if unused:
        raise InputError(f"no sequence in {dataset}'s {split} split matches {', '.join(sorted(unused))}")


def _fits(sequence: str, pattern: str) -> bool:
    alike = files.natural(sequence) == files.natural(pattern)
    return alike or fnmatch.fnmatchcase(sequence.casefold(), pattern.casefold())


def _filmed(people: list[Example]) -> Case:
    first, camera = people[0], features.camera_of(people[0])
    valid = [each["valid"] for each in people]
    detected = [each["confidence"].any(1) for each in people]

    def rows(masks: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        person = np.repeat(np.arange(len(masks)), [mask.sum() for mask in masks])
        return np.concatenate([np.flatnonzero(mask) for mask in masks]), person

    def column(name: str, masks: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([each[name][mask] for each, mask in zip(people, masks, strict=True)])

    (frame, person), joints = rows(valid), column("joints", valid).astype(float)
    truth = Truth(
        sequence=first["sequence"],
        action=first["action"],
        camera=camera,
        image_size=tuple(first["image_size"].tolist()),
        frame=frame,
        person=person,
        joints=joints,
        pixels=column("pixels", valid) if "pixels" in first else camera.project(joints),
        universal_joints=column("universal_joints", valid) if "universal_joints" in first else None,
        occluded=column("occluded", valid) if "occluded" in first else None,
    )
    frame, person = rows(detected)
    detections = Keypoints(
        skeleton="h36m17",
        image_size=truth.image_size,
        timestamps=np.arange(max(map(len, valid))) / first["fps"],
        frame=frame,
        track_id=person,
        keypoints=column("keypoints", detected),
        confidence=column("confidence", detected),
    )
    return Case(truth, detections, first["fps"], first["video"])


def _simulated(clip: Example, seed: int) -> Case:
    """Films a motion-capture clip. Its camera and its detector's errors depend on `seed` and its name alone."""
    rng = np.random.default_rng([seed, zlib.crc32(clip["name"].encode())])
    keypoints, poses = simulation.film(pieces.capture(clip), clip["fps"], rng)
    confidence = keypoints.joints()[1]
    truth = Truth(
        sequence=clip["name"],
        camera=poses.camera,
        image_size=poses.image_size,
        frame=poses.frame,
        person=poses.track_id,
        joints=poses.joints.astype(float),
        pixels=poses.camera.project(poses.joints),
        occluded=(confidence < SEEN_CONFIDENCE) & confidence.any(0),  # a joint that the layout lacks is not hidden
    )
    return Case(truth, keypoints, clip["fps"])
