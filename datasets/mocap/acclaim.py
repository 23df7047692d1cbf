"""Acclaim's pair of files, in which CMU publishes: a skeleton (ASF) and a motion (AMC)."""

import dataclasses
from pathlib import Path

import numpy as np
from jaxtyping import Float

from datasets import files
from datasets.mocap import cmu, rig
from gntcn_jax.errors import InputError

_CHANNELS = {"tx", "ty", "tz", "rx", "ry", "rz"}

_Fields = dict[str, tuple[int, list[str]]]
"""By a line's first word: its number, and its other words."""


@dataclasses.dataclass(frozen=True)
class _Bone:
    parent: str
    vector: Float[np.ndarray, "3"]
    axes: Float[np.ndarray, "3 3"]
    """Columns: the axes that the bone turns about, in the rest pose."""
    channels: list[str]


def read(skeleton_path: Path, motion_path: Path) -> rig.Rig:
    """Each bone becomes a node at its start, named as the bone, and one at its end, named `<bone>_end`."""
    with files.blaming(skeleton_path):
        bones = _bones(rig.lines(skeleton_path))
    with files.blaming(motion_path):
        values = _motion(rig.lines(motion_path), bones)
    nodes: list[rig.Node] = []
    ends = {"": -1}
    for name, bone in bones.items():
        columns = dict(zip(bone.channels, values[name].T, strict=True))
        still = np.zeros(len(values[name]))
        translation = np.stack([columns.get("t" + axis, still) for axis in "xyz"], -1)
        turning = [index for index, channel in enumerate(bone.channels) if channel[0] == "r"][::-1]
        turn = rig.rotations([bone.channels[index][1] for index in turning], values[name][:, turning])
        nodes.append(rig.Node(name, ends[bone.parent], np.zeros(3), translation, bone.axes @ turn @ bone.axes.T))
        ends[name] = len(nodes)
        straight = np.broadcast_to(np.eye(3), turn.shape)
        nodes.append(rig.Node(name + rig.END, len(nodes) - 1, bone.vector, still[:, None] + bone.vector, straight))
    return rig.Rig(nodes, cmu.FPS)  # the files state no rate


def _bones(lines: list[tuple[int, list[str]]]) -> dict[str, _Bone]:
    """By name, parents first."""
    sections: dict[str, list[_Fields]] = {}
    blocks: list[_Fields] = [{}]
    for line, (first, *rest) in lines:
        if first.startswith(":"):
            blocks = sections[first] = [{}]
        elif first == "begin":
            blocks.append({})
        else:  # the hierarchy may name one parent on several lines
            blocks[-1][first] = line, blocks[-1].get(first, (line, []))[1] + rest
    if sections.get(":units", [{}])[0].get("angle", (0, ["deg"]))[1] != ["deg"]:
        raise InputError("its angles must be in degrees")
    root, described = sections[":root"][0], {block["name"][1][0]: block for block in sections[":bonedata"][1:]}
    root_axes = _axes(root["orientation"][0], root["orientation"][1] + root["axis"][1])
    bones = {"root": _Bone("", np.zeros(3), root_axes, _channels(*root["order"]))}
    children, queue = sections[":hierarchy"][-1], ["root"]
    for parent in queue:
        for name in children.get(parent, (0, []))[1]:
            if name in bones or name not in described:
                raise InputError(f"the hierarchy names {name!r} twice, or :bonedata does not describe it")
            bones[name] = _bone(parent, described[name])
            queue.append(name)
    return bones


def _bone(parent: str, fields: _Fields) -> _Bone:
    direction = rig.numbers(fields["direction"][1], 3, fields["direction"][0])
    length = rig.numbers(fields["length"][1], 1, fields["length"][0])
    return _Bone(parent, direction * length, _axes(*fields["axis"]), _channels(*fields.get("dof", (0, []))))


def _axes(line: int, words: list[str]) -> Float[np.ndarray, "3 3"]:
    if not words or sorted(words[-1]) != ["x", "y", "z"]:
        raise InputError(f"line {line}: three angles need an order such as XYZ")
    return rig.rotations(words[-1][::-1], rig.numbers(words[:-1], 3, line)[None, ::-1])[0]


def _channels(line: int, words: list[str]) -> list[str]:
    if unknown := set(words) - _CHANNELS:
        raise InputError(f"line {line}: unknown degree of freedom {min(unknown)!r}")
    return words


def _motion(lines: list[tuple[int, list[str]]], bones: dict[str, _Bone]) -> dict[str, Float[np.ndarray, "t channels"]]:
    frames: dict[int, dict[str, np.ndarray]] = {}
    frame = None
    for line, (first, *rest) in lines:
        if first == ":radians":
            raise InputError("its angles must be in degrees")
        if first.isdecimal() and not rest:
            if frames and int(first) != next(reversed(frames)) + 1:
                raise InputError(f"line {line}: frame {first} follows frame {next(reversed(frames))}")
            frame = frames[int(first)] = {}
        elif frame is not None and first in bones:
            frame[first] = rig.numbers(rest, len(bones[first].channels), line)
        elif not first.startswith(":"):
            raise InputError(f"line {line}: {first[:60]!r} is neither a frame's number nor a bone of the skeleton")
    if not frames:
        raise InputError("holds no frames")
    moving = {name for name, bone in bones.items() if bone.channels}
    for number, frame in frames.items():
        if missing := moving - frame.keys():
            raise InputError(f"frame {number} lacks {', '.join(sorted(missing))}")
    return {name: np.array([frame.get(name, ()) for frame in frames.values()]) for name in bones}
