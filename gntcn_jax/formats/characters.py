"""A user's rigged glTF or VRM: its geometry, and copies of it in another document."""

import copy
import dataclasses
import functools
import graphlib
import struct
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry
from gntcn_jax.animation.character import Character, named_bones
from gntcn_jax.animation.retargeting import decomposed
from gntcn_jax.errors import InputError, blaming
from gntcn_jax.formats import gltf
from gntcn_jax.formats.gltf import Document

MAX_NODES = 5_000
_SHARED = ("materials", "textures", "samplers", "images", "meshes", "extensionsRequired")
_KEPT_OF_A_NODE = ("name", "mesh", "weights", "extras")
_MALFORMED = (ValueError, KeyError, IndexError, TypeError, AttributeError, RecursionError, struct.error)


@dataclasses.dataclass(frozen=True, eq=False)
class CharacterFile:
    document: Document
    character: Character
    start: Document
    """Holds what all copies share: meshes, materials and inverse bind matrices. The export goes on in it."""
    skins: list[dict[str, Any]]

    def add_copy(self) -> tuple[int, list[int], list[int]]:
        """Adds the nodes, at rest. Gives the index of the first, the roots, and the skinned meshes, which glTF wants
        at the top of the scene."""
        document, parents, rest = self.start, self.character.parents, self.character.rest
        first, skins, skinned = len(document.lists["nodes"]), len(document.lists["skins"]), []
        for skin in self.skins:
            document.add("skins", **skin | {"joints": [first + joint for joint in skin["joints"]]})
        loose = {index for index, node in enumerate(self.document.lists["nodes"]) if "skin" in node}
        loose -= {*parents.tolist(), *self.character.deforming}
        for index, node in enumerate(self.document.lists["nodes"]):
            fields = {name: node[name] for name in _KEPT_OF_A_NODE if name in node}
            fields |= {"skin": skins + node["skin"]} if "skin" in node else {}
            if index in loose:
                skinned.append(first + index)
            else:
                translation, rotation, scale = decomposed(
                    rest[index] if parents[index] < 0 else np.linalg.solve(rest[parents[index]], rest[index])
                )
                fields |= {
                    "translation": translation.tolist(),
                    "rotation": rotation.as_quat().tolist(),
                    "scale": scale.tolist(),
                }
            children = [first + child for child in node.get("children", ()) if child not in loose]
            document.add("nodes", **fields, **{"children": children} if children else {})
        return first, [first + int(root) for root in np.flatnonzero(parents < 0) if root not in loose], skinned


def read(path: Path) -> CharacterFile:
    with blaming(path):
        try:
            document = gltf.read(path)
            return CharacterFile(document, _character(document), *_shared(document))
        except InputError:
            raise
        except _MALFORMED as error:
            raise InputError(f"is not valid glTF ({error!r:.200})") from None


def _character(document: Document) -> Character:
    nodes, skins = document.lists["nodes"], document.lists["skins"]
    if not skins or len(nodes) > MAX_NODES:
        raise InputError(f"must have a skin, as a rigged character does, and at most {MAX_NODES:,} nodes")
    parents, joints = np.full(len(nodes), -1), sorted({joint for skin in skins for joint in skin["joints"]})
    for index, node in enumerate(nodes):
        parents[node.get("children", [])] = index
    order = [
        node
        for node in graphlib.TopologicalSorter(dict(enumerate(parents[:, None].tolist()))).static_order()
        if node >= 0
    ]
    bones = named_bones(_vrm_names(document) or {joint: nodes[joint].get("name", "") for joint in joints})

    def in_scene(known: dict[int, Float[np.ndarray, "4 4"]]) -> Float[np.ndarray, "nodes 4 4"]:
        matrices = np.tile(np.eye(4), (len(nodes) + 1, 1, 1))
        for node in order:
            matrices[node] = known[node] if node in known else matrices[parents[node]] @ _local(nodes[node])
        return matrices[:-1]

    # The nodes may be saved in any pose. The pose in which the skin was bound is an A or a T, in any frame and unit.
    main = max(skins, key=lambda skin: len(set(skin["joints"]) & set(bones.values())))
    rest = saved = in_scene({})
    if set(bones.values()) <= set(main["joints"]):
        bound = dict(zip(main["joints"], np.linalg.inv(_unbinding(document, main)), strict=True))
        head, hips, left, right = (bound[bones[name]] for name in ("Head", "Hips", "LeftUpLeg", "RightUpLeg"))
        upright = np.eye(4)
        upright[:3, :3] = geometry.axes(*(_nearest_axis((a - b)[:3, 3]) for a, b in ((head, hips), (left, right))))
        upright[:3, :3] *= abs(np.linalg.det(saved[bones["Hips"]]) / np.linalg.det(hips)) ** (1 / 3)
        rest = in_scene({joint: upright @ matrix for joint, matrix in bound.items()})
    elif rest[bones["LeftUpLeg"], 0, 3] < rest[bones["RightUpLeg"], 0, 3]:  # VRM 0 faces -z
        rest = np.diag([-1.0, 1, -1, 1]) @ rest
    vertices = [
        _skinned(document, primitive, rest, skins[node["skin"]])
        for node in nodes
        if "skin" in node
        for primitive in document.lists["meshes"][node["mesh"]]["primitives"]
    ]
    if not np.isfinite(rest).all() or not np.linalg.det(rest).all():
        raise InputError("one of its nodes has no size")
    return Character(parents, rest, bones, joints, np.concatenate([np.zeros((0, 3)), *vertices]))


