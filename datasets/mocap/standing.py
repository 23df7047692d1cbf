"""Takes out each performer's constant offsets, which their markers' places left in the fitted skeleton.

CMU's performers stand on knees that read 15 to 30 degrees, with elbows alike, and their spines and collar bones differ
more than people do. From the front a bend cannot be seen, so the networks would answer with those offsets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from datasets.mocap import ends
from gntcn_jax import geometry, smoothing
from gntcn_jax.body import anatomy, limbs
from gntcn_jax.body.limbs import ANKLES, HIPS, KNEES, PELVIS, SHOULDERS, SIDES, SPINE, THORAX, WRISTS
from gntcn_jax.geometry import FORWARD, LEFT, UP, dot, turned, unit
from gntcn_jax.skeleton import JOINTS
from gntcn_jax.training import bodies, captures
from gntcn_jax.training.captures import FEET, HANDS, HEAD, Capture


class Posture(NamedTuple):
    """Pairs of angles: left and right, or the lower and the upper spine."""

    knees: Float[np.ndarray, "*t 2"]
    elbows: Float[np.ndarray, "*t 2"]
    toes_up: Float[np.ndarray, "*t 2"]
    spine_forward: Float[np.ndarray, "*t 2"]
    shoulders_up: Float[np.ndarray, "*t 2"]
    shoulders_forward: Float[np.ndarray, "*t 2"]


STANDARD = np.radians([(4, 4), (6, 6), (0, 0), (-4, 3), 2 * [np.degrees(anatomy.COLLAR_RAD)], (-2, -2)])
"""Each row is a field of `Posture`. As in UI-PRMD, whose joint centres come from a clinical marker model."""
_QUANTILES = Posture._make(np.full(2, each) for each in (0.25, 0.03, 0.5, 0.5, 0.5, 0.5))
"""People often stand on a bent leg, and seldom stretch an arm."""
_ENOUGH_FRAMES = 30
_UNCHANGED_RAD = np.radians(140)
"""The offset fades with flexion: CMU's knees read 10 degrees too many at the peak of a swing, and 20 in stance."""
_HYPEREXTENSION_RAD = np.radians(2)
_PRONATION_RAD, _GAZE_DOWN_RAD = np.radians(25), np.radians(4)


def corrected(performers: Sequence[Sequence[Capture]]) -> list[list[Capture]]:
    """The motions of one collection, by performer. One who hardly stands gets the others' usual correction."""
    own, frames = np.stack([_usual_posture(motions) for motions in performers], 1)
    known = np.ma.masked_array(own, frames < _ENOUGH_FRAMES)
    usual = np.ma.median(known, axis=0).filled(STANDARD)
    postures = usual + (own - usual) * frames / (frames + _ENOUGH_FRAMES)
    return [
        _with_ends_aligned([_straightened(motion, Posture(*posture)) for motion in motions])
        for motions, posture in zip(performers, postures, strict=True)
    ]


def _usual_posture(motions: Sequence[Capture]) -> Float[np.ndarray, "2 6 2"]:
    """Each angle's usual value, and the number of frames that tell it."""
    angles, weights = np.concatenate([_posture(motion) for motion in motions], 2)
    usual = np.zeros(STANDARD.shape)
    for row, side in np.ndindex(usual.shape):
        values, weight = angles[row, :, side], weights[row, :, side] + 1e-9
        usual[row, side] = np.quantile(values, _QUANTILES[row][side], weights=weight, method="inverted_cdf")
    return np.stack([usual, weights.sum(1)])


def _posture(motion: Capture) -> Float[np.ndarray, "2 6 t 2"]:
    """The angles in each frame, and how much they say about standing."""
    joints, legs, arms = motion.joints, limbs.legs(motion.joints), limbs.arms(motion.joints)
    chest, speed = limbs.trunk_axes(joints, SHOULDERS), ends.speed(joints)
    ahead = unit(geometry.cross(joints[:, HIPS[0]] - joints[:, HIPS[1]], ends.VERTICAL))[:, None]
    spine = unit(np.diff(joints[:, [PELVIS, SPINE, THORAX]], axis=1))
    collar = unit(joints[:, SHOULDERS] - joints[:, [THORAX]]) @ chest.mT
    sines = (motion.axes[:, FEET, FORWARD, 2], dot(spine, ahead), collar[..., UP], collar[..., FORWARD])
    angles = [legs.flexion, arms.flexion, *np.arcsin(np.clip(sines, -1, 1))]

    upright = chest[:, [UP], 2] > np.cos(np.radians(20))
    loaded = (speed[:, ANKLES] < 0.2) & (unit(joints[:, HIPS] - joints[:, ANKLES])[..., 2] > 0.95)
    stance = upright * loaded * (legs.flexion < np.radians(45)) * (speed[:, [PELVIS]] < 1.7)
    flat = loaded * (ends.speed(motion.axes[:, FEET, FORWARD]) < 0.5)
    standing = stance.any(1, keepdims=True) * np.where(speed[:, [PELVIS]] < 0.2, 1, 0.2)
    hanging = upright * (arms.upper[..., 2] < -0.8)
    weights = np.broadcast_arrays(stance, 0.1 * upright, flat, standing, hanging, hanging)
    return np.stack([angles, weights])


