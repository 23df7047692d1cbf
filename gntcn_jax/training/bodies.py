"""Other bodies for a captured motion: ages, proportions, postures, and the places where detectors put their points.

`bodies` is 1 for a motion, which has one body throughout, and the number of frames for unrelated stills.
Vectors are (left, up, forward), in metres on a body of the default height.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import geometry, skeleton
from gntcn_jax.body import limbs
from gntcn_jax.body.anatomy import COLLAR_RAD, LENGTHS_M, NECK_M, ON_ENDS_M, OUTWARDS
from gntcn_jax.body.limbs import ANKLES, ELBOWS, HIPS, KNEES, PELVIS, SHOULDERS, SIDES, SPINE, THORAX, WRISTS
from gntcn_jax.geometry import FORWARD, LEFT, UP, cross, unit
from gntcn_jax.skeleton import JOINTS, WHOLE_BODY
from gntcn_jax.training import captures, draws
from gntcn_jax.training.captures import FEET, HANDS, HEAD, Capture

_NOSE, _CROWN = JOINTS.indices("nose", "head")
_TWIN = np.minimum(np.arange(len(WHOLE_BODY)), WHOLE_BODY.mirrored)

# Of the bone that ends at each point; for the points on an end, of their step from it.
_SPREADS = WHOLE_BODY.by_part(0.06, knee=0.04, ankle=0.04, spine=0.05, thorax=0.05, elbow=0.045, wrist=0.04)
_GROWTH = WHOLE_BODY.by_part(
    knee=0.28, ankle=0.22, spine=-0.12, thorax=-0.12, elbow=0.08, wrist=0.06, nose=-0.65, head=-0.65, ear=-0.65
)
"""The power of stature with which each part's share of it grows: children have short legs and large heads."""
_ON_FEET, _ON_HANDS = (
    np.column_stack([WHOLE_BODY.pair(part) for part in parts])
    for parts in (("heel", "big_toe", "small_toe"), ("index", "pinky"))
)
_ON_HEAD = WHOLE_BODY.indices("nose", "head", "left_ear", "right_ear")

_HABITS_RAD = JOINTS.by_part(
    (0, 0, 0),
    knee=(0.03, 0.08, 0.025),
    spine=(0.06, 0.03, 0.025),
    thorax=(0.07, 0.06, 0.03),
    nose=(0.14, 0.1, 0.05),
    shoulder=(0, 0.08, 0.08),
    elbow=(0.13, 0.15, 0.08),
)
"""How much people differ in the way they hold each bone and all that hangs on it, about the trunk's axes."""
_SEATED_HABITS_RAD = JOINTS.by_part(
    (0, 0, 0), knee=(0.14, 0.25, 0.3), spine=(0.16, 0.06, 0.06), thorax=(0.1, 0.1, 0.04)
)
_END_HABITS_RAD = np.array([*[(0.03, 0.11, 0.03)] * 2, *[(0.12, 0.45, 0.25)] * 2, (0.1, 0.3, 0.06)], np.float32)
"""About their own axes. In most captures the head hardly turns, and the hands do not roll."""
_END_JOINTS = JOINTS.indices(*captures.ENDS)
_SHIFTS_M = WHOLE_BODY.by_part(hip=0.008, spine=0.025, thorax=0.016, nose=0.008, head=0.012, shoulder=0.01)
_CHILD_SHARE, _CHILD_HEIGHTS_M = 0.09, (0.85, 1.5)


class Convention(NamedTuple):
    """A 2D layout, and where its hips usually are. People mark them low on a picture, and capture systems high."""

    present: Bool[np.ndarray, "points"]
    hip_rise_m: float
    """Above the captures' hips."""
    hip_width_m: float
    marked_above_m: Float[np.ndarray, "points"] | float = 0.0
    """Where the layout's keypoints usually lie, up the trunk from the body's points."""


def contact_points(motion: Capture) -> Float[np.ndarray, "t 4 3"]:
    """Where `skeleton.CONTACTS` are on feet of the default size."""
    return _with_ends(motion.joints, motion.axes, ON_ENDS_M[None])[:, skeleton.CONTACTS]


