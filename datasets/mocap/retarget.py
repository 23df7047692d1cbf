"""From a file's own skeleton, unit and axes to our 17 joints: metres, z up, the floor at 0, 30 frames a second."""

import dataclasses
import re

import numpy as np
from jaxtyping import Float
from scipy.interpolate import make_interp_spline

from datasets.mocap import ends
from datasets.mocap.rig import Rig
from gntcn_jax import skeleton
from gntcn_jax.body.limbs import ANKLES
from gntcn_jax.errors import InputError
from gntcn_jax.training.captures import Capture

METRES_PER_UNIT = (1.0, 0.0254 / 0.45, 0.0254, 0.01, 0.001)
"""Metres, CMU's unit, inches, centimetres and millimetres."""
STATURES_M = (1.1, 2.3)
"""Narrow enough that at most one unit fits."""

_LIMB_JOINTS = ("hip", "knee", "ankle", "shoulder", "elbow", "wrist")
_NAMINGS = (
    ("femur", "tibia", "foot", "humerus", "radius", "hand"),
    ("upleg", "leg", "foot", "arm", "forearm", "hand"),
    ("thigh", "shin", "foot", "shldr", "forearm", "hand"),
    ("thigh", "shin", "foot", "upperarm", "forearm", "hand"),
    ("thigh", "calf", "foot", "upperarm", "lowerarm", "hand"),
    _LIMB_JOINTS,
)
"""The nodes at `_LIMB_JOINTS`, as Acclaim, MotionBuilder, Daz, Blender, Unreal and Biovision name them."""
_NECKS = ("upperneck", "neck1", "neck", "neck01")
_ON_HEAD = {"nose": (0.009, 0.048), "head": (0.077, 0.0)}
"""Up and forward from the head's pivot, in statures. No skeleton has these two points."""
_Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def capture(rig: Rig) -> Capture:
    rig = _with_cgspeed_bones(rig)
    nodes, (positions, orientations) = _find_joints(rig), rig.pose()
    points = {name: positions[index] for name, index in nodes.items()}
    points["pelvis"] = (points["left_hip"] + points["right_hip"]) / 2
    points["spine"] = _midway([points["pelvis"], *positions[_chain(rig, nodes["thorax"])]])
    points["nose"] = points["head"]
    joints = np.stack([points[name] for name in skeleton.JOINT_NAMES], 1)

    stature = float(np.median(skeleton.stature(joints)))
    unit, axes = _unit(stature), _head_axes(points, orientations[nodes["head"]])
    for name, steps in _ON_HEAD.items():
        joints[:, skeleton.JOINT_NAMES.index(name)] += stature * axes @ steps

    lowest = positions.min(0)
    turn = _Y_UP_TO_Z_UP.T if _is_y_up(rig, nodes, points, lowest) else np.eye(3)
    toes = np.stack([_tip(rig, positions, nodes[f"{side}_ankle"]) for side in ("left", "right")], 1) - joints[:, ANKLES]
    turning = orientations[[nodes[name] for name in ("left_wrist", "right_wrist", "head")]].transpose(1, 0, 3, 2)
    joints = (joints @ turn - (0, 0, np.percentile((lowest @ turn)[:, 2], 5))) * unit

    kept = slice(int(_starts_at_rest(joints)), None)
    joints, toes, turning = (_resampled(each[kept], rig.fps) for each in (joints, toes @ turn, turning @ turn))
    return ends.capture(joints, toes=toes, hand_axes=turning[:, :2], head_axes=turning[:, 2])


def _tip(rig: Rig, positions: Float[np.ndarray, "nodes t 3"], index: int) -> Float[np.ndarray, "t 3"]:
    """The farthest of the nodes that hang on one."""
    below = [each for each in range(index, len(rig.nodes)) if index in _chain(rig, each)]
    return positions[max(below, key=lambda each: np.abs(positions[each] - positions[index]).sum())]


def _indices(rig: Rig) -> dict[str, int]:
    """By name, without punctuation or a prefix such as "mixamorig:"."""
    return {re.sub(r".*:|[^a-z0-9]", "", node.name): index for index, node in enumerate(rig.nodes)}


def _find_joints(rig: Rig) -> dict[str, int]:
    indices = _indices(rig)

    def first(*names: str) -> int:
        return next((indices[name] for name in names if name in indices), -1)

    for naming in _NAMINGS:
        nodes = {"thorax": first(*_NECKS), "head": first("head")} | {
            f"{side}_{joint}": first(side + part, side[0] + part, part + side, part + side[0])
            for joint, part in zip(_LIMB_JOINTS, naming, strict=True)
            for side in ("left", "right")
        }
        if min(nodes.values()) >= 0:
            return nodes
    known = "; ".join(", ".join(naming) for naming in _NAMINGS)
    raise InputError(f"its joint names are unknown. It needs neck, head, and the left and right of one of: {known}")


