"""Mending the frames in which a detector took left for right.

A swap flips the sign of the vector from a right joint to its left partner, whatever the body and the camera do. Legs
that cross and a person who turns round take that vector smoothly through zero; a swap makes it jump.
"""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from gntcn_jax import skeleton
from gntcn_jax.records import Keypoints
from gntcn_jax.tracking.ends import JOINT_NOISE_M
from gntcn_jax.tracking.sightings import apparent_distance

MAX_SWAP_S = 0.5
"""Past this length, nothing says which side of a jump is the wrong one."""
JUMP_COST = 3.0
"""Minus the log odds that a swap starts or stops in a given frame."""
COST_PER_S = 6.0
"""What it costs to overrule the detector."""
CLEAN_FLIP = 0.5
"""Mending must shrink the jumps at both ends of a swap to this share."""

_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_LEFT = np.array([skeleton.JOINT_NAMES.index(f"left_{part}") for part in _PARTS])
_RIGHT = skeleton.JOINTS.mirrored[_LEFT]
_ACCELERATION = np.array([10, 25, 40, 8, 25, 40])  # m/s^2, of the left joint against the right, in brisk motion
_HAND, _FOOT = ("hand", "pinky", "index", "thumb"), ("heel", "big", "small")
_PART_OF = {part: index for index, part in enumerate(_PARTS)} | dict.fromkeys(_HAND, 2) | dict.fromkeys(_FOOT, 5)
_FACE = len(_PARTS)
_SIGNS = np.array([1, -1])


def mend_swaps(keypoints: Keypoints) -> Keypoints:
    """Exchanges left and right where a pair of joints, a pair of limbs or a whole body is briefly the wrong way round.

    `keypoints` must have identities. Rows keep their order.
    """
    swapped = np.zeros((len(keypoints.frame), len(_PARTS) + 1), bool)
    for _, rows in keypoints.tracks():
        if len(rows) >= 3:
            time, (pixels, confidence) = keypoints.timestamps[keypoints.frame[rows]], keypoints.joints(rows)
            swapped[rows, :_FACE] = _swapped_parts(time, pixels / max(keypoints.image_size), confidence)
    swapped[:, _FACE] = swapped[:, _PARTS.index("shoulder")] & swapped[:, _PARTS.index("hip")]

    rows, points, fields = np.flatnonzero(swapped.any(1)), skeleton.layout_points(keypoints.skeleton), {}
    for field, names in (("keypoints", points), ("confidence", points), ("bone_confidence", skeleton.JOINT_NAMES[1:])):
        if (values := getattr(keypoints, field)) is not None:
            fields[field] = values.copy()
            fields[field][rows] = values[rows[:, None], _sources(names, swapped[rows])]
    return keypoints.replace(**fields)


def _sources(names: tuple[str, ...], swapped: Bool[np.ndarray, "n 7"]) -> Int[np.ndarray, "n points"]:
    """The point that each point is taken from. Hands and feet go with their wrists and ankles."""
    sources = np.tile(np.arange(len(names), dtype=np.int16), (len(swapped), 1))
    for left, name in enumerate(names):
        if name.startswith("left_"):
            right = names.index(name.replace("left_", "right_"))
            rows = swapped[:, _PART_OF.get(name.split("_")[1], _FACE)]
            sources[rows, left], sources[rows, right] = right, left
    return sources


def _swapped_parts(
    time: Float[np.ndarray, "t"], plane: Float[np.ndarray, "t 17 2"], confidence: Float[np.ndarray, "t 17"]
) -> Bool[np.ndarray, "t 6"]:
    """The whole body is judged first, since its joints vouch for each other; then limbs, and then each pair alone."""
    metres = ndimage.median_filter(apparent_distance(plane, confidence)[0], 9, mode="mirror")
    across = (plane[:, _LEFT] - plane[:, _RIGHT]) * metres[:, None, None]
    trust = np.minimum(confidence[:, _LEFT], confidence[:, _RIGHT])
    swapped = np.zeros(trust.shape, bool)
    for size in (6, 3, 1):
        swapped ^= _swapped_groups(time, np.where(swapped[..., None], -across, across), trust, size=size)
    return swapped


