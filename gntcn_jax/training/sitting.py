"""Made-up sitting, under a captured upper body. The captures hold two minutes of sitting on the floor, and hardly a
crossed leg.

Vectors are (left, up, forward) of the seat, from the pelvis. Angles are radians, and a limb's are positive outwards.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import geometry
from gntcn_jax.body import limbs
from gntcn_jax.body.anatomy import CLEARANCES_M, LENGTHS_M
from gntcn_jax.body.limbs import ANKLES, ELBOWS, HIPS, KNEES, PELVIS, SHOULDERS, SIDES, SPINE, WRISTS
from gntcn_jax.geometry import unit
from gntcn_jax.training import draws
from gntcn_jax.training.captures import FEET, HANDS, Capture

_LEFT, _UP, _FORWARD = np.eye(3)
_LEG_M, _ARM_M = LENGTHS_M[[KNEES[0], ANKLES[0]]], LENGTHS_M[[ELBOWS[0], WRISTS[0]]]
_PELVIS_ABOVE_SEAT_M = 0.12
_FLOOR_SHARE, _CROSSED_SHARE = 0.55, 0.4
_MOST_FOLDED = 1.0
"""The trunk's lean plus the thighs' rise."""


class _Posture(NamedTuple):
    ankles: Float[np.ndarray, "t 2 3"]
    """From the hips."""
    knees_out: Float[np.ndarray, "t 2"]
    lean: Float[np.ndarray, "t 3"]
    """The trunk's rotation vector."""
    on_thigh: Float[np.ndarray, "t 2"]
    """1 for a hand that rests there."""
    propped: Float[np.ndarray, "t 2"]
    """1 for a hand on the seat."""
    spots: Float[np.ndarray, "t 2 3"]
    """From 0 to 1: where on thigh or seat a hand rests, and how far out its elbow is."""


def seated(donor: Capture, rng: np.random.Generator, *, stills: bool = False) -> Capture:
    """Someone on a chair or the floor who now and then shifts, and whose head and free arms do what `donor`'s do."""
    count = len(donor.joints)
    on_floor = rng.random(count if stills else 1) < _FLOOR_SHARE
    drop = np.where(on_floor, _PELVIS_ABOVE_SEAT_M - CLEARANCES_M[ANKLES[0]], rng.uniform(0.2, 0.52, len(on_floor)))
    posture = _postures(on_floor, drop, rng) if stills else _shifting(on_floor, drop, count, rng)

    hips = LENGTHS_M[HIPS, None] * SIDES[:, None] * _LEFT
    hinges = _hinges(posture.ankles, posture.knees_out)
    thighs = limbs.middle_joint(posture.ankles, hinges, *_LEG_M)
    lean = posture.lean.copy()
    lean[:, 0] = np.minimum(lean[:, 0], _MOST_FOLDED - np.arcsin(unit(thighs)[..., 1].max(1)))
    turn = limbs.trunk_axes(donor.joints, HIPS).mT @ geometry.rotation(lean).mT
    joints, axes = (donor.joints - donor.joints[:, [PELVIS]]) @ turn, donor.axes @ turn[:, None]
    joints[:, SPINE] -= rng.uniform(0, 0.05, (len(drop), 1)) * geometry.turned(_FORWARD, lean)
    joints[:, HIPS] = geometry.turned(hips, 0.4 * lean[:, None])
    joints[:, KNEES], joints[:, ANKLES] = joints[:, HIPS] + thighs, joints[:, HIPS] + posture.ankles

    forearms = joints[:, WRISTS] - joints[:, ELBOWS]
    joints[:, ELBOWS], joints[:, WRISTS] = _arms(joints, posture)
    axes[:, HANDS] = axes[:, HANDS] @ geometry.swing(forearms, joints[:, WRISTS] - joints[:, ELBOWS]).mT

    # A sole lies flat for as long as the ankle can bend that far.
    shins, down = unit(thighs - posture.ankles), np.abs(posture.ankles[..., 1] + drop[:, None]) < 0.01
    flat = np.clip((shins[..., 1] - 0.5) / 0.2, 0, 1) * np.clip(1 - 10 * (posture.ankles[..., 1] + drop[:, None]), 0, 1)
    hanging = geometry.turned(shins, 0.45 * hinges)
    axes[:, FEET] = geometry.axes(hanging + flat[..., None] * (_UP - hanging), hinges)
    steps = 0 * posture.ankles if stills else np.diff(posture.ankles, axis=0, prepend=posture.ankles[:1])
    heels = down & (geometry.length(steps) < 0.002)
    contact = np.stack([heels, heels * flat], -1)[:, ::-1].reshape(count, -1)
    world = geometry.Z_UP_TO_Y_UP
    return Capture._make(each.astype(np.float32) for each in (joints @ world, axes @ world, contact))