def _with_cgspeed_bones(rig: Rig) -> Rig:
    """Restores what cgspeed's MotionBuilder conversion of CMU drops: the thorax, and the forearm's last third."""
    indices, nodes = _indices(rig), list(rig.nodes)
    chest, hands = ("neck", "leftshoulder", "rightshoulder"), ("lefthand", "righthand")
    if not {"lhipjoint", "spine1", *chest, *hands} <= indices.keys() or nodes[indices["neck"]].offset.any():
        return rig
    thorax = nodes[indices["spine1"]].offset  # CMU's three bones of the back are equally long
    for name, missing in [(name, thorax) for name in chest] + [
        (name, nodes[indices[name]].offset / 2) for name in hands
    ]:
        node = nodes[indices[name]]
        nodes[indices[name]] = dataclasses.replace(node, translation=node.translation + missing)
    return dataclasses.replace(rig, nodes=nodes)


def _chain(rig: Rig, index: int) -> list[int]:
    """The nodes from above the root up to `index`."""
    chain = [index]
    while rig.nodes[chain[-1]].parent > 0:
        chain.append(rig.nodes[chain[-1]].parent)
    return chain[::-1]


def _midway(line: list[Float[np.ndarray, "t 3"]]) -> Float[np.ndarray, "t 3"]:
    """The point at half the length of a polyline."""
    distance = np.cumsum([0, *np.linalg.norm(np.diff(line, axis=0), axis=-1).mean(1)])
    index, fraction = divmod(np.interp(distance[-1] / 2, distance, np.arange(len(line))), 1)
    return (1 - fraction) * line[int(index)] + fraction * line[min(int(index) + 1, len(line) - 1)]


def _unit(stature: float) -> float:
    for unit in METRES_PER_UNIT:
        if STATURES_M[0] <= stature * unit <= STATURES_M[1]:
            return unit
    raise InputError(
        f"the body is {stature:.3g} units tall, which is not {STATURES_M[0]} to {STATURES_M[1]} m "
        "in metres, centimetres, millimetres, inches or CMU's unit"
    )


def _head_axes(points: dict[str, np.ndarray], orientation: Float[np.ndarray, "t 3 3"]) -> Float[np.ndarray, "t 3 2"]:
    """The head's up and forward: those of its own axes that on average agree best with the trunk's."""

    def nearest_axis(vectors: Float[np.ndarray, "t 3"], free: Float[np.ndarray, "3"]) -> Float[np.ndarray, "3"]:
        local = np.einsum("tji,tj->i", orientation, vectors) * free
        return np.sign(local) * (np.arange(3) == np.abs(local).argmax())

    up = nearest_axis(points["head"] - points["spine"], np.ones(3))
    left = nearest_axis(points["left_shoulder"] - points["right_shoulder"], 1 - np.abs(up))
    return orientation @ np.stack([up, np.cross(left, up)], -1)


def _is_y_up(rig: Rig, nodes: dict[str, int], points: dict[str, np.ndarray], lowest: Float[np.ndarray, "t 3"]) -> bool:
    """Files do not say whether y or z is up, and each clue can mislead, as in a clip of lying down. So three vote."""
    at_rest = rig.rest_position(nodes["head"]) - rig.rest_position(nodes["left_ankle"])
    body = (points["thorax"] - (points["left_ankle"] + points["right_ankle"]) / 2).mean(0)
    near_floor = -np.abs(lowest).mean(0)
    return sum(clue[1] >= clue[2] for clue in (at_rest, body, near_floor)) >= 2


def _starts_at_rest(joints: Float[np.ndarray, "t 17 3"]) -> bool:
    """Whether the body jumps from the first frame to the second, as when a converter adds a T-pose."""
    steps = np.linalg.norm(np.diff(joints[:3], axis=0), axis=-1).max(-1)
    return len(steps) == 2 and steps[0] > 0.1 + 5 * steps[1]


def _resampled(values: Float[np.ndarray, "t *rest"], fps: float) -> Float[np.ndarray, "m *rest"]:
    if len(values) == 1:
        return values
    step = round(fps / ends.FPS, 3)  # files round their frame time
    return make_interp_spline(np.arange(len(values)), values, k=1)(np.arange(0, len(values) - 1 + 1e-6, step))
