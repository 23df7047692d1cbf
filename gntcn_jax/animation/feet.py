"""Planting a character's feet, whose soles are not the person's. Lengths are in the character's units, y up."""

from typing import NamedTuple

import numpy as np
import scipy.ndimage
import scipy.special
from jaxtyping import Float

from gntcn_jax import geometry, smoothing
from gntcn_jax.animation.character import Character
from gntcn_jax.animation.rig import UP, Rig
from gntcn_jax.body import anatomy
from gntcn_jax.motion import Motion
from gntcn_jax.skeleton import CONTACTS, DEFAULT_HEIGHT_M, JOINTS, WHOLE_BODY

_HELD_S, _RELEASED_S = 30.0, 0.08
"""Over how long a foot may drift to where the person's is, while it is planted and while it is not."""
_ON_THE_FLOOR_M, _ANOTHER_LEVEL_M = 0.1, 0.25
_SQUASHED_M = 0.012  # skin and soles give this much, which spares the joints a wobble
_PIVOT_SHARPNESS = 20
_FLAT_RAD = np.radians(20)
_STRAIGHTEST = 0.9995  # of a leg's length
_DIRECTIONS = geometry.unit(np.mgrid[-2:3, -2:1, -2:3].reshape(3, -1).T + 1e-3)


class Foot(NamedTuple):
    ankle: Float[np.ndarray, "t 3"]
    turn: Float[np.ndarray, "t 3 3"]
    toes: Float[np.ndarray, "t 3 3"]


def plant(
    motion: Motion, source: Rig, character: Character, side: str, turn: Float[np.ndarray, "t 3 3"], scale: float
) -> Foot:
    """The foot that is nearest to the person's, stays put while theirs is planted, and is never in the floor."""
    hind, fore, ends = _sole(character, side)
    sure = np.zeros((len(turn), 2))
    if motion.contact is not None:
        columns = [CONTACTS.tolist().index(WHOLE_BODY[f"{side.lower()}_{part}"]) for part in ("heel", "big_toe")]
        sure = motion.contact[:, columns].astype(float)
    contact = np.interp(sure, (0.2, 0.5), (0, 1))
    own, bent = (source.bones[side + part] for part in ("Foot", "ToeBase"))
    to_rest = own.rotation.as_matrix().mT[0] @ turn[0]
    turn, toes = (
        _steadied(bone.rotation.as_matrix(), flat, motion.fps, limit_rad) @ to_rest
        for bone, flat, limit_rad in ((own, contact.min(1), _FLAT_RAD), (bent, contact[:, 1], 3 * _FLAT_RAD))
    )
    # The two soles start at one height.
    clearance_m = anatomy.CLEARANCES_M[JOINTS["left_ankle"]] * motion.height_m / DEFAULT_HEIGHT_M
    ankle = source.position(own) / scale + (-ends[0, 1] - clearance_m / scale) * turn @ UP
    touching = ankle[:, None] + ends @ turn.mT
    height = geometry.dot(touching[..., 1] - (ends - ends[0])[:, 1], _pivot(sure))
    lowest = np.concatenate([hind @ turn[:, 1].T + ankle[:, 1], fore @ toes[:, 1].T + touching[:, 1, 1]]).min(0)

    holds = np.maximum(contact[1:], contact[:-1])
    steps = -np.vecmat(_pivot(np.minimum(sure[1:], sure[:-1])), np.diff(touching, axis=0))
    gliding = np.interp(geometry.length(steps[:, ::2]) * scale * motion.fps, (0.5, 0.8), (0, 1))  # as on a treadmill
    held = holds.max(1) * (1 - gliding)
    grounded = contact.max(1) * (np.abs(height) * scale < _ON_THE_FLOOR_M)
    across = _held(np.zeros((len(turn), 2)), held, motion.fps, steps[:, ::2] * (held > 0)[:, None])
    rise = smoothing.smooth(
        -(height * (grounded > 0))[:, None, None], 1 + 1e4 * grounded[:, None], frames=_RELEASED_S * motion.fps
    )[:, 0, 0]
    rise = np.where(lowest * scale > -_ANOTHER_LEVEL_M, np.maximum(rise, -lowest - _SQUASHED_M / scale), rise)
    return Foot(ankle + np.column_stack([across[:, 0], rise, across[:, 1]]), turn, toes)


