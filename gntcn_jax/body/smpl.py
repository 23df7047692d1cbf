"""SMPL (Loper et al. 2015) as a body: its joints, and the vertices that stand for our other points."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial.transform import Rotation

from gntcn_jax import checks, skeleton
from gntcn_jax.body import anatomy
from gntcn_jax.body.fitting import Motion
from gntcn_jax.body.tree import Body, Coordinate
from gntcn_jax.errors import InputError, blaming
from gntcn_jax.formats import npz, safe_pickle
from gntcn_jax.geometry import FORWARD, LEFT, UP
from gntcn_jax.skeleton import WHOLE_BODY

PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21)
NUM_JOINTS, NUM_BETAS = len(PARENTS), 10
# In SMPL's order: each joint, under our name if it is one of our points, and the segment that it turns with.
_JOINTS = {
    name.format(side): segment.format(side)
    for name, segment in (
        *(("root", "pelvis"), ("{}_hip", "{}_thigh"), ("waist", "waist"), ("{}_knee", "{}_shank"), ("spine", "chest")),
        *(("{}_ankle", "{}_foot"), ("chest", ""), ("{}_ball", ""), ("thorax", "neck"), ("{}_collar", "{}_collar")),
        *(("skull", "head"), ("{}_shoulder", "{}_upper_arm"), ("{}_elbow", "{}_forearm"), ("{}_wrist", "{}_hand")),
        ("{}_palm", ""),
    )
    for side in ("left", "right")
}
_ARRAYS = ("v_template", "shapedirs", "J_regressor", "weights", "kintree_table")
_SPREADS_RAD = {"hip": 1.0, "shoulder": 1.5, "knee": 0.1, "elbow": 0.1, "wrist": 0.4, "ankle": 0.4, "skull": 0.5}
_STIFF_RAD, _HINGE_RAD = 0.2, 2.0
_HINGES = {("left_knee", LEFT): 1, ("right_knee", LEFT): 1, ("left_elbow", UP): -1, ("right_elbow", UP): 1}
"""The way in which each bends."""


def read(path: Path) -> Body:
    """Reads a model's `.pkl`, running none of its code, or its `.npz`."""
    with (_unpickled if path.suffix.lower() == ".pkl" else npz.opened)(path) as arrays:
        npz.require(arrays, *_ARRAYS)
        parents = checks.array("kintree_table", arrays["kintree_table"], (2, None), np.int64)[0]
        if tuple(parents[1:]) != PARENTS[1:]:
            raise InputError(f"its tree of {len(parents)} joints is not SMPL's (SMPL+H and SMPL-X are not read)")
        vertices = checks.array("v_template", arrays["v_template"], (None, 3), np.float32)
        shapes = checks.array("shapedirs", arrays["shapedirs"], (len(vertices), 3, None), np.float32)
        regressor = checks.array("J_regressor", arrays["J_regressor"], (NUM_JOINTS, len(vertices)), np.float32)
        skin = checks.array("weights", arrays["weights"], (len(vertices), NUM_JOINTS), np.float32)
        if shapes.shape[-1] < NUM_BETAS:
            raise InputError(f"shapedirs has {shapes.shape[-1]} shapes, and {NUM_BETAS} are needed")
        if not len(head := np.flatnonzero(skin.argmax(-1) == list(_JOINTS).index("skull"))):
            raise InputError("weights tie no vertex to the head")
    return _body(np.dstack([vertices, shapes[..., :NUM_BETAS]]), regressor, head)


@contextlib.contextmanager
def _unpickled(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    """The official download keeps its shapes in chumpy's arrays, and its regressor in SciPy's sparse columns."""
    with blaming(path):
        model = safe_pickle.loads(path.read_bytes(), inert=("chumpy", "scipy"))
        try:
            arrays = {name: getattr(model[name], "x", model[name]) for name in _ARRAYS}
            if isinstance(sparse := arrays["J_regressor"], safe_pickle.Inert):
                parts = vars(sparse)
                columns = np.arange(len(arrays["v_template"]))
                arrays["J_regressor"] = np.zeros((NUM_JOINTS, len(columns)))
                of_entry = columns[np.searchsorted(parts["indptr"], np.arange(len(parts["data"])), "right") - 1]
                arrays["J_regressor"][parts["indices"], of_entry] = parts["data"]
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"is no SMPL model of {NUM_JOINTS} joints ({error!r})") from None
        yield arrays


