"""The built-in character: MakeHuman's base mesh and skin weights (CC0), stretched to each person's proportions."""

import dataclasses
import functools
import graphlib
import json
import logging
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int

from gntcn_jax import downloads, geometry
from gntcn_jax.animation.character import SIDES, Character, named_bones
from gntcn_jax.body.limbs import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS
from gntcn_jax.errors import InputError
from gntcn_jax.motion import Motion
from gntcn_jax.options import PathLike
from gntcn_jax.skeleton import DEFAULT_HEIGHT_M

_SHOWN = ("body", "helper-l-eye", "helper-r-eye")
_LIMBS = {
    ("UpLeg", "Leg"): (HIPS, KNEES),
    ("Leg", "Foot"): (KNEES, ANKLES),
    ("Arm", "ForeArm"): (SHOULDERS, ELBOWS),
    ("ForeArm", "Hand"): (ELBOWS, WRISTS),
}
_TRUNK = ("Hips", "Spine", "Spine1", "Spine2")
_STRETCH = (0.75, 1.35)
_HEAD_GROWTH = 0.45  # the power of the height that a head's size goes with: a child's is large
_SANDINGS = 80
_METRES = 0.1  # in one of the file's units


class Build(NamedTuple):
    """One person's proportions."""

    places: Float[np.ndarray, "bones 3"]
    stretch: Float[np.ndarray, "bones 4 4"]
    """What each bone does to the vertices that it carries."""


@dataclasses.dataclass(frozen=True, eq=False)
class Mannequin:
    """In metres, in an A pose. At rest every bone has the scene's axes."""

    names: list[str]
    parents: Int[np.ndarray, "bones"]
    """Each comes before its children."""
    places: Float[np.ndarray, "bones 3"]
    vertices: Float[np.ndarray, "v 3"]
    triangles: Int[np.ndarray, "f 3"]
    carriers: Int[np.ndarray, "v 4"]
    weights: Float[np.ndarray, "v 4"]

    def build(self, motion: Motion) -> Build:
        at, size = dict(zip(self.names, self.places, strict=True)), motion.height_m / self.vertices[:, 1].max()
        linear = np.tile(size * np.eye(3), (len(self.names), 1, 1))

        def stretch(bones: list[str], rest: np.ndarray, theirs: np.ndarray) -> None:
            gain = np.clip(np.median(geometry.length(theirs)) / size / geometry.length(rest), *_STRETCH) - 1
            linear[list(map(self.names.index, bones))] += (
                size * gain * np.outer(geometry.unit(rest), geometry.unit(rest))
            )

        joints = motion.joints
        for side in SIDES:
            for (bone, child), (starts, ends) in _LIMBS.items():
                stretch([side + bone], at[side + child] - at[side + bone], joints[:, ends] - joints[:, starts])
        trunk = (joints[:, SHOULDERS] - joints[:, HIPS]).mean(1)
        stretch(list(_TRUNK), (at["LeftArm"] - at["LeftUpLeg"]) * (0, 1, 0), trunk)
        stretch(
            ["Spine2", "LeftShoulder", "RightShoulder"],
            at["LeftArm"] - at["RightArm"],
            np.diff(joints[:, SHOULDERS], axis=1),
        )
        linear[self.names.index("Head")] *= (motion.height_m / DEFAULT_HEIGHT_M) ** (_HEAD_GROWTH - 1)

        places, moves = size * self.places, np.tile(np.eye(4), (len(self.names), 1, 1))
        for index, parent in list(enumerate(self.parents))[1:]:
            places[index] = places[parent] + linear[parent] @ (self.places[index] - self.places[parent])
        foot = self.names.index("LeftFoot")
        places[:, 1] += size * self.places[foot, 1] - places[foot, 1]
        moves[:, :3, :3], moves[:, :3, 3] = linear, places - np.matvec(linear, self.places)
        return Build(places, moves)

    def character(self, build: Build, *, whole: bool = True) -> Character:
        """Unless `whole`, with only the vertices of the feet, which are all that retargeting reads."""
        rows = slice(None) if whole else self.vertices[:, 1] < self.places[self.names.index("LeftFoot"), 1]
        blended = np.einsum("vk,vkij->vij", self.weights[rows], build.stretch[self.carriers[rows], :3])
        rest = np.tile(np.eye(4), (len(self.names), 1, 1))
        rest[:, :3, 3], vertices = build.places, np.matvec(blended[..., :3], self.vertices[rows]) + blended[..., 3]
        return Character(self.parents, rest, named_bones(dict(enumerate(self.names))), range(len(self.names)), vertices)


