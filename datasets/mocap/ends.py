"""How feet, hands and head are turned, from whatever a source tells of them; and when the feet are planted."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from gntcn_jax import geometry
from gntcn_jax.body import limbs
from gntcn_jax.body.limbs import ANKLES, SIDES
from gntcn_jax.geometry import FORWARD, LEFT, UP, cross, unit
from gntcn_jax.skeleton import JOINTS
from gntcn_jax.training import bodies, captures
from gntcn_jax.training.captures import FEET, HANDS, HEAD, Capture

FPS = 30
VERTICAL = np.array([0, 0, 1], np.float32)
_TOE_OUT, _HANGING_FOOT = 0.17, 0.3  # tangents
_STILL_M_S = (0.14, 0.34)
"""Surely planted under the first, and surely not over the second. Planted markers jitter at up to 0.1 m/s."""
_STAIR_M = 0.45


def capture(
    joints: Float[np.ndarray, "t 17 3"],
    *,
    toes: Float[np.ndarray, "t 2 3"] | None = None,
    fingers: Float[np.ndarray, "t 2 3"] | None = None,
    hand_axes: Float[np.ndarray, "t 2 3 3"] | None = None,
    head_axes: Float[np.ndarray, "t 3 3"] | None = None,
) -> Capture:
    """Its axes are right only up to a constant turn of each, which `standing` takes out. It has no contacts yet.

    `toes` and `fingers` point from the left and right ankle and wrist to their tips. What is not given is guessed.
    """
    legs, axes = limbs.legs(joints), np.empty((len(joints), len(captures.ENDS), 3, 3), np.float32)
    toes = unit(_guessed_toes(joints, legs) if toes is None else toes)
    left = cross(toes, legs.lower) + 0.3 * legs.hinge  # a pointed foot lines up with its shank
    axes[:, FEET] = geometry.axes(cross(toes, left), left)
    axes[:, HANDS] = relaxed_hands(joints, fingers) if hand_axes is None else hand_axes
    if head_axes is None:
        thorax, nose, head = joints[:, JOINTS.indices("thorax", "nose", "head")].swapaxes(0, 1)
        head_axes = geometry.axes(head - thorax, cross(head - thorax, nose - thorax))
    axes[:, HEAD] = head_axes
    axes[:, HANDS] = ndimage.gaussian_filter1d(
        axes[:, HANDS], 1.5, 0, mode="nearest"
    )  # hand markers are close together
    axes = geometry.axes(axes[..., UP, :], axes[..., LEFT, :])
    return Capture(joints.astype(np.float32), axes, np.zeros((len(joints), 4), np.float32))


def relaxed_hands(
    joints: Float[np.ndarray, "t 17 3"], fingers: Float[np.ndarray, "t 2 3"] | None = None
) -> Float[np.ndarray, "t 2 3 3"]:
    """The axes of hands that point along `fingers`, or else along the forearm, with the thumb in the arm's plane."""
    arms = limbs.arms(joints)
    return geometry.axes(-arms.lower if fingers is None else -fingers, -arms.hinge)


def _guessed_toes(joints: Float[np.ndarray, "t 17 3"], legs: limbs.Limbs) -> Float[np.ndarray, "t 2 3"]:
    """Flat on the floor under an upright shank, and else hanging from it."""
    ahead = unit(cross(legs.lower, legs.hinge)) + _TOE_OUT * SIDES[:, None] * legs.hinge
    height = joints[:, ANKLES, 2] - np.percentile(joints[:, ANKLES, 2].min(1), 20)
    flat = (np.interp(height, (0.02, 0.08), (1, 0)) * np.interp(-legs.lower[..., 2], (0.3, 0.6), (0, 1)))[..., None]
    return flat * unit(ahead * (1 - VERTICAL)) + (1 - flat) * (ahead + _HANGING_FOOT * legs.lower)


def speed(points: Float[np.ndarray, "t k 3"]) -> Float[np.ndarray, "t k"]:
    """Metres per second."""
    return FPS * geometry.length(ndimage.correlate1d(points, [-0.5, 0, 0.5], 0, mode="nearest"))


def planted(motion: Capture) -> Capture:
    """The same motion with its contacts, and with the soles of planted feet level from side to side.

    A point is planted if it is still, is not the raised end of its foot, and either is as low as anything of the body
    or belongs to a flat foot at most a stair higher.
    """
    points = bodies.contact_points(motion)
    still = np.interp(ndimage.median_filter(speed(points), 3, mode="nearest", axes=0), _STILL_M_S, (1, 0))
    height = points[..., 2] - np.minimum(points[..., 2].min(1), motion.joints[..., 2].min(1) - 0.03)[:, None]
    by_foot = height.reshape(-1, 2, 2)
    down = np.interp(by_foot - by_foot.min(-1, keepdims=True), (0.035, 0.075), (1, 0))
    on_stair = down.min(-1) * (by_foot.min(-1) < _STAIR_M) * (motion.axes[:, FEET, UP, 2] > 0.85)[:, ::-1]
    supported = np.maximum(np.interp(by_foot.min(-1), (0.06, 0.12), (1, 0)), on_stair)
    contact = still * (down * supported[..., None]).reshape(-1, 4)

    # Few captures roll the foot against its shank.
    feet, axes = motion.axes[:, FEET], motion.axes.copy()
    low = np.interp(by_foot.min(-1), (0.03, 0.15), (1, 0))[:, ::-1] * np.interp(feet[..., UP, 2], (0.5, 0.8), (0, 1))
    left = feet[..., LEFT, :] * (1 - low[..., None] * VERTICAL)
    axes[:, FEET] = geometry.axes(cross(feet[..., FORWARD, :], left), left)
    return Capture(motion.joints, axes, contact.astype(np.float32))
