"""What hides points from a detector. `flat` is the pose in the image, in metres at the person, about the pelvis."""

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax.body.limbs import THORAX
from gntcn_jax.geometry import dot
from gntcn_jax.skeleton import JOINTS, WHOLE_BODY
from gntcn_jax.training.draws import log_uniform, pick, runs

_PARTS = WHOLE_BODY.by_part(
    0,
    hip=1,
    knee=2,
    ankle=2,
    heel=2,
    big_toe=2,
    small_toe=2,
    shoulder=3,
    elbow=4,
    wrist=4,
    index=4,
    pinky=4,
    thorax=5,
    nose=5,
    head=5,
)
LIMB_OF_POINT = np.unique(
    np.where(WHOLE_BODY.by_part(ear=1), 5, _PARTS * np.where(WHOLE_BODY.side < 0, -1, 1)), return_inverse=True
)[1]
"""Points that hide together have one number."""
LIMBS = LIMB_OF_POINT.max() + 1
_FACE, _EARS = WHOLE_BODY.indices("nose", "left_ear", "right_ear"), WHOLE_BODY.pair("ear")


def own_body(
    flat: Float[np.ndarray, "t points 2"], depth: Float[np.ndarray, "t points"], rng: np.random.Generator
) -> Bool[np.ndarray, "t points"]:
    """The points behind the trunk, behind their twin of the other side, or on the far side of the head."""
    if rng.random() > 0.7:
        return np.zeros(depth.shape, bool)
    trunk, depth = flat[:, [THORAX]], depth - depth[:, :1]
    along = np.clip(dot(flat, trunk) / (dot(trunk, trunk) + 1e-6), -0.4, 1.1)
    beside, apart = flat - along[..., None] * trunk, flat - flat[:, WHOLE_BODY.mirrored]
    hidden = (dot(beside, beside) < rng.uniform(0.1, 0.22) ** 2) & (
        depth - along * depth[:, [THORAX]] > rng.uniform(0.06, 0.16)
    )
    hidden |= (dot(apart, apart) < rng.uniform(0, 0.11) ** 2) & (depth > depth[:, WHOLE_BODY.mirrored] + 0.05)
    hidden[:, _FACE] = depth[:, _FACE] - depth[:, _EARS].mean(1, keepdims=True) > rng.uniform(0.025, 0.08)
    return hidden


def neighbour(flat: Float[np.ndarray, "t points 2"], rng: np.random.Generator) -> Float[np.ndarray, "t points 2"]:
    """Someone who moves past: the motion's own pose, mirrored and backwards."""
    path = rng.normal(0, 0.3) + rng.normal(0, 0.012) * (np.arange(len(flat)) - rng.uniform(0, len(flat)))
    other = flat[::-1, WHOLE_BODY.mirrored] * rng.uniform(0.9, 1.4)
    other[..., 0] = path[:, None] - other[..., 0]
    other[..., 1] += rng.uniform(0, 0.3)
    return other


def behind(
    flat: Float[np.ndarray, "t points 2"], other: Float[np.ndarray, "t points 2"], rng: np.random.Generator
) -> Bool[np.ndarray, "t points"]:
    other = other[:, : len(JOINTS)]
    squares = dot(other, other)[..., None] - 2 * other @ flat.mT
    return squares.min(1) + dot(flat, flat) < rng.uniform(0.12, 0.28) ** 2


def things(count: int, rng: np.random.Generator) -> Bool[np.ndarray, "t points"]:
    """Points and limbs that are hidden by chance, in runs."""
    hidden = np.zeros((count, len(WHOLE_BODY)), bool)
    if rng.random() < 0.4:
        hidden |= runs(rng, hidden.shape, share=rng.uniform(0, 0.2), frames=log_uniform(rng, 2, 60))
    if rng.random() < 0.3:
        hidden |= runs(rng, (count, LIMBS), share=rng.uniform(0, 0.3), frames=log_uniform(rng, 10, 200))[
            :, LIMB_OF_POINT
        ]
    return hidden


def past_the_edge(flat: Float[np.ndarray, "t points 2"], rng: np.random.Generator) -> Float[np.ndarray, "t points 2"]:
    """How far each point lies out of a picture that cuts the person: mostly its lower edge, which takes the legs."""
    outwards = np.array(pick(rng, {(0, 1): 0.78, (1, 0): 0.09, (-1, 0): 0.09, (0, -1): 0.04}), np.float32)
    distance = flat @ outwards
    near, far = distance.min(1).mean(), distance.max(1).mean()
    edge = near + (far - near) * rng.uniform(0.27, 0.95) + rng.normal(0, 0.002) * (np.arange(len(flat)) - len(flat) / 2)
    return np.maximum(distance - edge[:, None], 0)[..., None].astype(np.float32) * outwards


def gaps(count: int, rng: np.random.Generator) -> Bool[np.ndarray, "t"]:
    """Frames without any detection: one gap of up to five seconds, scattered ones, or all after the last sighting."""
    lost = np.zeros(count, bool)
    if count > 8 and rng.random() < 0.22:
        length = int(3 + (min(150, 0.7 * count) - 3) * rng.random() ** 1.5)
        start = rng.integers(1, count - length)
        lost[start : start + length] = True
    if rng.random() < 0.08:
        lost |= runs(rng, (count, 1), share=rng.uniform(0, 0.3), frames=2)[:, 0]
    lost[[0, -1]] = False
    if rng.random() < 0.04:
        lost[count - int(min(45, count / 2) * rng.random()) :] = True
    return lost