def available(model_dir: PathLike | None) -> Mannequin | None:
    """None, with a warning, if its file is not here and cannot be fetched."""
    try:
        return _read(downloads.fetch(downloads.BODY, model_dir, optional=True))
    except InputError as error:
        logging.getLogger(__name__).warning(f"people are shown as figures, without a body: {error}")
        return None


@functools.cache
def _read(path: Path) -> Mannequin:
    with zipfile.ZipFile(path) as archive:
        mesh, rig, skin = (archive.read(name).decode() for name in downloads.BODY_FILES)
    lines, group, quads = (
        [line.split() for line in mesh.splitlines() if line[:2] in ("v ", "f ", "g ")],
        "",
        dict[str, list](),
    )
    vertices = _METRES * np.array([line[1:] for line in lines if line[0] == "v"], float)
    for kind, *values in lines:
        group = values[0] if kind == "g" else group
        if kind == "f":
            quads.setdefault(group, []).append([int(corner.partition("/")[0]) - 1 for corner in values])
    used, faces = np.unique(np.concatenate([quads[group] for group in _SHOWN]), return_inverse=True)
    vertices[:, 1] -= vertices[used, 1].min()

    bones = json.loads(rig)["bones"]
    order = [
        name
        for name in graphlib.TopologicalSorter({name: [bone["parent"]] for name, bone in bones.items()}).static_order()
        if name
    ]
    heads = [bones[name]["head"] for name in order]
    places = [
        vertices[np.unique(quads[head["cube_name"]]) if head["strategy"] == "CUBE" else head["vertex_indices"]].mean(0)
        for head in heads
    ]
    weights = np.zeros((len(vertices), len(order)), np.float32)
    for name, pairs in json.loads(skin)["weights"].items():
        rows, values = np.reshape(pairs, (-1, 2)).T
        weights[rows.astype(int), order.index(name)] = values
    triangles, names = (
        faces.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
        [name.rpartition(":")[2] for name in order],
    )
    in_front = np.interp(vertices[used, 2] - places[names.index("Hips")][2], (0.05, 0.12), (0, 1))
    trunk = weights[used][:, np.isin(names, _TRUNK)].sum(1) * in_front
    carriers = np.argsort(-weights[used], axis=1)[:, :4]
    weights = np.take_along_axis(weights[used], carriers, 1)
    return Mannequin(
        names=names,
        parents=np.array([order.index(bones[name]["parent"]) if bones[name]["parent"] else -1 for name in order]),
        places=np.array(places),
        vertices=_sanded(vertices[used], triangles, trunk),
        triangles=triangles,
        carriers=carriers * (weights > 0),
        weights=weights / weights.sum(1, keepdims=True),
    )


def _sanded(
    vertices: Float[np.ndarray, "v 3"], triangles: Int[np.ndarray, "f 3"], strength: Float[np.ndarray, "v"]
) -> Float[np.ndarray, "v 3"]:
    """Smooth as a tailor's dummy: the one body stands for anybody."""
    edges = scipy.sparse.csr_array((np.ones(triangles.size), (triangles.ravel(), np.roll(triangles, 1, 1).ravel())))
    neighbours = scipy.sparse.diags_array(strength / edges.sum(1)) @ edges + scipy.sparse.diags_array(1 - strength)
    for _ in range(_SANDINGS):
        vertices = neighbours @ vertices
    return vertices