def _vrm_names(document: Document) -> dict[int, str]:
    """VRM lists its bones, version 1 by name and version 0 in a list."""
    humanoid = (document.extensions.get("VRMC_vrm") or document.extensions.get("VRM") or {}).get("humanoid", {})
    bones = humanoid.get("humanBones", {})
    return (
        {each["node"]: each["bone"] for each in bones}
        if isinstance(bones, list)
        else {each["node"]: name for name, each in bones.items()}
    )


def _local(node: dict[str, Any]) -> Float[np.ndarray, "4 4"]:
    matrix = np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T.astype(float)
    if "matrix" not in node:
        matrix[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix() * node.get("scale", 1)
        matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _nearest_axis(vector: Float[np.ndarray, "3"]) -> Float[np.ndarray, "3"]:
    return np.sign(vector) * (np.abs(vector) == np.abs(vector).max())


def _unbinding(document: Document, skin: dict[str, Any]) -> Float[np.ndarray, "joints 4 4"]:
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
    return document.values(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT[: len(skin["joints"])].astype(float)


def _skinned(
    document: Document, primitive: dict[str, Any], rest: Float[np.ndarray, "nodes 4 4"], skin: dict[str, Any]
) -> Float[np.ndarray, "v 3"]:
    """Where its vertices are, each with the bone that carries most of it."""
    places, carriers, weights = (
        document.values(primitive["attributes"][name]) for name in ("POSITION", "JOINTS_0", "WEIGHTS_0")
    )
    moves = (rest[skin["joints"]] @ _unbinding(document, skin))[carriers[np.arange(len(places)), weights.argmax(1)], :3]
    return np.matvec(moves[..., :3], places) + moves[..., 3]


def _shared(source: Document) -> tuple[Document, list[dict[str, Any]]]:
    """Without its own animations, and without what names its nodes: VRM's springs, gaze and expressions."""
    document = Document()
    document.lists |= {kind: copy.deepcopy(source.lists[kind]) for kind in _SHARED}
    document.asset |= {"copyright": source.asset["copyright"]} if "copyright" in source.asset else {}
    document.extensions = {name: value for name, value in source.extensions.items() if "material" in name}
    document.lists["extensionsUsed"] = [
        name for name in source.lists["extensionsUsed"] if any(word in name for word in ("material", "texture", "mesh"))
    ]
    document.lists["extensionsRequired"] = sorted(
        {*source.lists["extensionsRequired"]} & {*document.lists["extensionsUsed"]}
    )

    @functools.cache
    def view(index: int, **target: int) -> int:
        return document.view(source.bytes_of(index), **target | source.lists["bufferViews"][index])

    @functools.cache
    def accessor(index: int, **target: int) -> int:
        fields = copy.deepcopy(source.lists["accessors"][index])
        for part in (fields, *fields.get("sparse", {}).values()):
            if isinstance(part, dict) and "bufferView" in part:
                part["bufferView"] = view(part["bufferView"], **target if part is fields else {})
        return document.add("accessors", **fields)

    for image in document.lists["images"]:
        image["bufferView"] = view(image["bufferView"])
    for primitive in (each for mesh in document.lists["meshes"] for each in mesh["primitives"]):
        for attributes in (primitive["attributes"], *primitive.get("targets", ())):
            attributes |= {name: accessor(index, target=gltf.VERTICES) for name, index in attributes.items()}
        primitive |= {"indices": accessor(primitive["indices"], target=gltf.INDICES)} if "indices" in primitive else {}
    skins = [
        {"joints": skin["joints"]} | {name: accessor(skin[name]) for name in skin.keys() & {"inverseBindMatrices"}}
        for skin in source.lists["skins"]
    ]
    return document, skins
