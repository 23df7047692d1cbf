"""A rigged character as geometry, and which of its bones is which."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from gntcn_jax.errors import InputError

SIDES = ("Left", "Right")
# By our names, which are Mixamo's: what Rigify, Unreal and VRM call them, without side, case and punctuation.
_CENTRAL = {"Hips": ("hips", "pelvis"), "Head": ("head",)}
_SIDED = {
    "UpLeg": ("upleg", "upperleg", "thigh"),
    "Leg": ("leg", "lowerleg", "shin", "calf"),
    "Foot": ("foot",),
    "Arm": ("arm", "upperarm"),
    "ForeArm": ("forearm", "lowerarm"),
    "Hand": ("hand",),
}
_OPTIONAL = {
    "ToeBase": ("toebase", "toes", "toe", "ball"),
    "Shoulder": ("shoulder", "clavicle"),
    "HandIndex1": ("handindex1", "findex01", "index01", "index1", "indexproximal"),
    "HandPinky1": ("handpinky1", "fpinky01", "pinky01", "little1", "littleproximal"),
}
_PREFIX = re.compile(r"^(.*:|mixamorig[0-9]*_?|def-|j_bip_(c_)?|bip0*1[ _])")


@dataclasses.dataclass(frozen=True, eq=False)
class Character:
    """At rest it stands on flat feet in any pose from an A to a T, with x to its left, y up and z forward."""

    parents: Int[np.ndarray, "nodes"]
    """-1 for a root."""
    rest: Float[np.ndarray, "nodes 4 4"]
    """From each node to the scene."""
    bones: Mapping[str, int]
    """Nodes by our names for them."""
    deforming: Sequence[int]
    """The nodes that move the skin."""
    vertices: Float[np.ndarray, "v 3"]
    """At rest, in the scene."""

    def place(self, bone: str) -> Float[np.ndarray, "3"]:
        return self.rest[self.bones[bone], :3, 3]

    def lineage(self, node: int) -> list[int]:
        """The node, its parent, and so on."""
        return [node, *self.lineage(int(self.parents[node]))] if node >= 0 else []

    @functools.cached_property
    def spine(self) -> list[int]:
        """The nodes between the hips and the head, upwards."""
        return list(itertools.takewhile(lambda node: node != self.bones["Hips"], self.lineage(self.bones["Head"])))[
            :0:-1
        ]


def named_bones(names: Mapping[int, str]) -> dict[str, int]:
    """Our bones among nodes of these names. Of a Rigify rig's several sets of bones, those that deform it."""
    found: dict[tuple[str, str], int] = {}
    for node in sorted(names, key=lambda node: not names[node].lower().startswith("def-")):
        found.setdefault(_side_and_part(names[node]), node)
    if ("", "spine006") in found and ("", "spine") in found:  # Rigify numbers one chain from the hips to the head
        found |= {("", "hips"): found["", "spine"], ("", "head"): found["", "spine006"]}
    wanted = {bone: ("", words) for bone, words in _CENTRAL.items()}
    wanted |= {side + bone: (side[0].lower(), words) for side in SIDES for bone, words in (_SIDED | _OPTIONAL).items()}
    bones = {
        bone: found[side, word]
        for bone, (side, words) in wanted.items()
        for word in words[::-1]
        if (side, word) in found
    }
    if missing := [
        bone for bone in (*_CENTRAL, *(side + bone for side in SIDES for bone in _SIDED)) if bone not in bones
    ]:
        raise InputError(f"its rig lacks {', '.join(missing)}, under the names of Mixamo, Rigify, Unreal and VRM alike")
    return bones


def _side_and_part(name: str) -> tuple[str, str]:
    name = _PREFIX.sub("", name.lower())
    sided = re.fullmatch(r"(?P<side>left|right|[lr](?=[\W_]))(?P<part>.+)", name) or re.fullmatch(
        r"(?P<part>.+)[\W_](?P<side>left|right|l|r)", name
    )
    return sided["side"][0] if sided else "", re.sub(r"[\W_]", "", sided["part"] if sided else name)
