"""The body as animators' tools want it. Metres; at rest it stands in a T, y up, facing +z."""

import dataclasses
import logging
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry, skeleton
from gntcn_jax.body import HUMAN, anatomy, fitting
from gntcn_jax.geometry import FLIP_X, Z_UP_TO_Y_UP
from gntcn_jax.motion import Motion

LEFT, UP, FORWARD = np.eye(3)
JOINT_BONES = (
    *("Hips", "RightUpLeg", "RightLeg", "RightFoot", "LeftUpLeg", "LeftLeg", "LeftFoot"),
    *("Spine", "Neck", "Nose", "HeadTop"),
    *("LeftArm", "LeftForeArm", "LeftHand", "RightArm", "RightForeArm", "RightHand"),
)
"""The bone that starts at each of our joints. The names are those of MotionBuilder and Mixamo."""
TOLERANCE_M = 0.01

_BALL_OF_FOOT, _TOES, _HAND = np.array([(0, -0.039, 0.08), (0, 0, 0.035), (0.108, 0, 0)])
"""In statures (after Drillis and Contini 1966)."""
_TOES_LEAVE, _MOST_TOE_SINE, _TOES_SPRING_S = (0.035, 0.07), 0.8, 0.04

_log = logging.getLogger(__name__)
Joints = dict[str, Float[np.ndarray, "t 3"]]
Turns = dict[str, Rotation]
"""Of the body's nodes, from its own rest pose to the world."""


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
    """`of`, with a warning if the bones' lengths vary too much for a rig."""
    rig, points = of(motion), motion.joints @ Z_UP_TO_Y_UP.T
    posed = np.stack([rig.position(rig.bones[name]) for name in JOINT_BONES], 1)
    if (error := np.linalg.norm(posed - points, axis=-1).mean()) > TOLERANCE_M:
        _log.warning(
            f"the bones of track {motion.track} change their lengths, so its rig lies {1000 * error:.0f} mm from the "
            "joints on average; refined poses have fixed lengths"
        )
    return rig


def of(motion: Motion) -> Rig:
    """Bones turn as the body's nodes do, and have their median lengths.

    Poses that come without the body's are fitted to it. So that these too keep their joints, each bone is then aimed.
    """
    points = motion.points @ Z_UP_TO_Y_UP.T
    nodes = fitting.node_rotations(HUMAN, points, motion.pose)
    turns = {name: Rotation.from_matrix(nodes[:, node]) for node, name in enumerate(HUMAN.nodes)}
    points = points[:, : len(skeleton.JOINTS)]
    joints = dict(zip(skeleton.JOINT_NAMES, points.swapaxes(0, 1), strict=True))
    stature = motion.height_m
    lower, upper = joints["spine"] - joints["pelvis"], joints["thorax"] - joints["spine"]
    hips, chest, third = _aimed(turns["waist"], UP, lower), _aimed(turns["spine"], UP, upper), _length(upper) / 3 * UP
    legs = [bone for side in ("left", "right") for bone in _leg(joints, turns, side, hips, motion)]
    bones = [
        Bone("Hips", None, -sum(bone.offset[1] for bone in legs) / 2 * UP, hips),
        *legs,
        Bone("Spine", "Hips", _length(lower) * UP, chest),
        Bone("Spine1", "Spine", third, chest),
        Bone("Spine2", "Spine1", third, chest),
        *_head(joints, turns, third),
        *(bone for side in ("left", "right") for bone in _arm(joints, turns, side, chest, third, stature)),
    ]
    return Rig({bone.name: bone for bone in bones}, joints["pelvis"])


def _length(vectors: Float[np.ndarray, "t 3"]) -> float:
    return float(np.median(geometry.length(vectors)))


def _aimed(turn: Rotation, rest: Float[np.ndarray, "3"], direction: Float[np.ndarray, "t 3"]) -> Rotation:
    return turn * Rotation.from_matrix(geometry.swing(rest, turn.inv().apply(direction)))


def _sided(left: Float[np.ndarray, "3"], side: str) -> Float[np.ndarray, "3"]:
    return left if side == "left" else FLIP_X * left