def _straightened(motion: Capture, usual: Posture) -> Capture:
    joints, axes, standard = motion.joints, motion.axes.copy(), Posture(*STANDARD)
    legs, arms, chest = limbs.legs(joints), limbs.arms(joints), limbs.trunk_axes(joints, SHOULDERS)
    change = Posture(*(STANDARD - usual)[..., None])

    turns = np.zeros(joints.shape)  # of the bone that ends at each joint
    knee = legs.hinge * _flexion_change(legs.flexion, usual.knees, standard.knees)[..., None]
    turns[:, KNEES], turns[:, ANKLES] = -knee / 2, knee / 2
    turns[:, WRISTS] = arms.hinge * _flexion_change(arms.flexion, usual.elbows, standard.elbows)[..., None]
    turns[:, [SPINE, THORAX]] = change.spine_forward * chest[:, [LEFT]]
    turns[:, SHOULDERS] = SIDES[:, None] * (
        change.shoulders_up * chest[:, [FORWARD]] - change.shoulders_forward * chest[:, [UP]]
    )
    joints = joints[:, :1] + JOINTS.ancestry[:, 1:] @ turned(JOINTS.incidence @ joints, turns[:, 1:])
    axes[:, FEET] = turned(axes[:, FEET], -(change.toes_up * axes[:, FEET, LEFT])[:, :, None])

    before = ends.planted(motion._replace(axes=axes))  # the captured ankles are the ones that stay put
    after = before._replace(joints=joints.astype(np.float32))
    feet, captured = bodies.contact_points(after), bodies.contact_points(before)
    moved = captures.replanted(after.joints, feet, captured, before.contact)
    moved[..., 2] = after.joints[..., 2] + _height_change(feet, captured, before.contact)[:, None]
    return after._replace(joints=moved)


def _flexion_change(
    flexion: Float[np.ndarray, "t 2"], usual: Float[np.ndarray, "2"], standard: Float[np.ndarray, "2"]
) -> Float[np.ndarray, "t 2"]:
    fading = np.clip((_UNCHANGED_RAD - flexion) / np.maximum(_UNCHANGED_RAD - usual, 1), 0, None)
    return np.maximum((standard - usual) * fading, np.minimum(-_HYPEREXTENSION_RAD - flexion, 0))


def _height_change(
    feet: Float[np.ndarray, "t 4 3"], captured: Float[np.ndarray, "t 4 3"], contact: Float[np.ndarray, "t 4"]
) -> Float[np.ndarray, "t"]:
    """What keeps planted feet at their captured height. Summing steps, as along the floor, would drift off it."""
    weight = contact.sum(1)
    change = (contact * (captured - feet)[..., 2]).sum(1) / np.maximum(weight, 1e-6)
    return smoothing.smooth(change[:, None, None], weight[:, None], frames=1)[:, 0, 0]


def _with_ends_aligned(motions: Sequence[Capture]) -> list[Capture]:
    """Turns the hands' and the head's axes by a constant each, so that on average they are held as people hold them."""
    agreement = np.zeros((len(captures.ENDS), 3, 3))
    for joints, axes, _ in motions:
        hands, chest = ends.relaxed_hands(joints), limbs.trunk_axes(joints, SHOULDERS)
        hands = turned(hands, -_PRONATION_RAD * SIDES[:, None, None] * hands[:, :, [UP]])
        head, upright = turned(chest, _GAZE_DOWN_RAD * chest[:, [LEFT]]), (chest[:, UP, 2] > 0.95) + 1e-3
        agreement[HANDS] += (hands @ axes[:, HANDS].mT).sum(0)
        agreement[HEAD] += np.tensordot(upright, head @ axes[:, HEAD].mT, 1)
    agreement[FEET] = np.eye(3)
    turns = geometry.nearest_rotation(agreement).astype(np.float32)
    return [motion._replace(axes=turns @ motion.axes) for motion in motions]
