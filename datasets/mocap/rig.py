"""What the readers of BVH and of ASF/AMC share: a tree of bones, its motion, and the numbers in a text file."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax.errors import InputError

MAX_FILE_BYTES = 2**29
END = "_end"
"""Added to a bone's name to name the node at its tip."""


@dataclasses.dataclass(frozen=True)
class Node:
    """A point that its parent carries, and the rotation with which it carries its own children."""

    name: str
    parent: int
    """An earlier node's index, or -1."""
    offset: Float[np.ndarray, "3"]
    """From the parent, in the rest pose."""
    translation: Float[np.ndarray, "t 3"]
    """From the parent, in the parent's frame."""
    rotation: Float[np.ndarray, "t 3 3"]
    """From this node's frame to the parent's."""


@dataclasses.dataclass(frozen=True)
class Rig:
    """A moving skeleton, in its file's own unit and axes."""

    nodes: Sequence[Node]
    fps: float

    def pose(self) -> tuple[Float[np.ndarray, "nodes t 3"], Float[np.ndarray, "nodes t 3 3"]]:
        """Each node's position and orientation in the world."""
        positions: list[np.ndarray] = []
        orientations: list[np.ndarray] = []
        for node in self.nodes:
            origin, frame = (positions[node.parent], orientations[node.parent]) if node.parent >= 0 else (0, np.eye(3))
            positions.append(origin + (frame @ node.translation[..., None])[..., 0])
            orientations.append(frame @ node.rotation)
        return np.stack(positions), np.stack(orientations)

    def rest_position(self, index: int) -> Float[np.ndarray, "3"]:
        position = np.zeros(3)
        while index >= 0:
            position, index = position + self.nodes[index].offset, self.nodes[index].parent
        return position


def rotations(axes: Sequence[str], degrees: Float[np.ndarray, "t axes"]) -> Float[np.ndarray, "t 3 3"]:
    """The product, from left to right, of one rotation about each of `axes` ("x", "y" or "z")."""
    result = np.tile(np.eye(3), (len(degrees), 1, 1))
    for axis, angles in zip(axes, degrees.T, strict=True):
        result = result @ Rotation.from_euler(axis, angles[:, None], degrees=True).as_matrix()
    return result


def lines(path: Path) -> list[tuple[int, list[str]]]:
    """The number and the words, in lower case, of each line that is neither empty nor a comment."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace").lower()
    numbered = enumerate((line.split() for line in text.split("\n")), 1)
    return [(number, words) for number, words in numbered if words and not words[0].startswith("#")]


def numbers(words: Sequence[str], count: int, line: int) -> Float[np.ndarray, "count"]:
    if len(words) != count:
        raise InputError(f"line {line} has {len(words)} values where {count} are needed")
    try:
        values = np.array(words, float)
    except ValueError as error:
        raise InputError(f"line {line}: {error}") from None
    if not (np.abs(values) < 1e9).all():
        raise InputError(f"line {line} holds NaN, infinity or a number beyond 1e9")
    return values
