"""The built-in body. At rest it stands on flat feet, with hanging arms and the thumbs forward."""

from collections.abc import Iterator

import numpy as np

from gntcn_jax import geometry
from gntcn_jax.body import anatomy
from gntcn_jax.body.tree import Body, Coordinate
from gntcn_jax.geometry import FLIP_X, FORWARD, LEFT, UP
from gntcn_jax.skeleton import WHOLE_BODY

# A node's parent, and the segment that it turns with. Left ones have a twin. The points of the skeleton are nodes.
_TREE = {
    "pelvis": ("", "pelvis"),
    "left_hip": ("pelvis", "left_thigh"),
    "left_knee": ("left_hip", "left_shank"),
    "left_ankle": ("left_knee", "left_foot"),
    **dict.fromkeys(("left_heel", "left_big_toe", "left_small_toe"), ("left_ankle", "")),
    "waist": ("pelvis", "waist"),
    "spine": ("waist", "chest"),
    "thorax": ("spine", "neck"),
    "skull": ("thorax", "head"),
    **dict.fromkeys(("nose", "head", "left_ear"), ("skull", "")),
    "left_collar": ("spine", "left_collar"),
    "left_shoulder": ("left_collar", "left_upper_arm"),
    "left_elbow": ("left_shoulder", "left_forearm"),
    "left_wrist": ("left_elbow", "left_hand"),
    **dict.fromkeys(("left_index", "left_pinky"), ("left_wrist", "")),
}
# In degrees about the left, up and forward axes: low, high, usual, spread. Turning about "left" tips a top forward.
_RANGES = {
    "left_hip": {LEFT: (-150, 45, -15, 90), UP: (-60, 70, 5, 20), FORWARD: (-40, 85, 3, 60)},
    "left_knee": {LEFT: (-3, 165, 20, 120)},
    "left_ankle": {LEFT: (-45, 70, 0, 40), UP: (-35, 40, 6, 10), FORWARD: (-35, 30, 0, 15)},
    "waist": {FORWARD: (-30, 30, 0, 10)},
    "spine": {LEFT: (-45, 75, 7, 30), UP: (-70, 70, 0, 30), FORWARD: (-45, 45, 0, 20)},
    "thorax": {LEFT: (-35, 60, 10, 10), FORWARD: (-35, 35, 0, 7)},
    "skull": {LEFT: (-70, 55, -10, 30), UP: (-90, 90, 0, 50), FORWARD: (-40, 40, 0, 15)},
    "left_collar": {UP: (-45, 35, 0, 15), FORWARD: (-25, 50, 0, 20)},
    "left_shoulder": {LEFT: (-140, 140, 30, 120), UP: (-130, 130, -10, 50), FORWARD: (-140, 140, -30, 120)},
    "left_elbow": {LEFT: (-160, 3, -30, 120)},
    "left_wrist": {LEFT: (-45, 45, 0, 15), UP: (-130, 110, -25, 50), FORWARD: (-85, 85, 0, 30)},
}
_ARM_MIDDLE_DEG = np.array([-40, 0, 45])
# Each component of a shape: the nodes whose offsets it changes, and by what share of them, or by how many metres.
_SHAPES = {
    ("left_hip",): 0.2,
    ("left_knee",): 0.06,
    ("left_ankle",): 0.05,
    ("spine",): 0.12,
    ("thorax", "left_collar"): 0.12,
    ("left_shoulder",): 0.1,
    ("left_elbow",): 0.06,
    ("left_wrist",): 0.06,
    ("skull",): 0.2,
    ("nose",): 0.4,
    ("head",): 0.25,
    ("left_ear",): 0.12,
    ("left_heel", "left_big_toe", "left_small_toe"): 0.05,
    ("left_index", "left_pinky"): 0.06,
}


def _both(name: str) -> list[str]:
    return [name, name.replace("left_", "right_")] if name.startswith("left_") else [name]


def _offset(name: str) -> np.ndarray:
    if name.startswith("right_"):
        return FLIP_X * _offset(name.replace("right_", "left_"))
    if name in ("waist", "skull", "left_collar"):
        return {"waist": np.zeros(3), "skull": np.array([0, anatomy.NECK_M, 0]), "left_collar": _offset("thorax")}[name]
    if (on_end := anatomy.ON_ENDS_M[WHOLE_BODY[name]]).any():
        return on_end
    sideways = {"left_hip": (1.2, 0, 0), "left_shoulder": (np.cos(anatomy.COLLAR_RAD), np.sin(anatomy.COLLAR_RAD), 0)}
    return anatomy.LENGTHS_M[WHOLE_BODY[name]] * np.array(sideways.get(name, (0, -1 if "left_" in name else 1, 0)))


def _coordinates() -> Iterator[Coordinate]:
    for left, ranges in _RANGES.items():
        for node in _both(left):
            for axis, degrees in ranges.items():
                sign = -1 if node != left and axis != LEFT else 1
                low, high, usual, spread = np.radians(degrees).tolist()
                yield Coordinate(node, axis, *sorted((sign * low, sign * high)), sign * usual, spread)  # type: ignore[call-arg]


def _build() -> Body:
    tree = {
        name: [each.replace("left_", "right_") if name != left else each for each in entry]
        for left, entry in _TREE.items()
        for name in _both(left)
    }
    nodes, offsets = tuple(tree), np.array([_offset(name) for name in tree], np.float32)
    shapes = [
        share * np.isin(nodes, [name for left in lefts for name in _both(left)]) for lefts, share in _SHAPES.items()
    ]
    middles = np.zeros((len(nodes), 3))
    middles[[nodes.index(name) for name in _both("left_shoulder")]] = np.radians(
        [_ARM_MIDDLE_DEG, -FLIP_X * _ARM_MIDDLE_DEG]
    )
    return Body(
        nodes=nodes,
        parents=np.array([nodes.index(parent) if parent else -1 for parent, _ in tree.values()]),
        offsets=offsets,
        shapes=np.array(shapes, np.float32)[..., None] * offsets,
        middles=geometry.rotation(middles).astype(np.float32),
        coordinates=tuple(_coordinates()),
        to_points=np.eye(len(nodes), dtype=np.float32)[[nodes.index(name) for name in WHOLE_BODY.names]],
        segments=tuple(segment for _, segment in tree.values()),
    )


HUMAN = _build()
