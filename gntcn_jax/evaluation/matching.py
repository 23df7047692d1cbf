"""Which prediction belongs to which true pose."""

import numpy as np
from jaxtyping import Bool, Float, Int

from gntcn_jax import skeleton
from gntcn_jax.evaluation import metrics
from gntcn_jax.evaluation.truth import Truth
from gntcn_jax.lifting.occlusion import SEEN_CONFIDENCE
from gntcn_jax.records import Keypoints, Poses

LIMB_JOINTS = np.unique(skeleton.SIZE_SEGMENTS)
MATCHED_JOINTS = np.append(LIMB_JOINTS, skeleton.JOINT_NAMES.index("thorax"))
TOLERANCE_PX = 40
ROOT_RADIUS_M = SHAPE_RADIUS_M = 0.25


def by_identity(truth: Truth, poses: Poses) -> Int[np.ndarray, "n"]:
    """For each true pose the row of `poses` whose `track_id` is its person, or -1."""
    matches = np.full(len(truth.frame), -1)
    for predicted, true in truth.meetings(poses.frame):
        same = poses.track_id[predicted] == truth.person[true]
        matches[true[same]] = predicted[same]
    return matches


def in_image(truth: Truth, poses: Poses) -> Int[np.ndarray, "n"]:
    """For each true pose a row of `poses`, or -1, by MuPoTS's rule (Mehta et al. 2018).

    Person by person, it is the prediction, not yet taken, with the most joints within 40 pixels along both axes.
    """
    with np.errstate(all="ignore"):
        pixels = (
            poses.camera.project(poses.joints[:, MATCHED_JOINTS], poses.zoom())
            * truth.image_size[0]
            / poses.image_size[0]
        )
    matches, taken = np.full(len(truth.frame), -1), np.zeros(len(poses.frame), bool)
    for predicted, true in truth.meetings(poses.frame):
        gaps = np.abs(pixels[predicted] - truth.pixels[true][:, MATCHED_JOINTS]).max(-1)
        agreeing = (gaps < TOLERANCE_PX).sum(1) * ~taken[predicted]
        best = _best_of_each(true, agreeing, agreeing > 0)
        matches[true[best]], taken[predicted[best]] = predicted[best], True
    return matches


def by_shape(truth: Truth, poses: Poses) -> Int[np.ndarray, "n"]:
    """For each true pose a row of `poses`, or -1, by the rule of the GnTCN authors' scripts.

    It is the frame's prediction that lies nearest after Procrustes alignment, if that is within 250 mm. Where it is in
    the picture does not count, and one prediction may serve several people.
    """
    matches = np.full(len(truth.frame), -1)
    for predicted, true in truth.meetings(poses.frame):
        target = truth.joints[true]
        gaps = metrics.distance(metrics.procrustes(poses.joints[predicted].astype(float), target), target).mean(1)
        best = _best_of_each(true, -gaps, gaps <= SHAPE_RADIUS_M)
        matches[true[best]] = predicted[best]
    return matches


def root_hits(
    truth: Truth, frame: Int[np.ndarray, "m"], roots: Float[np.ndarray, "m 3"], scores: Float[np.ndarray, "m"]
) -> tuple[Float[np.ndarray, "k"], Bool[np.ndarray, "k"]]:
    """The scores of the predictions in annotated frames, and which are hits for AP25 (Moon et al. 2019).

    A hit lies within 25 cm of its nearest true root, and has the highest score of those that do.
    """
    nearest, gap = np.full(len(frame), -1), np.full(len(frame), np.inf)
    for predicted, true in truth.meetings(frame):
        distance = metrics.distance(roots[predicted], truth.joints[true, 0])
        nearer = distance < gap[predicted]
        nearest[predicted[nearer]], gap[predicted[nearer]] = true[nearer], distance[nearer]
    hits = np.zeros(len(frame), bool)
    hits[_best_of_each(nearest, scores, gap < ROOT_RADIUS_M)] = True
    return scores[nearest >= 0], hits[nearest >= 0]


def box_overlap(truth: Truth, keypoints: Keypoints) -> Float[np.ndarray, "n"]:
    """For each true pose, the best IoU of the box around its limbs with that around a detection's seen limbs."""
    pixels, confidence = keypoints.joints()
    pixels = pixels * truth.image_size[0] / keypoints.image_size[0]
    detected = metrics.box(pixels[:, LIMB_JOINTS], confidence[:, LIMB_JOINTS] >= SEEN_CONFIDENCE)
    true_boxes = metrics.box(truth.pixels[:, LIMB_JOINTS], np.ones(len(LIMB_JOINTS), bool))
    overlap = np.zeros(len(truth.frame))
    for predicted, true in truth.meetings(keypoints.frame):
        np.maximum.at(overlap, true, metrics.iou(detected[predicted], true_boxes[true]))
    return overlap


def _best_of_each(
    group: Int[np.ndarray, "m"], merit: np.ndarray, eligible: Bool[np.ndarray, "m"]
) -> Int[np.ndarray, "groups"]:
    """The index of each group's eligible member of highest merit; among equals, the first."""
    ranked = np.flatnonzero(eligible)[np.argsort(-merit[eligible], kind="stable")]
    return ranked[np.unique(group[ranked], return_index=True)[1]]
