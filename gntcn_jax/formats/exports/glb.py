"""Binary glTF 2.0: everyone in one scene and one animation, with the camera that filmed them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry, scene
from gntcn_jax.animation import figure, rig
from gntcn_jax.animation.mannequin import Mannequin
from gntcn_jax.animation.retargeting import Animation, Channel, retarget
from gntcn_jax.camera import look_at
from gntcn_jax.clock import frame_rate
from gntcn_jax.formats import gltf
from gntcn_jax.formats.characters import CharacterFile
from gntcn_jax.geometry import Z_UP_TO_Y_UP
from gntcn_jax.motion import Motion
from gntcn_jax.records import Poses
from gntcn_jax.rendering.colours import Colour, track_colours

Look = CharacterFile | Mannequin | None
"""What people look like. None is the figure."""
_POINTER = "KHR_animation_pointer"


class _Added(NamedTuple):
    animation: Animation
    first: int
    """The index in the document of the character's first node."""
    roots: list[int]
    meshes: list[int]


def write(poses: Poses, motions: Iterable[Motion], path: Path, *, look: Look, camera: bool) -> None:
    scene_file, colours = (
        _Scene(look.start if isinstance(look, CharacterFile) else gltf.Document()),
        track_colours(poses),
    )
    last_frame = round((poses.timestamps[-1] - poses.timestamps[0]) * frame_rate(poses.timestamps))
    for motion in motions:
        name = f"person_{motion.track}"
        if isinstance(look, CharacterFile):
            added = _Added(retarget(motion, look.character), *look.add_copy())
        elif look:
            added = scene_file.add_body(motion, look, name, colours[motion.track])
        else:
            added = scene_file.add_figure(motion, name, colours[motion.track])
        scene_file.add_person(name, added, motion, last_frame)
    if camera:
        scene_file.add_camera(poses)
    scene_file.write(path)


