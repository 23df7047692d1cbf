"""Putting a motion on a character of other proportions, in another rest pose."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry
from gntcn_jax.animation import feet, rig
from gntcn_jax.animation.character import SIDES, Character
from gntcn_jax.animation.rig import FORWARD, LEFT, UP, Rig
from gntcn_jax.body import limbs, opensim
from gntcn_jax.geometry import Z_UP_TO_Y_UP
from gntcn_jax.motion import Motion

_CLEAR_BEND = np.sin(np.radians(15))
_STILL = 1e-5
Turn = Float[np.ndarray, "t 3 3"]


class Link(NamedTuple):
    """A bone's place in the body, which a rig's own hierarchy need not show."""

    parent: int
    turn: Turn
    """From the character's rest to the world."""


class Channel(NamedTuple):
    """A node's motion in its parent's frame."""

    rotation: Rotation
    translation: Float[np.ndarray, "t 3"] | None


class Animation(NamedTuple):
    scale: float
    """Of the whole character, which makes its legs as long as the person's."""
    channels: dict[int, Channel]


def retarget(motion: Motion, character: Character) -> Animation:
    """Bones turn as the person's do. Then the feet are planted, and the legs bend to reach them."""
    source, bones, places = rig.fit(motion.with_travel()), character.bones, character.rest[:, :3, 3]
    legs = [[side + part for part in ("UpLeg", "Leg", "Foot")] for side in SIDES]
    lengths = np.array([geometry.length(np.diff([character.place(bone) for bone in leg], axis=0)) for leg in legs])
    scale = sum(float(geometry.length(source.bones[bone].offset)) for leg in legs for bone in leg[1:]) / lengths.sum()
    scale, links = max(scale, 1e-6), dict(_links(source, motion, character))

    hips = np.array([character.place(leg[0]) for leg in legs])
    pelvis, turned = source.root / scale, links[bones["Hips"]].turn
    planted = [feet.plant(motion, source, character, side, links[bones[f"{side}Foot"]].turn, scale) for side in SIDES]
    sockets = pelvis[:, None] + (hips - hips.mean(0)) @ turned.mT
    drop = feet.crouch(sockets, np.stack([each.ankle for each in planted], 1), lengths.sum(1), motion.fps)[:, None] * UP
    for side, (leg, foot) in enumerate(zip(legs, planted, strict=True)):
        thigh, shank = _reaching(sockets[:, side] - drop, foot.ankle, character, leg, source)
        for bone, turn in zip((*leg, f"{SIDES[side]}ToeBase"), (thigh, shank, foot.turn, foot.toes), strict=True):
            if bone in bones:
                links[bones[bone]] = links[bones[bone]]._replace(turn=turn)

    root = pelvis - drop + turned @ (places[bones["Hips"]] - hips.mean(0)) - motion.travel @ Z_UP_TO_Y_UP.T / scale
    return Animation(scale, dict(_channels(character, links, root)))


def _links(source: Rig, motion: Motion, character: Character) -> Iterator[tuple[int, Link]]:
    """Parents first."""
    bones, places, turns = (
        character.bones,
        character.rest[:, :3, 3],
        {name: bone.rotation.as_matrix() for name, bone in source.bones.items()},
    )
    pelvis = opensim.segments(motion.points @ Z_UP_TO_Y_UP.T, motion.pose)["pelvis"] @ opensim.TO_OURS.T
    yield bones["Hips"], Link(-1, pelvis)

    low, high = (character.place(f"Left{bone}")[1] for bone in ("UpLeg", "Arm"))
    chest = parent = bones["Hips"]
    for node, child in itertools.pairwise([*character.spine, bones["Head"]]):
        if places[node, 1] > high:
            turn = turns["Neck"] @ geometry.swing(places[bones["Head"]] - places[node], UP)
        else:
            height = ((places[node, 1] + places[child, 1]) / 2 - low) / (high - low)
            share, chest = np.interp(height, (0.3, 0.75), (0, 1)), node
            turn = geometry.nearest_rotation((1 - share) * turns["Hips"] + share * turns["Spine2"])
        yield node, Link(parent, turn)
        parent = node
    yield bones["Head"], Link(parent, turns["Head"])

    for side, out in zip(SIDES, (LEFT, -LEFT), strict=True):
        to_rest = _arm_to_rest(character, side, out) | _leg_to_rest(character, side)
        for parent, chain in (
            (chest, ("Shoulder", "Arm", "ForeArm", "Hand")),
            (bones["Hips"], ("UpLeg", "Leg", "Foot", "ToeBase")),
        ):
            for part in (each for each in chain if side + each in bones):
                yield bones[side + part], Link(parent, turns[side + part] @ to_rest[part])
                parent = bones[side + part]


