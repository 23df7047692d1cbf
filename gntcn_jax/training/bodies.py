"""Other bodies for a captured motion: proportions, and the places where detectors put their landmarks."""

import numpy as np
from jaxtyping import Bool, Float
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton
from gntcn_jax.training import draws

_PELVIS, _SPINE, _THORAX, _NOSE, _HEAD = 0, 7, 8, 9, 10
_HIPS, _SHOULDERS = [4, 1], [11, 14]  # left, right
_TORSO = [_PELVIS, _SPINE, _THORAX, _HEAD, *_HIPS, *_SHOULDERS]


def mirror(joints: Float[np.ndarray, "t 17 3"]) -> Float[np.ndarray, "t 17 3"]:
    """The motion reflected in the plane x = 0, with left and right renamed."""
    return joints[:, skeleton.MIRRORED_JOINTS] * (-1, 1, 1)


def reshape(
    joints: Float[np.ndarray, "t 17 3"], layout: Bool[np.ndarray, "17"], rng: np.random.Generator
) -> Float[np.ndarray, "t 17 3"]:
    """The same motion on a random body of the default height.

    Landmarks move only on the joints that `layout` has, so the networks learn to keep the landmarks that come in, and
    to put the others in one standard place.
    """
    joints = _with_landmarks(_with_proportions(joints, rng), layout, rng)
    if rng.random() < 0.03:  # captures hold little lying and hardly anyone upside down
        middle = joints[:, _PELVIS].mean(0)
        joints = middle + (joints - middle) @ Rotation.from_quat(rng.standard_normal(4)).as_matrix()
    return joints * skeleton.DEFAULT_HEIGHT_M / skeleton.stature(joints[::8]).mean()


def _with_proportions(joints: Float[np.ndarray, "t 17 3"], rng: np.random.Generator) -> Float[np.ndarray, "t 17 3"]:
    factors = np.exp(rng.normal(0, 0.045, skeleton.NUM_JOINTS))
    factors[_HIPS] = rng.uniform(0.9, 1.55)
    factors[_SHOULDERS] = rng.uniform(0.8, 1.08)
    factors[[_SPINE, _THORAX]] = rng.uniform(0.9, 1.1)
    factors = factors[np.minimum(np.arange(skeleton.NUM_JOINTS), skeleton.MIRRORED_JOINTS)]
    result = joints.astype(float)
    for parent, child in skeleton.BONES:
        result[:, child] = result[:, parent] + factors[child] * (joints[:, child] - joints[:, parent])
    return result


def _with_landmarks(
    joints: Float[np.ndarray, "t 17 3"], layout: Bool[np.ndarray, "17"], rng: np.random.Generator
) -> Float[np.ndarray, "t 17 3"]:
    up = _unit(joints[:, _THORAX] - joints[:, _PELVIS])
    across = joints[:, _HIPS[0]] - joints[:, _HIPS[1]] + joints[:, _SHOULDERS[0]] - joints[:, _SHOULDERS[1]]
    forward = _unit(np.cross(across, up))

    # The captured head point lies below the crown. "Nose" is the tip of the nose in most layouts, but anything from
    # there to the middle of the head in those that have all 17 joints.
    neck, nose = joints[:, _HEAD] - joints[:, _THORAX], joints[:, _NOSE] - joints[:, _THORAX]
    on_neck = neck * ((nose * neck).sum(-1) / (neck**2).sum(-1))[:, None]
    reach = rng.uniform(-0.3, 1.8) if layout.all() else rng.uniform(1.2, 2.0) if layout[_NOSE] else 1.5
    joints[:, _NOSE] = joints[:, _THORAX] + on_neck * rng.uniform(0.85, 1.15) + reach * (nose - on_neck)
    joints[:, _HEAD] += neck * (rng.uniform(-0.05, 0.4) if layout[_HEAD] else 0.2)
    # In most captures the head hardly turns; real people look around.
    turns = draws.sway(rng, (len(joints), 2), frames=120) * rng.uniform(0, 1) * layout[[_NOSE, _HEAD]].any()
    joints[:, _NOSE] += 0.02 * reach * turns[:, :1] * np.cross(up, forward)
    joints[:, [_NOSE, _HEAD]] += (turns[:, 1:] * forward)[:, None] * [[0.012], [0.025]]

    offsets = np.zeros((skeleton.NUM_JOINTS, 2))  # up and forward, in metres
    offsets[_TORSO] = rng.normal(0, 0.012, (len(_TORSO), 2))
    offsets[[_SPINE, _THORAX]] = rng.normal(0, (0.028, 0.018), (2, 2))
    offsets = offsets[np.minimum(np.arange(skeleton.NUM_JOINTS), skeleton.MIRRORED_JOINTS)] * layout[:, None]
    if not layout[_PELVIS]:
        offsets[_PELVIS] = offsets[_HIPS[0]]
    return joints + offsets @ np.stack([up, forward], 1)


def _unit(vectors: Float[np.ndarray, "t 3"]) -> Float[np.ndarray, "t 3"]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
