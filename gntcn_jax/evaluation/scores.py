"""Every true pose's errors, and their means: millimetres for distances, percent for the rest."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.evaluation import matching, metrics
from gntcn_jax.evaluation.metrics import Pose
from gntcn_jax.evaluation.protocols import Convention, Protocol
from gntcn_jax.evaluation.truth import Truth
from gntcn_jax.records import Poses

Figures = dict[str, float]
"""A figure that no pose has a value for is left out."""
_MM, _PERCENT = 1e3, 1e2


@dataclasses.dataclass(frozen=True, eq=False)
class Scores:
    """Of one sequence."""

    sequence: str
    action: str
    columns: dict[str, Float[np.ndarray, "n *joints"]]
    """By figure, a row per true pose; NaN where it does not count."""
    roots: dict[str, tuple[Float[np.ndarray, "m"], Bool[np.ndarray, "m"]]]
    """By figure, each prediction's score and whether it is a hit."""

    def __len__(self) -> int:
        return len(self.columns["found"])


def score(truth: Truth, poses: Poses, matches: Int[np.ndarray, "n"], protocol: Protocol) -> Scores:
    """`matches` holds each true pose's row of `poses`, or -1."""
    found = matches >= 0
    pose = poses.joints[matches[found]].astype(float)
    columns, roots = {"found": _PERCENT * found}, {}
    for name, values in _distances(pose, truth, found, protocol).items():
        columns[name] = _spread(_MM * values, found, np.nan)
    for convention in protocol.conventions:
        rows = convention.match(truth, poses) if convention.match else matches
        found = rows >= 0
        shares, matched_roots = _shares(poses.joints[rows[found]].astype(float), truth, found, protocol, convention)
        for name, values in shares.items():
            columns[name + convention.suffix] = _spread(_PERCENT * values, found, 0)
            columns[f"{name}_matched{convention.suffix}"] = _spread(_PERCENT * values, found, np.nan)
        all_roots = poses.joints[:, 0].copy()
        all_roots[rows[found]] = matched_roots
        roots["ap25" + convention.suffix] = matching.root_hits(truth, poses.frame, all_roots, poses.confidence.mean(1))
    return Scores(truth.sequence, truth.action, columns, roots)


def pooled(sequences: Sequence[Scores]) -> Figures:
    """The figures over all poses of `sequences` alike."""
    figures = _means((name, _joined(sequences, name)) for name in sequences[0].columns)
    for name in sequences[0].roots:
        confidence, hits = map(np.concatenate, zip(*(each.roots[name] for each in sequences), strict=True))
        figures[name] = _PERCENT * metrics.average_precision(confidence, hits, total=sum(map(len, sequences)))
    return figures


def grouped(sequences: Sequence[Scores], by: str) -> dict[str, Figures]:
    """The figures of each "sequence" or "action"."""
    groups: dict[str, list[Scores]] = {}
    for each in sequences:
        groups.setdefault(getattr(each, by), []).append(each)
    return {name: pooled(members) for name, members in groups.items() if name}


def overall(sequences: Sequence[Scores], protocol: Protocol) -> Figures:
    """The data set's figures. AP25 ranks all predictions together, whatever the others are averaged over."""
    figures = pooled(sequences)
    if protocol.mean_over == "pose":
        return figures
    groups = grouped(sequences, protocol.mean_over).values()
    columns = sequences[0].columns
    return figures | _means((name, np.array([group.get(name, np.nan) for group in groups])) for name in columns)


def occlusion_subset(sequences: Sequence[Scores], overlap: Float[np.ndarray, "n"], size: int) -> Figures:
    """The figures of the `size` poses of lowest box `overlap`, and `delta`: how much worse their PA-MPJPE is."""
    rows, errors = np.argsort(overlap, kind="stable")[:size], _joined(sequences, "pa_mpjpe")
    figures = _means((name, _joined(sequences, name)[rows]) for name in ("found", "mpjpe", "pa_mpjpe"))
    if "pa_mpjpe" in figures:
        figures["delta"] = figures["pa_mpjpe"] - float(np.nanmean(errors))
    return {"poses": len(rows), "highest_iou": _PERCENT * float(overlap[rows].max())} | figures


def _distances(pose: Pose, truth: Truth, found: Bool[np.ndarray, "n"], protocol: Protocol) -> dict[str, np.ndarray]:
    target, person, scored = truth.joints[found], truth.person[found], protocol.scored

    def errors(joints: Pose) -> Float[np.ndarray, "m scored"]:
        return metrics.distance(metrics.root_relative(joints), metrics.root_relative(target))[:, scored]

    sized, ratio = pose.copy(), skeleton.stature(target) / np.maximum(skeleton.stature(pose), 1e-6)
    for each in np.unique(person):
        sized[person == each] *= np.median(ratio[person == each])
    aligned = metrics.procrustes(pose, target, fitted=protocol.fitted)
    distances = {
        "mpjpe": errors(pose).mean(1),
        "pa_mpjpe": metrics.distance(aligned, target)[:, scored].mean(1),
        "mrpe": metrics.distance(pose[:, 0], target[:, 0]),
        "accel": metrics.acceleration_error(
            pose[:, scored], target[:, scored], frame=truth.frame[found], person=person
        ),
        "mpjpe_sized": errors(sized).mean(1),
        "mrpe_sized": metrics.distance(sized[:, 0], target[:, 0]),
    }
    if truth.occluded is not None:
        distances["mpjpe_occluded"] = np.where(truth.occluded[found][:, scored], errors(pose), np.nan)
    return distances


def _shares(
    pose: Pose, truth: Truth, found: Bool[np.ndarray, "n"], protocol: Protocol, convention: Convention
) -> tuple[dict[str, Float[np.ndarray, "m"]], Float[np.ndarray, "m 3"]]:
    relative, target, root = convention.apply(pose, truth, found)
    errors = metrics.distance(relative, metrics.root_relative(target))[:, protocol.scored]
    absolute_errors = metrics.distance(relative + root[:, None], target)[:, protocol.scored]
    return {"pck": metrics.pck(errors), "auc_rel": metrics.auc(errors), "pck_abs": metrics.pck(absolute_errors)}, root


def _spread(values: Float[np.ndarray, "m *rest"], found: Bool[np.ndarray, "n"], missed: float) -> np.ndarray:
    column = np.full((len(found), *values.shape[1:]), missed, float)
    column[found] = values
    return column


def _joined(sequences: Sequence[Scores], name: str) -> Float[np.ndarray, "n *joints"]:
    return np.concatenate([each.columns[name] for each in sequences])


def _means(columns: Iterable[tuple[str, np.ndarray]]) -> Figures:
    return {name: float(np.nanmean(values)) for name, values in columns if not np.isnan(values).all()}
