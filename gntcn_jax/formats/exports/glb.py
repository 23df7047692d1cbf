"""Binary glTF 2.0: everyone in one scene and one animation, each a skinned figure in their colour."""

import collections
import json
import struct
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry
from gntcn_jax.clock import frame_rate
from gntcn_jax.errors import InputError
from gntcn_jax.formats.exports.motion import Motion, motions
from gntcn_jax.formats.exports.rig import UP, Rig, fit
from gntcn_jax.records import Poses
from gntcn_jax.rendering.colours import Colour, track_colours

_COMPONENT_TYPES = {"<u2": 5123, "<f4": 5126}
_ELEMENT_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_VERTICES, _INDICES = 34962, 34963
_MAX_BYTES = 2**32 - 1

_SPINDLE = np.array([(0, 0, 0), (0, 1, 0), (1, 0.3, 0), (0, 0.3, -1), (-1, 0.3, 0), (0, 0.3, 1)])
_SPINDLE_FACES = np.array([face for a, b in ((2, 3), (3, 4), (4, 5), (5, 2)) for face in ((0, b, a), (1, a, b))])
_THICKNESS = collections.defaultdict(lambda: 0.12, Head=0.4, Hips=0.35, Spine=0.8, Spine1=0.8, Spine2=0.8)
"""A spindle's radius, in lengths of its bone."""


class _Document:
    """glTF's lists of objects, and the one buffer that they point into."""

    def __init__(self) -> None:
        self.lists: dict[str, list[dict[str, Any]]] = collections.defaultdict(list)
        self.buffer = bytearray()

    def add(self, kind: str, **properties: Any) -> int:
        self.lists[kind].append(properties)
        return len(self.lists[kind]) - 1

    def accessor(self, values: ArrayLike, dtype: str = "<f4", **view: int) -> int:
        array = np.asarray(values, dtype)
        array = array.reshape(len(array), -1)
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.buffer), byteLength=array.nbytes, **view)
        self.buffer += array.tobytes() + bytes(-array.nbytes % 4)
        return self.add(
            "accessors",
            bufferView=index,
            componentType=_COMPONENT_TYPES[dtype],
            type=_ELEMENT_TYPES[array.shape[1]],
            count=len(array),
            min=array.min(0).tolist(),
            max=array.max(0).tolist(),
        )

    def animate(self, node: int, path: str, times: int, values: ArrayLike, interpolation: str = "LINEAR") -> None:
        sampler = self.add("samplers", input=times, output=self.accessor(values), interpolation=interpolation)
        self.add("channels", sampler=sampler, target={"node": node, "path": path})


