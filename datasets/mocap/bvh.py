"""Biovision hierarchy files."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from datasets import files
from datasets.mocap import rig
from gntcn_jax.errors import InputError


@dataclasses.dataclass
class _Joint:
    name: str
    parent: int
    offset: Float[np.ndarray, "3"] = dataclasses.field(default_factory=lambda: np.full(3, np.nan))
    channels: list[str] = dataclasses.field(default_factory=list)


def read(path: Path) -> rig.Rig:
    with files.blaming(path):
        lines = rig.lines(path)
        start = next((index for index, (_, words) in enumerate(lines) if words == ["motion"]), None)
        if start is None or lines[0][1] != ["hierarchy"]:
            raise InputError("not a BVH file: it must start with HIERARCHY and have a line MOTION")
        joints = _hierarchy(lines[1:start])
        counts = [len(joint.channels) for joint in joints]
        values, fps = _motion(lines[start + 1 :], sum(counts))
        return rig.Rig(list(map(_node, joints, np.split(values, np.cumsum(counts)[:-1], axis=1))), fps)


def _hierarchy(lines: list[tuple[int, list[str]]]) -> list[_Joint]:
    joints: list[_Joint] = []
    open_joints: list[int] = []
    for line, words in lines:
        match [word for word in words if word != "{"]:
            case []:
                pass
            case ["root", *name] if not joints:
                open_joints.append(0)
                joints.append(_Joint("_".join(name), -1))
            case ["joint" | "end" as keyword, *name] if open_joints:
                parent = open_joints[-1]
                open_joints.append(len(joints))
                joints.append(_Joint("_".join(name) if keyword == "joint" else joints[parent].name + rig.END, parent))
            case ["offset", *values] if open_joints:
                joints[open_joints[-1]].offset = rig.numbers(values, 3, line)
            case ["channels", count, *channels] if open_joints and count == str(len(channels)):
                if not all(re.fullmatch("[xyz](position|rotation)", channel) for channel in channels):
                    raise InputError(f"line {line}: channels must be positions or rotations along X, Y or Z")
                joints[open_joints[-1]].channels = channels
            case ["}"] if open_joints:
                open_joints.pop()
            case _:
                raise InputError(f"line {line}: unexpected {' '.join(words)[:60]!r} in the hierarchy")
    if open_joints or not joints:
        raise InputError("the hierarchy is empty or its braces are not closed")
    if lacking := [joint.name for joint in joints if np.isnan(joint.offset).any()]:
        raise InputError(f"{lacking[0]} has no OFFSET")
    return joints


def _motion(lines: list[tuple[int, list[str]]], channels: int) -> tuple[Float[np.ndarray, "t channels"], float]:
    header = re.fullmatch(r"frames:(\d+)frametime:(.+)", "".join(word for _, words in lines[:2] for word in words))
    if not header:
        raise InputError("MOTION must be followed by the lines 'Frames: N' and 'Frame Time: SECONDS'")
    (seconds,), rows = rig.numbers([header[2]], 1, lines[1][0]), lines[2:]
    if not 1e-4 <= seconds <= 1:
        raise InputError(f"the frame time is {seconds:g}, but must be 0.0001 to 1 seconds")
    if len(rows) != int(header[1]) or not rows:
        raise InputError(f"announces {header[1]} frames and holds {len(rows)}")
    return np.stack([rig.numbers(words, channels, line) for line, words in rows]), 1 / seconds


def _node(joint: _Joint, values: Float[np.ndarray, "t channels"]) -> rig.Node:
    translation = np.tile(joint.offset, (len(values), 1))
    for channel, column in zip(joint.channels, values.T, strict=True):
        if channel.endswith("position"):  # it takes the offset's place, as in Blender
            translation[:, "xyz".index(channel[0])] = column
    turning = [index for index, channel in enumerate(joint.channels) if channel.endswith("rotation")]
    rotation = rig.rotations([joint.channels[index][0] for index in turning], values[:, turning])
    return rig.Node(joint.name, joint.parent, joint.offset, translation, rotation)
