"""Inverse kinematics in closed form: the motion of a body whose points lie near given ones."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry
from gntcn_jax.body import limbs
from gntcn_jax.body.limbs import HIPS, PELVIS, SHOULDERS, SIDES, SPINE, THORAX
from gntcn_jax.body.tree import Body
from gntcn_jax.geometry import FORWARD, LEFT, axes, cross, unit
from gntcn_jax.skeleton import JOINTS, WHOLE_BODY

_NOSE, _CROWN = JOINTS.indices("nose", "head")


class Motion(NamedTuple):
    """One row for each frame of each person."""

    position: Float[np.ndarray, "n 3"]
    """Of the pelvis."""
    rotation: Float[np.ndarray, "n 3 3"]
    """From the root's frame."""
    pose: Float[np.ndarray, "n coordinates"]


def guess(body: Body, points: Float[np.ndarray, "n points 3"]) -> Motion:
    """From frames in a row of the whole body, or of the joints alone; then feet and hands follow their limbs."""
    now, at_rest = segment_axes(points), segment_axes(body.rest[None, : points.shape[1]])
    rotation = np.empty((len(points), len(body.nodes), 3, 3))
    for node, (parent, segment) in enumerate(zip(body.parents, body.segments, strict=True)):
        rotation[:, node] = now[segment].mT @ at_rest[segment] if segment in now else rotation[:, parent]
    turning = np.unique([body.nodes.index(each.node) for each in body.coordinates])
    local = body.middles[turning].mT @ rotation[:, body.parents[turning]].mT @ rotation[:, turning]
    vectors = np.zeros(rotation.shape[:-1])
    vectors[:, turning] = (
        Rotation.from_matrix(local.reshape(-1, 3, 3), assume_valid=True).as_rotvec().reshape(len(points), -1, 3)
    )
    return Motion._make(each.astype(np.float32) for each in (points[:, PELVIS], rotation[:, 0], body.pose_of(vectors)))


def node_rotations(
    body: Body, points: Float[np.ndarray, "n points 3"], pose: Float[np.ndarray, "n coordinates"] | None
) -> Float[np.ndarray, "n nodes 3 3"]:
    """From each node's rest to the frame of the points. Without the `pose` that gave them, one is guessed."""
    root, pose = (_pelvis_axes(points).mT, pose) if pose is not None else guess(body, points)[1:]
    return root[:, None] @ body.frames(np.zeros(len(body.shapes), np.float32), pose).rotation


def _pelvis_axes(points: Float[np.ndarray, "n points 3"]) -> Float[np.ndarray, "n 3 3"]:
    hips = points[:, HIPS[0]] - points[:, HIPS[1]]
    return axes(cross(cross(hips, points[:, SPINE] - points[:, PELVIS]), hips), hips)


def segment_axes(points: Float[np.ndarray, "n points 3"]) -> dict[str, Float[np.ndarray, "n 3 3"]]:
    """Axes that turn with each segment. Where the points lie on one line and tell none, they are the frame's own."""

    def at(part: str) -> np.ndarray:
        return points[:, WHOLE_BODY.pair(part)]

    hips, shoulders = (points[:, pair[0]] - points[:, pair[1]] for pair in (HIPS, SHOULDERS))
    pelvis, spine, thorax, nose, crown = (points[:, joint] for joint in (PELVIS, SPINE, THORAX, _NOSE, _CROWN))
    chest, legs, arms = axes(thorax - spine, shoulders), limbs.legs(points), limbs.arms(points)
    whole = {
        "pelvis": _pelvis_axes(points),
        "waist": axes(spine - pelvis, hips),
        "chest": chest,
    }
    whole["neck"] = axes(crown - thorax, chest[:, LEFT])
    collars = SIDES[:, None] * (at("shoulder") - thorax[:, None])
    sided = {"collar": axes(cross(chest[:, [FORWARD]], collars), collars)}
    knees = legs.hinge
    if points.shape[1] > len(JOINTS):
        toes, ears = at("big_toe") - at("heel"), at("ear")
        sided["foot"] = axes(
            cross(toes, SIDES[:, None] * (at("small_toe") - at("big_toe"))), cross(at("ankle") - at("heel"), toes)
        )
        fingers = (at("index") + at("pinky")) / 2 - at("wrist")
        sided["hand"] = axes(-fingers, cross(-fingers, at("index") - at("pinky")))
        whole["head"] = axes(crown - ears.mean(1), ears[:, 0] - ears[:, 1])
        knees = cross(legs.upper, legs.lower) + 0.25 * sided["foot"][:, :, LEFT]
    else:
        whole["head"] = axes(crown - thorax, unit(cross(crown - thorax, nose - thorax)) + chest[:, LEFT])
    sided |= {"thigh": axes(-legs.upper, knees), "shank": axes(-legs.lower, knees)}
    sided |= {"upper_arm": axes(-arms.upper, -arms.hinge), "forearm": axes(-arms.lower, -arms.hinge)}
    whole |= {
        f"{side}_{name}": both[:, index] for name, both in sided.items() for index, side in enumerate(("left", "right"))
    }
    return {
        name: np.where(geometry.length(each[:, [FORWARD]])[..., None] > 0.99, each, np.eye(3))
        for name, each in whole.items()
    }