def _shifting(
    on_floor: Bool[np.ndarray, "1"], drop: Float[np.ndarray, "1"], count: int, rng: np.random.Generator
) -> _Posture:
    """Postures that are held for seconds, and a trunk that is never quite still."""
    held, moving = draws.log_uniform(rng, 60, 600), rng.uniform(20, 50)
    number, since = np.divmod(np.arange(count) + rng.uniform(0, held), held)
    number, share = number.astype(int), np.sin(np.pi / 2 * np.minimum(since / moving, 1)) ** 2
    keys = _postures(on_floor.repeat(number[-1] + 2), drop.repeat(number[-1] + 2), rng)
    posture = _Posture._make(each[number] + (share * (each[number + 1] - each[number]).T).T for each in keys)
    return posture._replace(lean=posture.lean + 0.08 * rng.random() * draws.sway(rng, (count, 3), frames=150))


def _postures(on_floor: Bool[np.ndarray, "t"], drop: Float[np.ndarray, "t"], rng: np.random.Generator) -> _Posture:
    count, floor = len(drop), on_floor[:, None]

    def per_leg(low: float, high: float) -> Float[np.ndarray, "t 2"]:
        """Often alike."""
        values, alike = rng.uniform(low, high, (count, 2)), rng.random((count, 1)) ** 0.5 * 1.2
        return values + np.minimum(alike, 1) * (values[:, :1] - values)

    # On the floor a knee points anywhere from up to out, and the foot of a folded leg comes in, as a tailor's does.
    reach = np.where(floor, np.minimum(per_leg(0.28, 1.1), 0.995), per_leg(0.2, 0.99))
    knees_out = np.where(floor, per_leg(-0.3, 2) * (1.3 - reach), per_leg(-0.15, 0.5))
    knees_out = np.clip(knees_out + floor * SIDES * rng.normal(0, 0.3, (count, 1)), -1.4, 1.4)
    heading = per_leg(-0.12, 0.35) + SIDES * rng.normal(0, 0.2, (count, 1)) - floor * 1.2 * knees_out * (1 - reach)
    forward = reach * np.sqrt(_LEG_M.sum() ** 2 - drop[:, None] ** 2)

    # On a chair, one knee may lie over the other, or one ankle on the other's knee.
    crossed = ~floor & (rng.random((count, 1)) < _CROSSED_SHARE) & (rng.integers(2, size=(count, 1)) == (0, 1))
    high = rng.random((count, 1)) ** 1.5
    rise = np.where(crossed, 0.12 + high * (drop[:, None] - 0.04), 0)
    forward = np.where(crossed, 0.58 - 0.15 * high + rng.normal(0, 0.04, (count, 1)), forward)
    heading = np.where(crossed, rng.uniform(-0.65, -0.35, (count, 1)), heading)
    knees_out = np.where(crossed, 0.15 + 1.1 * high, knees_out)
    ankles = np.stack([SIDES * forward * np.sin(heading), rise - drop[:, None], forward * np.cos(heading)], -1)

    lean = rng.normal(0, (0.27, 0.15, 0.1), (count, 3)) * (1 + 0.6 * floor)
    lean[:, 0] = np.maximum(lean[:, 0], -1.1)
    kind = per_leg(0, 1)
    propped = kind < np.clip(0.1 - 1.5 * floor * lean[:, :1], 0.1, 0.8)
    return _Posture(ankles, knees_out, lean, 1.0 * (~propped & (kind > 0.65)), 1.0 * propped, rng.random((count, 2, 3)))


def _hinges(ways: Float[np.ndarray, "t 2 3"], outwards: Float[np.ndarray, "t 2"]) -> Float[np.ndarray, "t 2 3"]:
    """Of limbs that reach along `ways`, whose middle joint swings that far out of the upright plane."""
    level = unit(geometry.cross(_UP, ways) + 0.05 * _LEFT)
    return geometry.turned(level, -(SIDES * outwards)[..., None] * unit(ways))


def _arms(joints: Float[np.ndarray, "t 17 3"], posture: _Posture) -> Float[np.ndarray, "2 t 2 3"]:
    """The elbows and the wrists."""
    along, aside, elbows_out = np.moveaxis(posture.spots, -1, 0)
    thigh = joints[:, HIPS] + (0.4 + 0.6 * along[..., None]) * (joints[:, KNEES] - joints[:, HIPS]) + 0.09 * _UP
    seat = joints[:, SHOULDERS] + np.stack([SIDES * 0.25 * aside, 0 * aside, 0.1 - 0.35 * along], -1)
    seat[..., 1] = CLEARANCES_M[WRISTS] - _PELVIS_ABOVE_SEAT_M
    free = joints[:, [ELBOWS, WRISTS]].swapaxes(0, 1)
    arms = free.copy()
    for share, spot in ((posture.on_thigh, thigh), (posture.propped, seat)):
        ways = spot - joints[:, SHOULDERS]
        ways *= np.minimum(0.98 * _ARM_M.sum() / geometry.length(ways), 1)[..., None]
        hinges = geometry.turned(-_LEFT, (SIDES * elbows_out)[..., None] * unit(ways))
        arms += share[..., None] * (joints[:, SHOULDERS] + [limbs.middle_joint(ways, hinges, *_ARM_M), ways] - free)
    return arms
