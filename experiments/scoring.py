"""Scores a predictor, or saved poses, on a prepared data set. `evaluate.py` and `ablate.py` both come here."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from datasets import files
from experiments import cases
from gntcn_jax import detection, progress, tracking
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.evaluation import adaptation, matching, protocols, scores
from gntcn_jax.evaluation.report import Report
from gntcn_jax.evaluation.truth import Truth
from gntcn_jax.formats import npz, video
from gntcn_jax.records import Keypoints, Poses

Predictor = Callable[[Keypoints, Camera], Poses]
IDENTIFIED_INPUTS = ("true", "detections")
"""The inputs whose track ids are the data set's own people."""


@dataclasses.dataclass(frozen=True)
class Task:
    dataset: str
    split: str
    input: str | Path
    """One of "true", "detections" and "images", or a folder of `<sequence>/keypoints.npz`."""
    data_dir: Path | str | None = None
    sequences: Sequence[str] = ()
    """Shell patterns of the sequences to score. Without any, all are."""
    source: Path | None = None
    """The download, for its images."""
    model_dir: Path | None = None
    """The 2D detector's files, for use offline."""
    adapt_split: str | None = None
    adapt_sequences: Sequence[str] = ()
    """With either, a joint adaptation is fitted on those sequences, and they are not scored."""
    seed: int = 0
    """Of the virtual cameras that film motion capture."""
    save: Path | None = None
    """A folder for each sequence's keypoints and poses."""

    @property
    def protocol(self) -> protocols.Protocol:
        return protocols.PROTOCOLS.get(self.dataset.partition("/")[0], protocols.Protocol())


@dataclasses.dataclass(frozen=True)
class _Outcome:
    truth: Truth
    keypoints: Keypoints | None
    poses: Poses
    matches: Int[np.ndarray, "n"]


def figures(dataset: str, split: str, input: str | Path, predict: Predictor, **options: Any) -> scores.Figures:
    """A predictor's overall figures, by name. `options` are further fields of `Task`."""
    return evaluate(Task(dataset, split, input, **options), predict).overall


def evaluate(task: Task, predict: Predictor | Path) -> Report:
    """Scores `predict`, which may also be a folder of `<sequence>/poses.npz`, one sequence at a time."""
    protocol, read = task.protocol, functools.partial(cases.read, task.dataset, data_dir=task.data_dir, seed=task.seed)
    weights, adapted_on = None, set[str]()
    if task.adapt_split or task.adapt_sequences:
        fitting = read(task.adapt_split or task.split, patterns=task.adapt_sequences)
        weights, adapted_on = _fit_adaptation(_run(task, predict, fitting, "adapting"))
    scored = (case for case in read(task.split, patterns=task.sequences) if _take(case.truth) not in adapted_on)

    results, overlaps = [], []
    for outcome in _run(task, predict, scored, "scoring"):
        poses = outcome.poses
        if weights is not None:
            poses = poses.replace(joints=adaptation.apply(weights, poses.joints))
        results.append(scores.score(outcome.truth, poses, outcome.matches, protocol))
        if protocol.subset_size and outcome.keypoints is not None and task.input != "true":
            overlaps.append(matching.box_overlap(outcome.truth, outcome.keypoints))
    if not results:
        cause = "all its sequences went into the joint adaptation" if adapted_on else "it has no annotated pose"
        raise InputError(f"nothing is left to score in {task.dataset}'s {task.split} split: {cause}")

    settings = {"data set": task.dataset, "split": task.split, "input": str(task.input), "seed": str(task.seed)}
    settings["scored"] = f"{sum(map(len, results))} poses in {len(results)} sequences"
    settings["joint adaptation"] = f"fitted on {len(adapted_on)} other takes" if adapted_on else "none"
    subset = scores.occlusion_subset(results, np.concatenate(overlaps), protocol.subset_size) if overlaps else {}
    return Report(
        protocol=protocol,
        settings=settings,
        overall=scores.overall(results, protocol),
        by_action=scores.grouped(results, "action"),
        by_sequence=scores.grouped(results, "sequence"),
        occlusion_subset=subset,
    )


def _take(truth: Truth) -> str:
    """What the views of one motion share. Human3.6M's names end in a dot and the camera."""
    motion, _, camera = truth.sequence.rpartition(".")
    return motion if motion and camera.isdecimal() else truth.sequence


