"""The body in OpenSim's terms: the segments and coordinates of Rajagopal et al.'s full-body model (2016).

Its axes point forward, up and right. Its three-axis joints turn about z, then x, then y.
"""

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry, skeleton
from gntcn_jax.body import fitting
from gntcn_jax.body.human import HUMAN
from gntcn_jax.body.limbs import HIPS, KNEES, PELVIS, SHOULDERS
from gntcn_jax.geometry import FORWARD, UP

SIDES = {"r": "right", "l": "left"}
ANGLE_NAMES = (
    *("pelvis_tilt", "pelvis_list", "pelvis_rotation"),
    *(
        f"{name}_{side}"
        for side in SIDES
        for name in ("hip_flexion", "hip_adduction", "hip_rotation", "knee_angle", "ankle_angle")
    ),
    *("lumbar_extension", "lumbar_bending", "lumbar_rotation"),
    *(f"{name}_{side}" for side in SIDES for name in ("arm_flex", "arm_add", "arm_rot", "elbow_flex")),
)
HIPS_M = np.array([-0.0563, -0.0785, 0])
"""From the origin of the model's pelvis to between its hips."""
LUMBAR_M = np.array([-0.0444, 0.16, 0])
"""From between the model's hips to the joint of its back."""
HEIGHT_M = 1.7
"""The model's."""

TO_OURS = np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]])
"""From the model's axes to left, up and forward."""
_LOWER_BACK_RAD = np.radians(4)
"""How far the line from the hips to the spine leans back in someone whose pelvis is level."""
_TUCKED_SHARE = 1 / 8
"""No point shows the tilt of the pelvis. As both thighs rise towards the trunk, the lower back does this much of it."""
_NODES = {"femur": "hip", "tibia": "knee", "calcn": "ankle", "humerus": "shoulder", "radius": "elbow", "hand": "wrist"}
_ALONG_THE_WAY_RAD, _FAR_ENOUGH = np.radians(45), 0.5

Segments = dict[str, Float[np.ndarray, "t 3 3"]]
"""The rotation of each from its own frame to that of the points."""


def segments(points: Float[np.ndarray, "t points 3"], pose: Float[np.ndarray, "t coordinates"] | None) -> Segments:
    """Of frames in a row. Without the body's `pose`, one is fitted to the points."""
    turns = fitting.node_rotations(HUMAN, points, pose) @ TO_OURS
    forward, up, _ = np.vecmat((points[:, KNEES] - points[:, HIPS]).sum(1), turns[:, 0]).T
    tucked = _TUCKED_SHARE * np.clip(np.arctan2(forward, -up), 0, 2.5) - _LOWER_BACK_RAD
    pelvis = turns[:, 0] @ geometry.rotation(np.outer(tucked, (0, 0, 1)))
    back = points[:, PELVIS] + np.median(skeleton.stature(points)) / HEIGHT_M * pelvis @ LUMBAR_M
    shoulders = points[:, SHOULDERS]
    torso = geometry.axes(shoulders.mean(1) - back, shoulders[:, 0] - shoulders[:, 1]).mT @ TO_OURS
    found = {"pelvis": pelvis, "torso": torso} | {
        f"{segment}_{letter}": turns[:, HUMAN.nodes.index(f"{side}_{node}")]
        for segment, node in _NODES.items()
        for letter, side in SIDES.items()
    }
    for side, sign in (("r", 1), ("l", -1)):  # the model rests with its palms forward
        found[f"hand_{side}"] = found[f"hand_{side}"] @ geometry.rotation(np.array([0, sign * np.pi / 2, 0]))
    return found


def heading(world: Float[np.ndarray, "t points 3"]) -> Float[np.ndarray, "3 3"]:
    """The turn about the vertical after which someone goes along +x; or faces it, unless they go ahead and far."""
    left = (world[:, HIPS[0]] - world[:, HIPS[1]]).mean(0)
    facing, way = np.array([left[1], -left[0], 0]), (world[-1, PELVIS] - world[0, PELVIS]) * (1, 1, 0)
    far = geometry.length(way) > _FAR_ENOUGH * np.median(skeleton.stature(world))
    x, y, _ = way if far and geometry.angle(facing, way) < _ALONG_THE_WAY_RAD else facing
    return geometry.rotation(np.array([0, 0, -np.arctan2(y, x)]))


def angles(turns: Segments) -> Float[np.ndarray, "t angles"]:
    """`ANGLE_NAMES` in degrees, from segments in a world with y up."""

    def ball(parent: str, child: str) -> Float[np.ndarray, "t 3"]:
        mirror = -1 if child.endswith("_l") else 1
        return geometry.euler_zxy(turns[parent].mT @ turns[child]) * (1, mirror, mirror)

    def hinge(parent: str, child: str, axis: int) -> Float[np.ndarray, "t"]:
        """How far the child's forward or upward axis has turned about the parent's z."""
        x, y, _ = np.vecmat(turns[child][..., int(axis == UP)], turns[parent]).T
        return np.arctan2(y, x) if axis == FORWARD else np.arctan2(-x, y)

    columns = [geometry.euler_zxy(turns["pelvis"])]
    for side in SIDES:
        femur, tibia, foot = (f"{segment}_{side}" for segment in ("femur", "tibia", "calcn"))
        columns += [ball("pelvis", femur), -hinge(femur, tibia, UP), hinge(tibia, foot, FORWARD)]
    columns.append(ball("pelvis", "torso"))
    for side in SIDES:
        columns += [ball("torso", f"humerus_{side}"), hinge(f"humerus_{side}", f"radius_{side}", UP)]
    return np.degrees(np.column_stack(columns))


def of_track(
    world: Float[np.ndarray, "t points 3"], pose: Float[np.ndarray, "t coordinates"] | None
) -> Float[np.ndarray, "t angles"]:
    """The `angles` of someone in a world with z up. The pelvis's are against their own `heading`."""
    return angles(segments(world @ (geometry.Z_UP_TO_Y_UP @ heading(world)).T, pose))