def _girdle(
    joints: Joints, hub: str, side: str, joint: str, parent: Rotation
) -> tuple[Float[np.ndarray, "3"], Rotation]:
    """The offset and the rotation of a collarbone or half a pelvis. At rest it lies as both sides do on average."""
    left, right = (parent.inv().apply(joints[f"{each}_{joint}"] - joints[hub]).mean(0) for each in ("left", "right"))
    rest = _sided(geometry.unit(left + FLIP_X * right + 1e-6 * LEFT), side)
    direction = joints[f"{side}_{joint}"] - joints[hub]
    return _length(direction) * rest, _aimed(parent, rest, direction)


def _leg(joints: Joints, turns: Turns, side: str, hips: Rotation, motion: Motion) -> Iterator[Bone]:
    stature = motion.height_m
    thigh, shank = np.diff([joints[f"{side}_{part}"] for part in ("hip", "knee", "ankle")], axis=0)
    (to_hip, girdle), name, foot = _girdle(joints, "pelvis", side, "hip", hips), side.title(), turns[f"{side}_ankle"]
    yield Bone(f"{name[0]}HipJoint", "Hips", np.zeros(3), girdle)
    yield Bone(f"{name}UpLeg", f"{name[0]}HipJoint", to_hip, _aimed(turns[f"{side}_hip"], -UP, thigh))
    yield Bone(f"{name}Leg", f"{name}UpLeg", -_length(thigh) * UP, _aimed(turns[f"{side}_knee"], -UP, shank))
    yield Bone(f"{name}Foot", f"{name}Leg", -_length(shank) * UP, foot)
    # No point shows the toes, but as a heel lifts they stay flat on the ground.
    pitch = np.arcsin(np.clip(-foot.apply(FORWARD)[:, 1], 0, _MOST_TOE_SINE))
    ball = (joints[f"{side}_ankle"] + foot.apply(stature * _BALL_OF_FOOT))[:, 1]
    bend = gaussian_filter1d(pitch * np.interp(ball / stature, _TOES_LEAVE, (1, 0)), _TOES_SPRING_S * motion.fps)
    toes = foot * Rotation.from_rotvec(np.outer(-bend, LEFT))
    yield Bone(f"{name}ToeBase", f"{name}Foot", stature * _BALL_OF_FOOT, toes, stature * _TOES)


def _arm(
    joints: Joints, turns: Turns, side: str, chest: Rotation, to_thorax: Float[np.ndarray, "3"], stature: float
) -> Iterator[Bone]:
    arm, forearm = np.diff([joints[f"{side}_{part}"] for part in ("shoulder", "elbow", "wrist")], axis=0)
    (to_shoulder, girdle), name, out = (
        _girdle(joints, "thorax", side, "shoulder", chest),
        side.title(),
        _sided(LEFT, side),
    )
    hanging = Rotation.from_matrix(geometry.swing(out, -UP))
    upper, lower, hand = (turns[f"{side}_{part}"] * hanging for part in ("shoulder", "elbow", "wrist"))
    yield Bone(f"{name}Shoulder", "Spine2", to_thorax, girdle)
    yield Bone(f"{name}Arm", f"{name}Shoulder", to_shoulder, _aimed(upper, out, arm))
    # A forearm turns over along its length, so its one bone takes half of the hand's twist.
    x, _, _, w = (lower.inv() * hand).as_quat(canonical=True).T
    lower = _aimed(lower, out, forearm) * Rotation.from_rotvec(np.outer(np.arctan2(x, w), LEFT))
    yield Bone(f"{name}ForeArm", f"{name}Arm", _length(arm) * out, lower)
    yield Bone(f"{name}Hand", f"{name}ForeArm", _length(forearm) * out, hand, stature * _sided(_HAND, side))


def _head(joints: Joints, turns: Turns, to_thorax: Float[np.ndarray, "3"]) -> Iterator[Bone]:
    """A rigid head, which turns about a point behind the nose and under the crown."""
    face = joints["head"] - joints["nose"]
    rest_face = np.median(turns["skull"].inv().apply(face), 0) * (0, 1, 1) + 1e-6 * UP
    head = _aimed(turns["skull"], rest_face, face)
    nose = (anatomy.ON_ENDS_M[skeleton.JOINTS["head"]] - rest_face) * FORWARD
    neck = joints["nose"] - head.apply(nose) - joints["thorax"]
    yield Bone("Neck", "Spine2", to_thorax, _aimed(turns["thorax"], UP, neck))
    yield Bone("Head", "Neck", _length(neck) * UP, head)
    yield Bone("HeadTop", "Head", nose + rest_face, head, 0.01 * UP)
    yield Bone("Nose", "Head", nose, head, 0.01 * FORWARD)
