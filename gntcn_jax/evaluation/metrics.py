"""The field's measures of 3D poses. Lengths are in metres."""

import numpy as np
from jaxtyping import Bool, Float, Int

PCK_THRESHOLD_M = 0.15
AUC_THRESHOLDS_M = np.linspace(0, PCK_THRESHOLD_M, 31)
MUPOTS_PARENTS = (-1, 0, 1, 2, 0, 4, 5, 0, 7, 8, 8, 8, 11, 12, 8, 14, 15)
"""Our tree, but that the top of the head hangs on the neck."""
_TINY = 1e-12

Pose = Float[np.ndarray, "n joints 3"]


def distance(
    points: Float[np.ndarray, "*batch 3"], target: Float[np.ndarray, "*batch 3"]
) -> Float[np.ndarray, "*batch"]:
    return np.linalg.norm(points - target, axis=-1)


def root_relative(pose: Pose) -> Pose:
    return pose - pose[:, :1]


def procrustes(pose: Pose, target: Pose, *, fitted: Int[np.ndarray, "k"] | slice = slice(None)) -> Pose:
    """Each pose under the rotation, scale and shift that bring its `fitted` joints nearest to the target's.

    The least-squares similarity of Umeyama (1991), which never mirrors.
    """
    origin, target_origin = pose[:, fitted].mean(1, keepdims=True), target[:, fitted].mean(1, keepdims=True)
    centred, target_centred = pose - origin, target - target_origin
    left, _, right = np.linalg.svd(np.einsum("njp,njq->npq", centred[:, fitted], target_centred[:, fitted]))
    right[np.linalg.det(left @ right) < 0, 2] *= -1
    turned = centred @ left @ right
    scale = (turned * target_centred)[:, fitted].sum((1, 2)) / (np.square(turned[:, fitted]).sum((1, 2)) + _TINY)
    return target_origin + scale[:, None, None] * turned


def with_bone_lengths(pose: Float[np.ndarray, "n 17 3"], target: Float[np.ndarray, "n 17 3"]) -> Pose:
    """Each pose with its own root and bone directions, and the target's bone lengths (Mehta et al. 2018)."""
    parents = list(MUPOTS_PARENTS[1:])
    stretch = distance(target[:, 1:], target[:, parents]) / (distance(pose[:, 1:], pose[:, parents]) + _TINY)
    bones = (pose[:, 1:] - pose[:, parents]) * stretch[..., None]
    joints = [pose[:, 0]]
    for bone, parent in enumerate(parents):
        joints.append(joints[parent] + bones[:, bone])
    return np.stack(joints, 1)


def pck(errors: Float[np.ndarray, "n joints"]) -> Float[np.ndarray, "n"]:
    """The share of each pose's joints that lie within 150 mm."""
    return (errors < PCK_THRESHOLD_M).mean(1)


def auc(errors: Float[np.ndarray, "n joints"]) -> Float[np.ndarray, "n"]:
    """The mean of `pck` over the thresholds 0, 5, ... 150 mm (Mehta et al. 2017)."""
    return 1 - np.searchsorted(AUC_THRESHOLDS_M, errors, side="right").mean(1) / len(AUC_THRESHOLDS_M)


def acceleration_error(
    pose: Pose, target: Pose, *, frame: Int[np.ndarray, "n"], person: Int[np.ndarray, "n"]
) -> Float[np.ndarray, "n"]:
    """Per frame squared (Kanazawa et al. 2019). NaN where a row lacks its person's previous or next frame."""
    order = np.lexsort((frame, person))
    follows = (np.diff(frame[order]) == 1) & (np.diff(person[order]) == 0)
    inner = np.flatnonzero(follows[:-1] & follows[1:]) + 1
    before, now, after = order[inner - 1], order[inner], order[inner + 1]
    error, result = pose - target, np.full(len(pose), np.nan)
    result[now] = distance(error[before] + error[after], 2 * error[now]).mean(1)
    return result


def average_precision(scores: Float[np.ndarray, "m"], hits: Bool[np.ndarray, "m"], *, total: int) -> float:
    """The area under precision over recall, for `total` things to find. Equal scores enter together."""
    _, rank = np.unique(-scores, return_inverse=True)
    new_hits = np.bincount(rank, hits)
    precision = new_hits.cumsum() / np.bincount(rank).cumsum()
    return float(precision @ new_hits / total)


def box(points: Float[np.ndarray, "n joints 2"], used: Bool[np.ndarray, "*n joints"]) -> Float[np.ndarray, "n 2 2"]:
    """The two corners of the box around the `used` points. Without any it is inside out, and overlaps nothing."""
    where = used[..., None]
    return np.stack([points.min(1, where=where, initial=np.inf), points.max(1, where=where, initial=-np.inf)], 1)


def iou(boxes: Float[np.ndarray, "n 2 2"], others: Float[np.ndarray, "n 2 2"]) -> Float[np.ndarray, "n"]:
    """Intersection over union."""

    def area(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return (high - low).clip(0).prod(-1)

    shared = area(np.maximum(boxes[:, 0], others[:, 0]), np.minimum(boxes[:, 1], others[:, 1]))
    return shared / (area(boxes[:, 0], boxes[:, 1]) + area(others[:, 0], others[:, 1]) - shared + _TINY)