def _arm_to_rest(character: Character, side: str, out: Float[np.ndarray, "3"]) -> dict[str, Float[np.ndarray, "3 3"]]:
    """The turns that bring each bone into a T: the elbow bends forwards, and the palm is down."""
    upper, lower = geometry.unit(np.diff([character.place(side + part) for part in ("Arm", "ForeArm", "Hand")], axis=0))
    arm = geometry.swing(upper, out)
    if geometry.length(geometry.cross(upper, lower)) > _CLEAR_BEND:
        arm = geometry.axes(out, FORWARD).T @ geometry.axes(upper, lower)
    hand = forearm = geometry.swing(arm @ lower, out) @ arm
    if {f"{side}HandIndex1", f"{side}HandPinky1"} <= character.bones.keys():
        index, pinky = (
            character.place(f"{side}Hand{finger}1") - character.place(f"{side}Hand") for finger in ("Index", "Pinky")
        )
        hand = geometry.axes(out, FORWARD).T @ geometry.axes(index + pinky, index - pinky)
        forearm = geometry.nearest_rotation(forearm + geometry.swing(hand @ lower, out) @ hand)
    return {"Shoulder": np.eye(3), "Arm": arm, "ForeArm": forearm, "Hand": hand}


def _leg_to_rest(character: Character, side: str) -> dict[str, Float[np.ndarray, "3 3"]]:
    thigh, shank = np.diff([character.place(side + part) for part in ("UpLeg", "Leg", "Foot")], axis=0)
    toes = (
        character.place(f"{side}ToeBase") - character.place(f"{side}Foot")
        if f"{side}ToeBase" in character.bones
        else FORWARD
    )
    foot = geometry.swing(toes * (1, 0, 1), FORWARD)
    return {"UpLeg": geometry.swing(thigh, -UP), "Leg": geometry.swing(shank, -UP), "Foot": foot, "ToeBase": foot}


def _reaching(
    hip: Float[np.ndarray, "t 3"], ankle: Float[np.ndarray, "t 3"], character: Character, leg: list[str], source: Rig
) -> tuple[Turn, Turn]:
    """The turns of thigh and shank between those two places, with the knee pointing as the person's does."""
    rests = np.diff([character.place(bone) for bone in leg], axis=0)
    way, hinge = ankle - hip, source.bones[leg[0]].rotation.apply(LEFT)
    knee = limbs.middle_joint(way, hinge, *geometry.length(rests))
    thigh, shank = (
        geometry.axes(-bone, hinge).mT @ geometry.swing(rest, -UP)
        for bone, rest in zip((knee, way - knee), rests, strict=True)
    )
    return thigh, shank


def _channels(
    character: Character, links: dict[int, Link], root: Float[np.ndarray, "t 3"]
) -> Iterator[tuple[int, Channel]]:
    """Any other node goes with its parent. A part of the skin that hangs on none of ours goes with the nearest."""
    places, moves = character.rest[:, :3, 3], dict[int, np.ndarray]()  # each from the scene at rest to the world
    for node, (parent, turn) in links.items():
        place = root if parent < 0 else np.matvec(moves[parent], np.append(places[node], 1))[:, :3]
        moves[node] = np.tile(np.eye(4), (len(root), 1, 1))
        moves[node][:, :3, :3], moves[node][:, :3, 3] = turn, place - turn @ places[node]
    above = {each for node in links for each in character.lineage(node)}
    for node in sorted(set(character.deforming) - above, key=lambda node: len(character.lineage(node))):
        if not moves.keys() & set(character.lineage(node)):
            moves[node] = moves[min(links, key=lambda each: geometry.length(places[each] - places[node]))]

    for node, move in moves.items():
        carrier = next((moves[each] for each in character.lineage(node)[1:] if each in moves), np.eye(4))
        to_parent = np.linalg.inv(character.rest[parent]) if (parent := character.parents[node]) >= 0 else np.eye(4)
        local = to_parent @ np.linalg.solve(carrier, move) @ character.rest[node]
        translation, rotation, _ = decomposed(local)
        moving = (
            node == character.bones["Hips"]
            or np.abs(translation - (to_parent @ character.rest[node])[:3, 3]).max()
            > _STILL * np.abs(to_parent[:3, :3]).max()
        )
        yield node, Channel(rotation, translation if moving else None)


def decomposed(
    matrix: Float[np.ndarray, "*t 4 4"],
) -> tuple[Float[np.ndarray, "*t 3"], Rotation, Float[np.ndarray, "*t 3"]]:
    """Translation, rotation and scale."""
    linear = matrix[..., :3, :3]
    scale = geometry.length(linear.mT) * np.where(np.linalg.det(linear) < 0, -1, 1)[..., None]
    return matrix[..., :3, 3], Rotation.from_matrix(linear / scale[..., None, :]), scale
