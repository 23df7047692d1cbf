"""Confidences for a detector that gives none: a keypoint that no plausible body explains is probably wrong."""

import numpy as np

from gntcn_jax import skeleton
from gntcn_jax.records import Keypoints, Poses, blocks
from gntcn_jax.refinement import evidence, geometry

_BEST, _HALF_AT_M = 0.95, 0.06


def lacks_scores(keypoints: Keypoints) -> bool:
    """Whether each joint is just there or missing."""
    return bool(((keypoints.confidence == 0) | (keypoints.confidence == 1)).all())


def rescored(keypoints: Keypoints, poses: Poses) -> Keypoints:
    """The same keypoints, each as sure as it is near to its joint in `poses`, which were lifted from them."""
    own, indices = evidence.own_detections(poses, keypoints), skeleton.layout_indices(keypoints.skeleton)
    lifted, confidence = np.flatnonzero(own >= 0), keypoints.confidence.copy()
    for block in blocks(len(lifted)):
        joints, rows = poses.joints[lifted[block]], own[lifted[block]]
        rays = geometry.unit(poses.camera.rays(keypoints.joints(rows)[0]).T).T
        misses = np.linalg.norm(np.cross(joints, rays), axis=-1)[:, indices >= 0]
        confidence[np.ix_(rows, indices[indices >= 0])] *= _BEST / (1 + (misses / _HALF_AT_M) ** 2)
    return keypoints.replace(confidence=confidence)