class _Scene:
    def __init__(self, document: gltf.Document) -> None:
        self._document, self._roots = document, list[int]()
        self._animation: dict[str, list[dict[str, Any]]] = {"samplers": [], "channels": []}

    def write(self, path: Path) -> None:
        self._document.add("scenes", nodes=self._roots)
        self._document.add("animations", name="motion", **self._animation)
        self._document.write(path)

    def add_person(self, name: str, added: _Added, motion: Motion, last_frame: int) -> None:
        document, (scale, channels) = self._document, added.animation
        top, times = (
            document.add("nodes", name=name, children=added.roots, scale=[scale] * 3),
            document.accessor(motion.seconds),
        )
        self._roots += [top, *added.meshes]
        for node, (rotation, translation) in channels.items():
            self._animate({"node": added.first + node, "path": "rotation"}, times, _continuous_xyzw(rotation))
            if translation is not None:
                self._animate({"node": added.first + node, "path": "translation"}, times, translation)

        # Core glTF cannot hide a node, so a person has scale 0 while they are not in the scene.
        first, last = motion.first_frame, motion.first_frame + len(motion.joints) - 1
        keys: list[tuple[float, float]] = [(0, 0), (first - 0.5, scale)] if first else [(0, scale)]
        keys += [(last + 0.5, 0), (last_frame, 0)] * (last < last_frame)
        if len(keys) > 1:
            frames, scales = np.transpose(keys)
            self._animate(
                {"node": top, "path": "scale"},
                document.accessor(frames / motion.fps),
                np.outer(scales, (1, 1, 1)),
                "STEP",
            )

    def add_figure(self, motion: Motion, name: str, colour: Colour) -> _Added:
        own = rig.fit(motion)
        bones, names = list(own.bones.values()), list(own.bones)
        parents = [names.index(bone.parent) if bone.parent else -1 for bone in bones]
        channels = {
            index: Channel(own.local_rotation(bone), None if index else own.root) for index, bone in enumerate(bones)
        }
        vertices, triangles, owners = figure.spindles(own)
        skin = {"JOINTS_0": np.outer(owners, (1, 0, 0, 0)), "WEIGHTS_0": np.tile((1.0, 0, 0, 0), (len(owners), 1))}
        first = self._add_bones(names, parents, np.array(list(map(own.rest_position, bones))))
        return _Added(
            Animation(1.0, channels),
            first,
            [first],
            [self._add_mesh(f"{name}_figure", colour, triangles, POSITION=vertices, **skin)],
        )

    def add_body(self, motion: Motion, body: Mannequin, name: str, colour: Colour) -> _Added:
        character = body.character(build := body.build(motion))
        skin = {
            "NORMAL": _normals(character.vertices, body.triangles),
            "JOINTS_0": body.carriers,
            "WEIGHTS_0": body.weights,
        }
        first = self._add_bones(body.names, body.parents.tolist(), build.places)
        mesh = self._add_mesh(f"{name}_body", colour, body.triangles, POSITION=character.vertices, **skin)
        return _Added(retarget(motion, character), first, [first], [mesh])

    def add_camera(self, poses: Poses) -> None:
        """glTF's cameras are centred, so it looks through the middle of the picture."""
        document, (width, height), lens = self._document, poses.image_size, poses.camera
        transforms, middle = scene.camera_to_world(poses), lens.rays(np.array([width, height]) / 2)
        turn = Z_UP_TO_Y_UP @ transforms[:, :3, :3] @ look_at(middle).T * (1, -1, -1)
        moves = {
            "translation": transforms[:, :3, 3] @ Z_UP_TO_Y_UP.T,
            "rotation": _continuous_xyzw(Rotation.from_matrix(turn)),
        }
        fov = 2 * np.arctan(height / 2 / lens.fy / (np.ones(1) if poses.camera_zoom is None else poses.camera_zoom))
        optics = {"yfov": fov[0], "aspectRatio": width / height * lens.fy / lens.fx, "znear": 0.05, "zfar": 1000.0}
        index = document.add("cameras", name="camera", type="perspective", perspective=optics)
        node = document.add(
            "nodes", name="camera", camera=index, **{path: values[0].tolist() for path, values in moves.items()}
        )
        self._roots.append(node)
        changing: list[tuple[dict[str, Any], np.ndarray]] = [
            ({"node": node, "path": path}, values)
            for path, values in moves.items()
            if np.ptp(values, axis=0).max() > 1e-6
        ]
        if np.ptp(fov):
            document.lists["extensionsUsed"].append(_POINTER)
            changing.append(
                ({"path": "pointer", "extensions": {_POINTER: {"pointer": f"/cameras/{index}/perspective/yfov"}}}, fov)
            )
        times = document.accessor(poses.timestamps - poses.timestamps[0]) if changing else -1
        for target, values in changing:
            self._animate(target, times, values)

    def _animate(self, target: dict[str, Any], times: int, values: ArrayLike, interpolation: str = "LINEAR") -> None:
        self._animation["channels"].append({"sampler": len(self._animation["samplers"]), "target": target})
        self._animation["samplers"].append(
            {"input": times, "output": self._document.accessor(values), "interpolation": interpolation}
        )

    def _add_bones(self, names: Sequence[str], parents: Sequence[int], places: Float[np.ndarray, "bones 3"]) -> int:
        """Also their skin, for the next mesh. At rest they all have the scene's axes."""
        document, first = self._document, len(self._document.lists["nodes"])
        for name, parent, place in zip(names, parents, places, strict=True):
            node = document.add("nodes", name=name, translation=(place - places[parent] * (parent >= 0)).tolist())
            if parent >= 0:
                document.lists["nodes"][first + parent].setdefault("children", []).append(node)
        unbind = np.tile(np.eye(4), (len(names), 1, 1))  # column-major
        unbind[:, 3, :3] = -places
        document.add(
            "skins", joints=list(range(first, first + len(names))), inverseBindMatrices=document.accessor(unbind)
        )
        return first

    def _add_mesh(self, name: str, colour: Colour, triangles: Int[np.ndarray, "f 3"], **attributes: np.ndarray) -> int:
        document = self._document
        surface = {
            "baseColorFactor": [*((channel / 255) ** 2.2 for channel in colour), 1],
            "metallicFactor": 0,
            "roughnessFactor": 0.7,
        }
        primitive = {
            "attributes": {
                kind: document.accessor(values, "u1" if kind == "JOINTS_0" else "<f4", target=gltf.VERTICES)
                for kind, values in attributes.items()
            },
            "indices": document.accessor(triangles.ravel(), "<u2", target=gltf.INDICES),
            "material": document.add("materials", name=name, pbrMetallicRoughness=surface),
        }
        mesh = document.add("meshes", name=name, primitives=[primitive])
        return document.add("nodes", name=name, mesh=mesh, skin=len(document.lists["skins"]) - 1)


def _normals(vertices: Float[np.ndarray, "v 3"], triangles: Int[np.ndarray, "f 3"]) -> Float[np.ndarray, "v 3"]:
    a, b, c = vertices[triangles.T]
    areas = geometry.cross(b - a, c - a).repeat(3, 0)
    return geometry.unit(1e6 * np.column_stack([np.bincount(triangles.ravel(), axis) for axis in areas.T]))


def _continuous_xyzw(rotations: Rotation) -> Float[np.ndarray, "t 4"]:
    """Of q and -q, the one nearer to the frame before: some tools interpolate the four numbers as they stand."""
    xyzw = rotations.as_quat()
    signs = np.where((xyzw[1:] * xyzw[:-1]).sum(-1) < 0, -1, 1)
    return xyzw * np.cumprod(np.append(1, signs))[:, None]