def _fit_adaptation(outcomes: Iterable[_Outcome]) -> tuple[Float[np.ndarray, "17 17"], set[str]]:
    takes = set()

    def matched(outcome: _Outcome) -> tuple[np.ndarray, np.ndarray]:
        takes.add(_take(outcome.truth))
        found = outcome.matches >= 0
        return outcome.poses.joints[outcome.matches[found]], outcome.truth.joints[found]

    return adaptation.fit(map(matched, outcomes)), takes


def _run(task: Task, predict: Predictor | Path, chosen: Iterable[cases.Case], label: str) -> Iterator[_Outcome]:
    identified = callable(predict) and task.input in IDENTIFIED_INPUTS and not task.protocol.always_match_in_image
    for case in progress.bar(chosen, label, unit=" sequences"):
        truth = case.truth
        # Only from images does one sequence take long enough for bars of its own.
        with contextlib.nullcontext() if task.input == "images" else progress.shown(False):
            keypoints = _keypoints(task, case) if callable(predict) or task.protocol.subset_size else None
            if isinstance(predict, Path):
                poses = _read(predict, truth, "poses.npz", npz.read_poses)
            else:
                assert keypoints is not None
                poses = predict(keypoints, _camera(truth, keypoints.image_size))
        if task.save:
            (folder := task.save / truth.sequence).mkdir(parents=True, exist_ok=True)
            npz.write_poses(poses, folder / "poses.npz")
            if keypoints is not None:
                npz.write_keypoints(keypoints, folder / "keypoints.npz")
        yield _Outcome(
            truth, keypoints, poses, (matching.by_identity if identified else matching.in_image)(truth, poses)
        )


def _keypoints(task: Task, case: cases.Case) -> Keypoints:
    if task.input == "true":
        return case.true_keypoints(task.protocol.landmarks)
    if task.input == "detections":
        if not len(case.detections.frame) and case.video:
            raise InputError(
                f"{task.dataset} was prepared without detections for {case.truth.sequence}; "
                "as input choose true, images, or a folder of keypoints"
            )
        return case.detections
    if task.input == "images":
        return _detect(task, case)
    if not Path(task.input).is_dir():
        raise InputError(f"the input {str(task.input)!r} is neither true, detections, images, nor a folder")
    keypoints = _read(Path(task.input), case.truth, "keypoints.npz", npz.read_keypoints)
    if keypoints.track_id is None:
        return tracking.link(keypoints, _camera(case.truth, keypoints.image_size))
    return keypoints


def _detect(task: Task, case: cases.Case) -> Keypoints:
    if not case.video or task.source is None:
        raise InputError("images need a data set that has some, and --source, the folder of its download")
    path = task.source / case.video
    clip = video.open_video(path, fps=case.fps if path.is_dir() else None)
    with files.blaming(path):
        camera = _camera(case.truth, clip.image_size)
    tracklets = detection.detect(clip, camera, model_dir=task.model_dir)
    _check_video(tracklets, case.truth, path)
    return tracking.link(tracklets, camera)


def _read(root: Path, truth: Truth, name: str, reader: Callable[[Path], Any]) -> Any:
    """The record in a sequence's folder, whose name may differ in letter case and leading zeros."""
    folder = root
    for part in truth.sequence.split("/"):
        alike = [path for path in files.find(folder, "*/") if files.natural(path.name) == files.natural(part)]
        folder = alike[0] if len(alike) == 1 else folder / part
    record = reader(folder / name)
    _check_video(record, truth, folder / name)
    return record


def _check_video(record: Keypoints | Poses, truth: Truth, path: Path) -> None:
    with files.blaming(path):
        _camera(truth, record.image_size)
        if len(record.timestamps) <= truth.frame.max():
            raise InputError(f"has {len(record.timestamps)} frames, and {truth.sequence} has {truth.frame.max() + 1}")


def _camera(truth: Truth, image_size: tuple[int, int]) -> Camera:
    """The true camera, for images that may have been scaled."""
    across, down = np.divide(image_size, truth.image_size)
    if not math.isclose(across, down, rel_tol=0.01):
        raise InputError(
            "is {}x{} pixels, no scaled copy of the data set's {}x{}".format(*image_size, *truth.image_size)
        )
    fx, fy, cx, cy = (truth.camera.intrinsics * across).tolist()
    return Camera(fx, fy, cx, cy, truth.camera.distortion)