def reshape(
    motion: Capture, convention: Convention, rng: np.random.Generator, *, bodies: int = 1
) -> tuple[Float[np.ndarray, "t points 3"], Float[np.ndarray, "bodies"]]:
    """The same motion on a random body, scaled to the default height; and that body's true height.

    Points move only where the layout has them, so the networks learn to keep the points that come in, and to put the
    others in one standard place.
    """
    adult, child = (
        rng.normal(skeleton.DEFAULT_HEIGHT_M, skeleton.HEIGHT_SPREAD_M, bodies),
        rng.uniform(*_CHILD_HEIGHTS_M, bodies),
    )
    height = np.where(rng.random(bodies) < _CHILD_SHARE, child, adult).astype(np.float32)
    sizes = np.exp(_SPREADS * draws.normal(rng, bodies, len(WHOLE_BODY))[:, _TWIN])
    sizes *= (height[:, None] / skeleton.DEFAULT_HEIGHT_M) ** _GROWTH

    trunk = limbs.trunk_axes(motion.joints, HIPS)
    directions, axes = _with_habits(motion, trunk, bodies, rng)
    lengths = LENGTHS_M * sizes[:, : len(JOINTS)]
    joints = JOINTS.ancestry[:, 1:] @ (directions * lengths[:, 1:, None])
    upright = lengths[:, SPINE] + lengths[:, THORAX] + math.sin(COLLAR_RAD) * lengths[:, SHOULDERS[0]]
    slouch = 2 * (upright - geometry.length(joints[:, SHOULDERS].mean(1))) / float(skeleton.SIZE_FRACTIONS.sum())
    joints[:, _CROWN] += (
        NECK_M
        * sizes[:, _CROWN, None] ** 0.3
        * unit(directions[:, THORAX - 1] + axes[:, HEAD, UP] + 0.4 * axes[:, HEAD, FORWARD])
    )
    _move_hips(joints, trunk, convention, bodies, rng)
    points = _with_ends(joints, axes, _steps_on_ends(convention.present, bodies, rng) * sizes[..., None])
    shifts = symmetric_offsets(bodies, rng) * (_SHIFTS_M * convention.present)[:, None]
    shifts[:, PELVIS] = shifts[:, HIPS].mean(1)
    points += shifts @ trunk

    scale = _enlargement(motion.joints, bodies)
    points = points * _enlargement(points, bodies, slouch) + scale * motion.joints[:, [PELVIS]]
    if bodies == 1:
        points = captures.replanted(
            points, points[:, skeleton.CONTACTS], scale * contact_points(motion), motion.contact
        )
    return points, height


def _enlargement(
    points: Float[np.ndarray, "t points 3"], bodies: int, slouch: Float[np.ndarray, "t"] | float = 0
) -> Float[np.ndarray, "bodies 1 1"]:
    """To the default height, when standing straight."""
    stature = skeleton.stature(points) + slouch
    stature = stature if bodies > 1 else stature.mean(keepdims=True)
    return skeleton.DEFAULT_HEIGHT_M / stature[:, None, None]


def symmetric_offsets(bodies: int, rng: np.random.Generator) -> Float[np.ndarray, "bodies points 3"]:
    """Standard normal vectors that are their own mirror image."""
    return draws.normal(rng, bodies, len(WHOLE_BODY), 3)[:, _TWIN] * OUTWARDS


