"""Other bodies for a captured motion: proportions, postures, and the places where detectors put their landmarks.

`bodies` is 1 for a motion, which has one body throughout, and the number of frames for unrelated stills.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import skeleton
from gntcn_jax.models import graph
from gntcn_jax.training import draws

_PELVIS, _SPINE, _THORAX, _NOSE, _HEAD = 0, 7, 8, 9, 10
_HIPS, _SHOULDERS, _KNEES_AND_ANKLES = [4, 1], [11, 14], [5, 6, 2, 3]  # left, right
_ARMS, _UPPER_ARMS = [12, 13, 15, 16], [11, 14]  # joints; bones
_TWIN = np.minimum(np.arange(skeleton.NUM_JOINTS), skeleton.MIRRORED_JOINTS)
_JOINTS_FROM_BONES = np.vstack([np.zeros(skeleton.NUM_BONES), np.linalg.inv(graph.INCIDENCE[:, 1:])])
_FLIP = np.array([-1, 1, 1])

# By bone: hip, thigh and shank twice; the spine's two, nose and head; shoulder, upper arm and forearm twice.
_LENGTHS_M = np.array([*[0.09, 0.40, 0.405] * 2, 0.265, 0.26, 0.12, 0.13, *[0.177, 0.293, 0.25] * 2])
"""The captures' means, with the arms moved towards Drillis and Contini's: the captured wrist lies in the hand."""
_LENGTH_SPREADS = np.array([*[0, 0.04, 0.045] * 2, 0.05, 0.05, 0.06, 0.06, *[0.07, 0.045, 0.04] * 2])
_POSTURE_RAD = np.array([*[0.02, 0.05, 0.05] * 2, 0.06, 0.06, 0.05, 0.05, *[0.07, 0.13, 0.13] * 2])
_OFFSETS_M = np.array([0, *[0.012, 0.01, 0.008] * 2, 0.028, 0.018, 0.012, 0.014, *[0.012, 0.006, 0.006] * 2])


class Landmarks(NamedTuple):
    """A 2D layout, and where its hips usually are. People mark them low on a picture, and capture systems high."""

    present: Bool[np.ndarray, "17"]
    hip_rise_m: float
    """Above the captures' hips."""
    hip_width_m: float


def mirror(joints: Float[np.ndarray, "t 17 3"]) -> Float[np.ndarray, "t 17 3"]:
    """The motion reflected in the plane x = 0, with left and right renamed."""
    return joints[:, skeleton.MIRRORED_JOINTS] * _FLIP


def trunk_axes(joints: Float[np.ndarray, "t 17 3"], sides: list[int]) -> Float[np.ndarray, "t 3 3"]:
    """Rows that point left, up and forward, for the part of the trunk between the left and right joint of `sides`."""
    up, across = _unit(joints[:, _THORAX] - joints[:, _PELVIS]), joints[:, sides[0]] - joints[:, sides[1]]
    forward = _unit(_cross(across, up))
    return np.stack([_cross(up, forward), up, forward], 1)


def with_arms_of(
    donor: Float[np.ndarray, "t 17 3"], joints: Float[np.ndarray, "t 17 3"]
) -> Float[np.ndarray, "t 17 3"]:
    """`joints`, doing with the arms what `donor` does. Few captures sit or crouch, and those do little else."""
    shoulders, result = np.repeat(_SHOULDERS, 2), joints.copy()
    turn = trunk_axes(donor, _SHOULDERS).mT @ trunk_axes(joints, _SHOULDERS)
    result[:, _ARMS] = joints[:, shoulders] + (donor[:, _ARMS] - donor[:, shoulders]) @ turn
    return result


def reshape(
    joints: Float[np.ndarray, "t 17 3"], landmarks: Landmarks, rng: np.random.Generator, *, bodies: int = 1
) -> Float[np.ndarray, "t 17 3"]:
    """The same motion on a random body of the default height.

    Landmarks move only on the joints that the layout has, so the networks learn to keep the landmarks that come in,
    and to put the others in one standard place.
    """
    axes = trunk_axes(joints, _HIPS)
    joints = _with_build(joints, axes, bodies, rng)
    joints = _with_head(joints, axes, landmarks.present, bodies, rng)
    joints = _with_hips(joints, axes, landmarks, bodies, rng)
    offsets = symmetric_offsets(bodies, rng) * (_OFFSETS_M * landmarks.present)[:, None]
    offsets[:, _PELVIS] = offsets[:, _HIPS].mean(1)
    joints = joints + offsets @ axes
    stature = skeleton.stature(joints) if bodies > 1 else skeleton.stature(joints[::8]).mean(keepdims=True)
    return joints * (skeleton.DEFAULT_HEIGHT_M / stature)[:, None, None]