def _swapped_groups(
    time: Float[np.ndarray, "t"], across: Float[np.ndarray, "t 6 2"], trust: Float[np.ndarray, "t 6"], *, size: int
) -> Bool[np.ndarray, "t 6"]:
    """Swaps of `size` neighbouring pairs at once. Only those count that are brief and flip cleanly at both ends:
    a joint that strays or sticks to its partner is also smoother with a sign changed, but is no nearer the truth."""

    def pooled(values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), -1, size, *values.shape[2:]).sum(2)

    states = _cheapest_signs(time, pooled(_roughness(time, across, trust)))
    weights = np.minimum(trust[1:], trust[:-1])
    given, mended = (pooled(weights * np.linalg.norm(across[1:] - sign * across[:-1], axis=-1)) for sign in _SIGNS)
    clean = np.pad(mended <= CLEAN_FLIP * given, ((1, 1), (0, 0)), constant_values=True)
    swapped = np.zeros_like(states)
    groups, edges = np.nonzero(np.diff(states.T, prepend=False, append=False))
    for group, start, stop in zip(groups[::2], edges[::2], edges[1::2], strict=True):
        swapped[start:stop, group] = time[stop - 1] - time[start] <= MAX_SWAP_S and clean[[start, stop], group].all()
    return swapped.repeat(size, axis=1)


def _roughness(
    time: Float[np.ndarray, "t"], across: Float[np.ndarray, "t 6 2"], trust: Float[np.ndarray, "t 6"]
) -> Float[np.ndarray, "t-2 6 2 2 2"]:
    """Minus the log likelihood of each three frames in a row, for each of them as given (0) or swapped (1)."""
    early, late = np.diff(time)[:-1, None], np.diff(time)[1:, None]
    share = (late / (early + late))[..., None]
    first, middle, last = share * across[:-2], across[1:-1], (1 - share) * across[2:]
    worst = np.minimum(np.minimum(trust[:-2], trust[1:-1]), trust[2:])
    variance = (JOINT_NOISE_M / np.maximum(worst, 1e-3)) ** 2 + (_ACCELERATION * early * late / 2) ** 2
    costs = np.empty((len(middle), len(_PARTS), 2, 2, 2), np.float32)
    for states in np.ndindex(2, 2, 2):
        a, b, c = _SIGNS[list(states)]
        costs[..., *states] = 3 * np.log1p(((a * first + c * last - b * middle) ** 2).sum(-1) / variance / 4)
    return costs * (worst > 0)[..., None, None, None]


def _cheapest_signs(
    time: Float[np.ndarray, "t"], roughness: Float[np.ndarray, "t-2 k 2 2 2"]
) -> Bool[np.ndarray, "t k"]:
    """Viterbi's algorithm for `k` separate chains, whose state is a frame's sign and the one before."""
    steps = np.diff(time)[:, None, None, None]
    priors = JUMP_COST * (1 - np.eye(2)) + COST_PER_S * steps * np.arange(2)
    chains = np.arange(roughness.shape[1])
    cost = priors[0] + COST_PER_S * steps[0] * np.arange(2)[:, None]
    came_from = np.empty(roughness.shape[:-1], np.int8)
    for index, rough in enumerate(roughness):
        options = cost[..., None] + rough
        came_from[index], cost = options.argmin(1), options.min(1) + priors[index + 1]
    states = np.empty((len(time), len(chains)), np.int8)
    states[-2:] = np.divmod(cost.reshape(-1, 4).argmin(1), 2)
    for index in reversed(range(len(roughness))):
        states[index] = came_from[index, chains, states[index + 1], states[index + 2]]
    return states > 0