def crouch(
    hips: Float[np.ndarray, "t 2 3"], ankles: Float[np.ndarray, "t 2 3"], legs: Float[np.ndarray, "2"], fps: float
) -> Float[np.ndarray, "t"]:
    """How far the pelvis must come down for both legs to reach."""
    way = hips - ankles
    most = np.sqrt(np.maximum((_STRAIGHTEST * legs) ** 2 - geometry.dot(way[..., ::2], way[..., ::2]), 0))
    needed, window = np.clip(way[..., 1] - most, 0, 0.1 * legs).max(1), 2 * round(_RELEASED_S * fps) + 1
    # A mean of maxima over the same window never falls below the frame's own need.
    return scipy.ndimage.uniform_filter1d(scipy.ndimage.maximum_filter1d(needed, window), window)


def _sole(
    character: Character, side: str
) -> tuple[Float[np.ndarray, "h 3"], Float[np.ndarray, "f 3"], Float[np.ndarray, "2 3"]]:
    """The outermost vertices of the foot about the ankle, and of the toes about the ball; and what it rolls over: the
    underside of the heel, and the ball. All at rest."""
    ankle, middle = character.place(f"{side}Foot"), character.place("Hips")[0]
    shank = geometry.length(character.place(f"{side}Leg") - ankle)
    near = character.vertices - ankle
    near = near[
        (near[:, 1] < 0)
        & (geometry.length(near) < shank)
        & ((near[:, 0] + ankle[0] - middle) * (ankle[0] - middle) > 0)
    ]
    near = near if len(near) else shank * np.array([(0, -0.17, -0.12), (0, -0.17, 0.4)])  # a rig without a skin there
    has_toes = f"{side}ToeBase" in character.bones
    ball = character.place(f"{side}ToeBase") - ankle if has_toes else near[near[:, 2].argmax()]
    ahead = geometry.unit(ball * (1, 0, 1))
    in_toes = has_toes & ((near - ball) @ ahead > 0)
    hind, fore = (
        part[np.unique((part @ _DIRECTIONS.T).argmax(0))] if len(part) else part
        for part in (near[~in_toes], near[in_toes] - ball)
    )
    return hind, fore, np.stack([0.5 * (near @ ahead).min() * ahead + near[:, 1].min() * UP, ball])


def _pivot(sure: Float[np.ndarray, "t 2"]) -> Float[np.ndarray, "t 2"]:
    """The heel's and the ball's shares in what the foot turns about: nearly all goes to the one more surely planted."""
    return scipy.special.softmax(_PIVOT_SHARPNESS * sure, 1)


def _held(
    values: Float[np.ndarray, "t d"],
    held: Float[np.ndarray, "t-1"],
    fps: float,
    steps: Float[np.ndarray, "t-1 d"],
    released_s: float = _RELEASED_S,
) -> Float[np.ndarray, "t d"]:
    """Near `values`, but changing by `steps` where it is `held`."""
    frames = fps * released_s * (_HELD_S / released_s) ** held
    return smoothing.smooth(values[:, None], np.ones((len(values), 1)), frames=frames[:, None], steps=steps[:, None])[
        :, 0
    ]


def _steadied(
    turn: Float[np.ndarray, "t 3 3"], flat: Float[np.ndarray, "t"], fps: float, limit_rad: float
) -> Float[np.ndarray, "t 3 3"]:
    """What lies `flat` neither rocks nor swivels, and is level unless it is tilted past the limit."""
    up = turn @ UP
    levelled = geometry.swing(up, UP) @ turn
    wanted = turn + (flat * (up[:, 1] > np.cos(limit_rad)))[:, None, None] * (levelled - turn)
    held = np.minimum(flat[1:], flat[:-1])
    steps = np.diff(turn, axis=0).reshape(-1, 9) * (1 - held[:, None]) ** 2
    return geometry.nearest_rotation(_held(wanted.reshape(-1, 9), held, fps, steps, _RELEASED_S / 2).reshape(-1, 3, 3))