def _body(
    vertices: Float[np.ndarray, "v 3 11"], regressor: Float[np.ndarray, "24 v"], head: Int[np.ndarray, "h"]
) -> Body:
    """`vertices` are the mean ones, and then what each beta adds. The nose and the crown are the head's foremost and
    highest; heels, toes, ears and knuckles lie as on the built-in body."""
    nodes, parents = [*_JOINTS, "nose", "head", *skeleton.LANDMARK_NAMES], list(PARENTS)
    places = np.concatenate(
        [np.tensordot(regressor, vertices, 1), vertices[head[vertices[head, :, 0].argmax(0)[[FORWARD, UP]]]]]
    )
    parents += 2 * [nodes.index("skull")]
    steps = list(places - places[parents] * (np.array(parents) >= 0)[:, None, None])
    for name in skeleton.LANDMARK_NAMES:
        carrier, step = WHOLE_BODY.tree[name], anatomy.ON_ENDS_M[WHOLE_BODY[name]]
        if carrier.endswith("wrist"):  # SMPL rests with its arms out and its palms down
            step = np.array([-step[UP] * WHOLE_BODY.side[WHOLE_BODY[name]], 0, step[FORWARD]])
        parents.append(nodes.index("skull" if carrier == "nose" else carrier))
        steps.append(np.pad(step[:, None], ((0, 0), (0, NUM_BETAS))))
    eye, offsets = np.eye(len(nodes), dtype=np.float32), np.array(steps, np.float32)
    pelvis = eye[[nodes.index("left_hip"), nodes.index("right_hip")]].mean(0)
    return Body(
        nodes=tuple(nodes),
        parents=np.array(parents),
        offsets=offsets[..., 0],
        shapes=np.moveaxis(offsets[..., 1:], -1, 0),
        middles=np.tile(np.eye(3, dtype=np.float32), (len(nodes), 1, 1)),
        coordinates=tuple(
            _coordinate(name, axis)
            for name in list(_JOINTS)[1:]
            if not name.endswith(("ball", "palm"))
            for axis in range(3)
        ),
        to_points=np.array([eye[nodes.index(name)] if name != "pelvis" else pelvis for name in WHOLE_BODY.names]),
        segments=(*_JOINTS.values(), *[""] * (len(nodes) - NUM_JOINTS)),
        sized=True,
    )


def _coordinate(node: str, axis: int) -> Coordinate:
    if sign := _HINGES.get((node, axis)):
        return Coordinate(node, axis, *sorted((-0.2 * sign, 2.9 * sign)), 0, _HINGE_RAD)  # type: ignore[call-arg]
    return Coordinate(node, axis, -np.pi, np.pi, 0, _SPREADS_RAD.get(node.rpartition("_")[2], _STIFF_RAD))


def parameters(
    body: Body, motion: Motion, shape: Float[np.ndarray, "10"], height_m: float
) -> dict[str, Float[np.ndarray, "#n _"]]:
    """What `Poses.body` keeps of one person's motion in the camera frame."""
    vectors, scale = body.rotation_vectors(motion.pose)[:, :NUM_JOINTS], height_m / body.stature(shape[None])
    vectors[:, 0], steps = Rotation.from_matrix(motion.rotation).as_rotvec(), body.steps(shape)
    root = motion.position - scale * (motion.rotation @ steps[1:3].mean(0))  # the hips hang on the root
    pose, trans = vectors.reshape(len(root), -1), root - scale * steps[0]
    return {"smpl_betas": shape[None], "smpl_pose": pose, "smpl_trans": trans, "smpl_scale": scale[None]}
