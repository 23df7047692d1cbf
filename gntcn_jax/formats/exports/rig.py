"""A jointed humanoid that moves as our 17 joints do. Metres; at rest it stands in a T, y up, facing +z."""

import dataclasses
import logging
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton
from gntcn_jax.formats.exports.motion import WORLD_TO_Y_UP, Motion
from gntcn_jax.formats.exports.orientation import FORWARD, LEFT, UP, aim, hinged, swing, trunk, unit

JOINT_BONES = (
    *("Hips", "RightUpLeg", "RightLeg", "RightFoot", "LeftUpLeg", "LeftLeg", "LeftFoot"),
    *("Spine", "Neck", "Nose", "HeadTop"),
    *("LeftArm", "LeftForeArm", "LeftHand", "RightArm", "RightForeArm", "RightHand"),
)
"""The bone that starts at each of our joints. The names are those of MotionBuilder and Mixamo."""
TOLERANCE_M = 0.01

_NECK_SHARE = 0.4
"""Of the way from the base of the neck to the top of the head."""
_BALL_OF_FOOT, _TOES, _HAND = np.array([(0, -0.039, 0.08), (0, 0, 0.035), (0.108, 0, 0)])
"""Parts that no joint tells of, in statures (after Drillis and Contini 1966)."""
_MIDDLE_OF_ARM_REACH, _MIDDLE_OF_LEG_REACH = np.array([(1, -0.3, 0.5), (0.2, -1, 0.6)])
"""Swings are measured from these, which puts their one singular direction where no limb can point."""
_MIRROR = np.array([-1, 1, 1])

_log = logging.getLogger(__name__)
Joints = dict[str, Float[np.ndarray, "t 3"]]


@dataclasses.dataclass(frozen=True)
class Bone:
    name: str
    parent: str | None
    offset: Float[np.ndarray, "3"]
    """From the parent's start to this bone's, at rest, where all bones have the world's axes."""
    rotation: Rotation
    """Per frame, from the rest pose to the world."""
    tip: Float[np.ndarray, "3"] | None = None
    """Where a bone without children ends."""


@dataclasses.dataclass(frozen=True)
class Rig:
    bones: dict[str, Bone]
    """By name, depth first."""
    root: Float[np.ndarray, "t 3"]

    def children(self, bone: Bone) -> list[Bone]:
        return [each for each in self.bones.values() if each.parent == bone.name]

    def local_rotation(self, bone: Bone) -> Rotation:
        return self.bones[bone.parent].rotation.inv() * bone.rotation if bone.parent else bone.rotation

    def rest_position(self, bone: Bone) -> Float[np.ndarray, "3"]:
        """Where a bone starts when the T stands on the floor."""
        return bone.offset + (self.rest_position(self.bones[bone.parent]) if bone.parent else 0)

    def position(self, bone: Bone) -> Float[np.ndarray, "t 3"]:
        if bone.parent is None:
            return self.root
        parent = self.bones[bone.parent]
        return self.position(parent) + parent.rotation.apply(bone.offset)


def fit(motion: Motion) -> Rig:
    """Gives each bone its median length and, per frame, its direction. Warns if the lengths vary too much for that."""
    points = motion.joints @ WORLD_TO_Y_UP.T
    joints = dict(zip(skeleton.JOINT_NAMES, points.swapaxes(0, 1), strict=True))
    stature = float(np.median(skeleton.stature(points)))
    lower, upper = joints["spine"] - joints["pelvis"], joints["thorax"] - joints["spine"]
    hips = trunk(lower, joints["left_hip"] - joints["right_hip"])
    chest = trunk(upper, joints["left_shoulder"] - joints["right_shoulder"])
    third = _length(upper) / 3 * UP
    legs = [bone for side in ("left", "right") for bone in _leg(joints, side, hips, stature, motion.fps)]
    bones = [
        Bone("Hips", None, -sum(bone.offset[1] for bone in legs) / 2 * UP, hips),
        *legs,
        Bone("Spine", "Hips", _length(lower) * UP, chest),
        Bone("Spine1", "Spine", third, chest),
        Bone("Spine2", "Spine1", third, chest),
        *_head(joints, chest, third, motion.fps),
        *(bone for side in ("left", "right") for bone in _arm(joints, side, chest, third, stature, motion.fps)),
    ]
    rig = Rig({bone.name: bone for bone in bones}, joints["pelvis"])
    posed = np.stack([rig.position(rig.bones[name]) for name in JOINT_BONES], 1)
    if (error := np.linalg.norm(posed - points, axis=-1).mean()) > TOLERANCE_M:
        _log.warning(
            f"the bones of track {motion.track} change their lengths, so its rig lies {1000 * error:.0f} mm from the "
            "joints on average; refined poses have fixed lengths"
        )
    return rig