def symmetric_offsets(bodies: int, rng: np.random.Generator) -> Float[np.ndarray, "bodies 17 3"]:
    """Standard normal steps along `trunk_axes` that are their own mirror image."""
    offsets = rng.standard_normal((bodies, skeleton.NUM_JOINTS, 3))[:, _TWIN]
    offsets[..., 0] *= np.sign(skeleton.MIRRORED_JOINTS - np.arange(skeleton.NUM_JOINTS))
    return offsets


def _with_build(
    joints: Float[np.ndarray, "t 17 3"], axes: Float[np.ndarray, "t 3 3"], bodies: int, rng: np.random.Generator
) -> Float[np.ndarray, "t 17 3"]:
    """Other bone lengths, and a habit of holding each bone a little differently."""
    habit = 0.8 * symmetric_offsets(bodies, rng)[:, 1:] + 0.6 * rng.standard_normal((bodies, skeleton.NUM_BONES, 3))
    habit *= _POSTURE_RAD[:, None] * rng.uniform(0, 1.5, (bodies, 1, 1))
    habit[:, 3], habit[:, 0] = 0, 0  # the hips stay in line with the pelvis
    habit[:, _UPPER_ARMS] += rng.uniform(0, 0.16, (bodies, 1, 1)) * np.array([(1, 0, 0.7), (-1, 0, 0.7)])
    directions = _unit(_unit(graph.INCIDENCE @ joints) + habit @ axes)
    lengths = _LENGTHS_M * np.exp(_LENGTH_SPREADS * rng.standard_normal((bodies, skeleton.NUM_JOINTS))[:, _TWIN[1:]])
    return joints[:, :1] + _JOINTS_FROM_BONES @ (directions * lengths[..., None])


def _with_hips(
    joints: Float[np.ndarray, "t 17 3"],
    axes: Float[np.ndarray, "t 3 3"],
    landmarks: Landmarks,
    bodies: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, "t 17 3"]:
    """Moves the hips up the trunk and apart. The legs stay, but for a part of the widening."""
    rise = rng.normal(landmarks.hip_rise_m, 0.028, (bodies, 1)) * axes[:, 1]
    wider = (rng.normal(landmarks.hip_width_m, 0.026, (bodies, 1)) / 2 - _LENGTHS_M[0]) * axes[:, 0]
    joints[:, _PELVIS] = joints[:, _HIPS].mean(1) + rise
    joints[:, _SPINE] += rise / 2
    joints[:, _HIPS] += np.stack([rise + wider, rise - wider], 1)
    joints[:, _KNEES_AND_ANKLES] += (rng.random((bodies, 1)) * wider)[:, None] * [[1], [0.5], [-1], [-0.5]]
    return joints


def _with_head(
    joints: Float[np.ndarray, "t 17 3"],
    axes: Float[np.ndarray, "t 3 3"],
    present: Bool[np.ndarray, "17"],
    bodies: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, "t 17 3"]:
    """The captured head point lies below the crown. "Nose" is the tip of the nose in most layouts, but anything from
    there to the middle of the head in those that have all 17 joints."""
    neck, nose = joints[:, _HEAD] - joints[:, _THORAX], joints[:, _NOSE] - joints[:, _THORAX]
    on_neck = neck * (np.vecdot(nose, neck) / np.vecdot(neck, neck))[:, None]
    reach = rng.uniform(*((-0.4, 1.6) if present.all() else (1.2, 2.0) if present[_NOSE] else (1.3, 1.3)), (bodies, 1))
    joints[:, _NOSE] = joints[:, _THORAX] + on_neck * rng.uniform(0.85, 1.15, (bodies, 1)) + reach * (nose - on_neck)
    crown = (-0.1, 0.5) if present.all() else (-0.1, 0.25) if present[_HEAD] else (0.2, 0.2)
    joints[:, _HEAD] += neck * rng.uniform(*crown, (bodies, 1))
    # In most captures the head hardly turns; real people look around.
    turns = draws.sway(rng, (len(joints), 2), frames=120) * rng.random((bodies, 1)) * present[[_NOSE, _HEAD]].any()
    joints[:, _NOSE] += 0.02 * reach * turns[:, :1] * axes[:, 0]
    joints[:, [_NOSE, _HEAD]] += (turns[:, 1:] * axes[:, 2])[:, None] * [[0.012], [0.025]]
    return joints


def _unit(vectors: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-18)[..., None]


def _cross(a: Float[np.ndarray, "t 3"], b: Float[np.ndarray, "t 3"]) -> Float[np.ndarray, "t 3"]:
    """A third of the time of `np.cross` on short pieces."""
    return a[:, [1, 2, 0]] * b[:, [2, 0, 1]] - a[:, [2, 0, 1]] * b[:, [1, 2, 0]]