def write(poses: Poses, tracks: Collection[int], path: Path) -> None:
    document, colours = _Document(), track_colours(poses)
    last_frame = round((poses.timestamps[-1] - poses.timestamps[0]) * frame_rate(poses.timestamps))
    roots = []
    for motion in motions(poses, tracks):
        rig, name = fit(motion), f"person_{motion.track}"
        nodes = _add_bones(document, rig)
        _add_animation(document, rig, nodes, motion, last_frame)
        roots.append(document.add("nodes", name=name, children=[nodes[0]]))
        roots.append(_add_figure(document, rig, nodes, f"{name}_figure", colours[motion.track]))
    animation = {"name": "motion", **{kind: document.lists.pop(kind) for kind in ("samplers", "channels")}}
    content = {
        "asset": {"version": "2.0", "generator": "gntcn"},
        "scene": 0,
        "scenes": [{"nodes": roots}],
        "animations": [animation],
        "buffers": [{"byteLength": len(document.buffer)}],
        **document.lists,
    }
    text = json.dumps(content, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    if (size := 28 + len(text) + len(document.buffer)) > _MAX_BYTES:
        raise InputError(f"{path.name}: would take {size / 2**30:.1f} GiB and glTF's limit is 4; choose fewer tracks")
    with path.open("wb") as file:
        file.write(struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text)
        file.writelines([struct.pack("<I4s", len(document.buffer), b"BIN"), document.buffer])


def _add_bones(document: _Document, rig: Rig) -> list[int]:
    nodes = {
        name: document.add("nodes", name=name, translation=bone.offset.tolist()) for name, bone in rig.bones.items()
    }
    for name, bone in rig.bones.items():
        if bone.parent:
            document.lists["nodes"][nodes[bone.parent]].setdefault("children", []).append(nodes[name])
    return list(nodes.values())


def _add_animation(document: _Document, rig: Rig, nodes: list[int], motion: Motion, last_frame: int) -> None:
    times = document.accessor(motion.seconds)
    document.animate(nodes[0], "translation", times, rig.root)
    for node, bone in zip(nodes, rig.bones.values(), strict=True):
        document.animate(node, "rotation", times, _continuous_xyzw(rig.local_rotation(bone)))

    # Core glTF cannot hide a node, so a person has scale 0 while they are not in the scene.
    first, last = motion.first_frame, motion.first_frame + len(motion.joints) - 1
    keys = [(0, 0), (first - 0.5, 1)] if first else [(0, 1)]
    keys += [(last + 0.5, 0), (last_frame, 0)] * (last < last_frame)
    if len(keys) > 1:
        frames, scales = np.transpose(keys)
        document.animate(nodes[0], "scale", document.accessor(frames / motion.fps), np.outer(scales, (1, 1, 1)), "STEP")


def _continuous_xyzw(rotations: Rotation) -> Float[np.ndarray, "t 4"]:
    """Of q and -q, the one nearer to the frame before: some tools interpolate the four numbers as they stand."""
    xyzw = rotations.as_quat()
    signs = np.where((xyzw[1:] * xyzw[:-1]).sum(-1) < 0, -1, 1)
    return xyzw * np.cumprod(np.append(1, signs))[:, None]


def _add_figure(document: _Document, rig: Rig, nodes: list[int], name: str, colour: Colour) -> int:
    vertices, owners = _spindles(rig)
    faces = _SPINDLE_FACES + np.arange(0, len(vertices), len(_SPINDLE))[:, None, None]
    attributes = {
        "POSITION": document.accessor(vertices, target=_VERTICES),
        "JOINTS_0": document.accessor(np.outer(owners, (1, 0, 0, 0)), "<u2", target=_VERTICES),
        "WEIGHTS_0": document.accessor(np.tile((1, 0, 0, 0), (len(owners), 1)), target=_VERTICES),
    }
    surface = {"baseColorFactor": [*((channel / 255) ** 2.2 for channel in colour), 1], "metallicFactor": 0}
    primitive = {
        "attributes": attributes,
        "indices": document.accessor(faces.ravel(), "<u2", target=_INDICES),
        "material": document.add("materials", name=name, pbrMetallicRoughness=surface),
    }
    unbind = np.tile(np.eye(4), (len(nodes), 1, 1))  # column-major
    unbind[:, 3, :3] = [-rig.rest_position(bone) for bone in rig.bones.values()]
    skin = document.add("skins", joints=nodes, inverseBindMatrices=document.accessor(unbind))
    return document.add("nodes", name=name, mesh=document.add("meshes", name=name, primitives=[primitive]), skin=skin)


def _spindles(rig: Rig) -> tuple[Float[np.ndarray, "v 3"], Int[np.ndarray, "v"]]:
    """The vertices, at rest, of an octahedron along each bone, and the bone that moves each vertex."""
    vertices, owners = [], []
    for index, bone in enumerate(rig.bones.values()):
        ends = [child.offset for child in rig.children(bone)] if bone.tip is None else [bone.tip]
        for end in np.unique(ends, axis=0):
            if length := np.linalg.norm(end):
                shape = length * _SPINDLE * (_THICKNESS[bone.name], 1, _THICKNESS[bone.name])
                vertices.append(rig.rest_position(bone) + shape @ geometry.swing(UP, end).T)
                owners.append(index)
    return np.concatenate(vertices), np.repeat(owners, len(_SPINDLE))