def _length(vectors: Float[np.ndarray, "t 3"]) -> float:
    return float(np.median(np.linalg.norm(vectors, axis=-1)))


def _girdle(
    joints: Joints, hub: str, side: str, joint: str, parent: Rotation
) -> tuple[Float[np.ndarray, "3"], Rotation]:
    """The offset and the rotation of a collarbone or half a pelvis. At rest it lies as both sides do on average."""
    left, right = (parent.inv().apply(joints[f"{each}_{joint}"] - joints[hub]).mean(0) for each in ("left", "right"))
    rest = _sided(unit(left + _MIRROR * right + 1e-6 * LEFT), side)
    direction = joints[f"{side}_{joint}"] - joints[hub]
    return _length(direction) * rest, aim(parent, rest, direction)


def _sided(left: Float[np.ndarray, "3"], side: str) -> Float[np.ndarray, "3"]:
    return left if side == "left" else _MIRROR * left


def _reaching(
    parent: Rotation, rest: Float[np.ndarray, "3"], middle: Float[np.ndarray, "3"], direction: Float[np.ndarray, "t 3"]
) -> Rotation:
    return aim(parent * swing(rest, middle), rest, direction)


def _leg(joints: Joints, side: str, hips: Rotation, stature: float, fps: float) -> Iterator[Bone]:
    thigh, shank = np.diff([joints[f"{side}_{part}"] for part in ("hip", "knee", "ankle")], axis=0)
    to_hip, girdle = _girdle(joints, "pelvis", side, "hip", hips)
    untwisted = _reaching(hips, -UP, _sided(_MIDDLE_OF_LEG_REACH, side), thigh)
    upper = hinged(untwisted, -UP, -FORWARD, shank, limit_deg=80, fps=fps)
    lower, name = aim(upper, -UP, shank), side.title()
    yield Bone(f"{name[0]}HipJoint", "Hips", np.zeros(3), girdle)
    yield Bone(f"{name}UpLeg", f"{name[0]}HipJoint", to_hip, upper)
    yield Bone(f"{name}Leg", f"{name}UpLeg", -_length(thigh) * UP, lower)
    yield Bone(f"{name}Foot", f"{name}Leg", -_length(shank) * UP, lower)
    yield Bone(f"{name}ToeBase", f"{name}Foot", stature * _BALL_OF_FOOT, lower, stature * _TOES)


def _arm(
    joints: Joints, side: str, chest: Rotation, to_thorax: Float[np.ndarray, "3"], stature: float, fps: float
) -> Iterator[Bone]:
    arm, forearm = np.diff([joints[f"{side}_{part}"] for part in ("shoulder", "elbow", "wrist")], axis=0)
    out = _sided(LEFT, side)
    to_shoulder, girdle = _girdle(joints, "thorax", side, "shoulder", chest)
    untwisted = _reaching(chest, out, _sided(_MIDDLE_OF_ARM_REACH, side), arm)
    upper = hinged(untwisted, out, FORWARD, forearm, limit_deg=130, fps=fps)
    lower, name = aim(upper, out, forearm), side.title()
    yield Bone(f"{name}Shoulder", "Spine2", to_thorax, girdle)
    yield Bone(f"{name}Arm", f"{name}Shoulder", to_shoulder, upper)
    yield Bone(f"{name}ForeArm", f"{name}Arm", _length(arm) * out, lower)
    yield Bone(f"{name}Hand", f"{name}ForeArm", _length(forearm) * out, lower, stature * _sided(_HAND, side))


def _head(joints: Joints, chest: Rotation, to_thorax: Float[np.ndarray, "3"], fps: float) -> Iterator[Bone]:
    """A rigid head, on a neck that ends inside it. At rest the crown is straight above the neck, the nose before it."""
    to_nose, to_crown = joints["nose"] - joints["thorax"], joints["head"] - joints["thorax"]
    face = to_crown - to_nose
    height, reach = max(_length(to_crown), 1e-6), _length(to_nose)
    nose_y = (height**2 + reach**2 - _length(face) ** 2) / (2 * height)
    nose = nose_y * UP + np.sqrt(max(reach**2 - nose_y**2, 0)) * FORWARD
    neck, rest_face = _NECK_SHARE * height * UP, height * UP - nose

    facing = hinged(aim(chest, UP, to_crown), UP, FORWARD, to_nose, limit_deg=90, fps=fps)
    head = aim(facing, rest_face + 1e-6 * UP, face)
    to_skull = to_nose - head.apply(nose - neck)
    yield Bone("Neck", "Spine2", to_thorax, aim(chest, UP, to_skull))
    yield Bone("Head", "Neck", neck, head)
    yield Bone("HeadTop", "Head", height * UP - neck, head, 0.01 * UP)
    yield Bone("Nose", "Head", nose - neck, head, 0.01 * FORWARD)
