"""How each data set is scored: on which joints, after which corrections, and averaged over what."""

import dataclasses
from collections.abc import Callable
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.evaluation import matching, metrics
from gntcn_jax.evaluation.metrics import Pose
from gntcn_jax.evaluation.truth import Truth
from gntcn_jax.records import Poses

ALL_JOINTS = np.arange(len(skeleton.JOINTS))
COMMON_JOINTS = np.append(matching.MATCHED_JOINTS, skeleton.JOINT_NAMES.index("head"))
"""The 14 that most data sets share: the limbs, the neck and the top of the head."""
_HUMANEVA = np.append(COMMON_JOINTS, skeleton.JOINTS["pelvis"])


@dataclasses.dataclass(frozen=True)
class Convention:
    """What is done to a sequence's matched poses before PCK, AUC and AP25 are counted."""

    name: str
    suffix: str
    """Ends the names of its figures."""
    apply: Callable[[Pose, Truth, Bool[np.ndarray, "n"]], tuple[Pose, Pose, Float[np.ndarray, "m 3"]]]
    """From the poses, the truth and which of its rows they match, to root-relative poses, targets, and roots."""
    match: Callable[[Truth, Poses], Int[np.ndarray, "n"]] | None = None
    """In place of the protocol's own matching."""


def _as_predicted(pose: Pose, truth: Truth, found: Bool[np.ndarray, "n"]) -> tuple[Pose, Pose, np.ndarray]:
    return metrics.root_relative(pose), truth.joints[found], pose[:, 0]


def _resized(pose: Pose, truth: Truth, found: Bool[np.ndarray, "n"]) -> tuple[Pose, Pose, np.ndarray]:
    assert truth.universal_joints is not None
    target = truth.universal_joints[found]
    return metrics.with_bone_lengths(metrics.root_relative(pose), target), target, pose[:, 0]


def _aligned(pose: Pose, truth: Truth, found: Bool[np.ndarray, "n"]) -> tuple[Pose, Pose, np.ndarray]:
    target = truth.joints[found]
    true_root, depth_and_one = target[:, 0], np.stack([pose[:, 0, 2], np.ones(len(pose))], 1)
    depth = depth_and_one @ np.linalg.lstsq(depth_and_one, true_root[:, 2])[0]
    root = true_root / true_root[:, 2:] * depth[:, None]
    return metrics.procrustes(pose, metrics.root_relative(target)), target, root


AS_PREDICTED = Convention("Poses as predicted", "", _as_predicted)
OFFICIAL = Convention("Official protocol: bones resized to the universal skeleton's, nothing turned", "", _resized)
ALIGNED = Convention(
    "The GnTCN authors' protocol: matched by shape and aligned, depths fitted per sequence, roots on the true ray",
    "_aligned",
    _aligned,
    matching.by_shape,
)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Protocol:
    scored: Int[np.ndarray, "k"] = dataclasses.field(default_factory=ALL_JOINTS.copy)
    fitted: Int[np.ndarray, "k"] = dataclasses.field(default_factory=ALL_JOINTS.copy)
    """The joints that Procrustes alignment fits."""
    landmarks: Int[np.ndarray, "k"] = dataclasses.field(default_factory=ALL_JOINTS.copy)
    """The joints that are given when the input is true 2D."""
    mean_over: Literal["pose", "sequence", "action"] = "pose"
    conventions: tuple[Convention, ...] = (AS_PREDICTED,)
    always_match_in_image: bool = False
    """Also where the input came with the true identities."""
    subset_size: int = 0
    """The number of poses of lowest box IoU that make the occlusion subset."""


PROTOCOLS = {
    "human36m": Protocol(mean_over="action"),
    "humaneva": Protocol(scored=_HUMANEVA, fitted=_HUMANEVA, landmarks=matching.LIMB_JOINTS, mean_over="action"),
    "mupots": Protocol(
        scored=COMMON_JOINTS, mean_over="sequence", conventions=(OFFICIAL, ALIGNED), always_match_in_image=True
    ),
    "pw3d": Protocol(scored=COMMON_JOINTS, fitted=COMMON_JOINTS, landmarks=matching.LIMB_JOINTS, subset_size=10_000),
}
"""By data set. All others are scored by `Protocol()`."""