def _with_habits(
    motion: Capture, trunk: Float[np.ndarray, "t 3 3"], bodies: int, rng: np.random.Generator
) -> tuple[Float[np.ndarray, "t 16 3"], Float[np.ndarray, "t 5 3 3"]]:
    """The bones' directions and the ends' axes of someone who holds them a little differently. Hinges stay hinges."""
    directions, count = unit(JOINTS.incidence @ motion.joints), len(trunk)
    thighs, shanks, upper_arms, forearms = (directions[:, part - 1] for part in (KNEES, ANKLES, ELBOWS, WRISTS))
    seated = np.clip((thighs[..., 2].min(1) + 0.6) / 0.35, 0, 1)[:, None, None] * (rng.random((bodies, 1, 1)) < 0.7)

    # A rotation vector's mirror image keeps its left component, and negates the others.
    alike = symmetric_offsets(bodies, rng)[:, : len(JOINTS), [1, 0, 2]]
    alike[..., 2] *= JOINTS.side
    habit = 0.7 * alike + (0.7 + 0.3 * (JOINTS.side == 0))[:, None] * draws.normal(rng, bodies, len(JOINTS), 3)
    turns = habit * (_HABITS_RAD * draws.uniform(rng, 0, 1.5, bodies, 1, 1) + _SEATED_HABITS_RAD * seated)
    turns[:, ELBOWS] += draws.uniform(rng, 0, 0.12, bodies, 1, 1) * np.array(
        [(-0.8, 0, 0.5), (-0.8, 0, -0.5)], np.float32
    )
    turns = turns.astype(np.float32) @ trunk
    turns[:, ANKLES] = draws.normal(rng, bodies, 2, 1) * (0.05 + 0.25 * seated) * cross(thighs, shanks)
    turns[:, WRISTS] = draws.normal(rng, bodies, 2, 1) * 0.2 * cross(upper_arms, forearms)
    turns = JOINTS.ancestry @ turns

    carried = turns[:, _END_JOINTS]
    carried[:, FEET, :2] = 0  # soles stay level
    swaying = draws.sway(rng, (count, len(_END_JOINTS), 3), frames=120) * (bodies == 1)
    swaying[:, FEET] = 0
    own = (
        _END_HABITS_RAD
        * (swaying + draws.normal(rng, bodies, len(_END_JOINTS), 3))
        * draws.uniform(rng, 0, 1.3, bodies, len(_END_JOINTS), 1)
    )
    carried += np.einsum("tek,tekd->ted", own, motion.axes)
    return geometry.turned(directions, turns[:, 1:]), geometry.turned(motion.axes, carried[:, :, None])


def _move_hips(
    joints: Float[np.ndarray, "t 17 3"],
    trunk: Float[np.ndarray, "t 3 3"],
    convention: Convention,
    bodies: int,
    rng: np.random.Generator,
) -> None:
    """Up the trunk and apart. Each knee takes half of the widening, so that a straight leg stays straight."""
    rise = (convention.hip_rise_m + 0.025 * draws.normal(rng, bodies, 1, 1)) * trunk[:, [UP]]
    wider = (convention.hip_width_m + 0.024 * draws.normal(rng, bodies, 1, 1)) / 2 - LENGTHS_M[HIPS[0]]
    wider = wider * SIDES[:, None] * trunk[:, [LEFT]]
    joints[:, [PELVIS]] += rise
    joints[:, [SPINE]] += rise / 2
    joints[:, HIPS] += rise + wider
    stance = draws.uniform(rng, -0.3, 0.7, bodies, 1, 1)
    joints[:, KNEES] += (1 + stance) / 2 * wider
    joints[:, ANKLES] += stance * wider


def _steps_on_ends(
    present: Bool[np.ndarray, "points"], bodies: int, rng: np.random.Generator
) -> Float[np.ndarray, "bodies points 3"]:
    """ "Nose" is the tip of the nose in most layouts, but anything from there to the middle of the head in those that
    have all 17 joints, whose "head" may also lie under the crown."""
    steps = np.tile(ON_ENDS_M, (bodies, 1, 1))
    if present[: len(JOINTS)].all():
        steps[:, _NOSE, 2] *= rng.uniform(-0.25, 1, bodies)
        steps[:, _CROWN, 1] *= rng.uniform(0.5, 1.5, bodies)
    steps[:, _NOSE, 1] += present[_NOSE] * rng.normal(0, 0.012, bodies)
    return steps


def _with_ends(
    joints: Float[np.ndarray, "t 17 3"], axes: Float[np.ndarray, "t 5 3 3"], steps: Float[np.ndarray, "#t points 3"]
) -> Float[np.ndarray, "t points 3"]:
    """The head's points hang on what `joints` gives as "head"."""
    points = np.empty((len(joints), len(WHOLE_BODY), 3), np.float32)
    points[:, : len(JOINTS)] = joints
    points[:, _ON_FEET] = joints[:, ANKLES, None] + steps[:, _ON_FEET] @ axes[:, FEET]
    points[:, _ON_HANDS] = joints[:, WRISTS, None] + steps[:, _ON_HANDS] @ axes[:, HANDS]
    points[:, _ON_HEAD] = joints[:, [_CROWN]] + steps[:, _ON_HEAD] @ axes[:, HEAD]
    return points
