"""What hides joints from a detector. `flat` is the pose in the image, in metres at the person, about the pelvis."""

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import skeleton
from gntcn_jax.training.draws import log_uniform, pick, runs

LIMB_OF_JOINT = np.array([0, 1, 2, 2, 3, 4, 4, 0, 5, 5, 5, 6, 7, 7, 8, 9, 9])
_THORAX = slice(8, 9)


def own_trunk(
    flat: Float[np.ndarray, "t 17 2"], depth: Float[np.ndarray, "t 17"], rng: np.random.Generator
) -> Bool[np.ndarray, "t 17"]:
    if rng.random() > 0.6:
        return np.zeros(depth.shape, bool)
    trunk, depth = flat[:, _THORAX], depth - depth[:, :1]
    along = np.clip(np.vecdot(flat, trunk) / (np.vecdot(trunk, trunk) + 1e-6), -0.4, 1.1)
    beside = flat - along[..., None] * trunk
    near = np.vecdot(beside, beside) < rng.uniform(0.1, 0.22) ** 2
    return near & (depth - along * depth[:, _THORAX] > rng.uniform(0.06, 0.16))


def passer_by(
    flat: Float[np.ndarray, "t 17 2"], rng: np.random.Generator
) -> tuple[Bool[np.ndarray, "t 17"], Float[np.ndarray, "t 17 2"]]:
    """The joints behind someone who moves past, and that person's pose: the motion's own, mirrored and backwards."""
    if rng.random() > 0.3:
        return np.zeros(flat.shape[:2], bool), flat
    path = rng.normal(0, 0.3) + rng.normal(0, 0.012) * (np.arange(len(flat)) - rng.uniform(0, len(flat)))
    other = flat[::-1, skeleton.MIRRORED_JOINTS] * (-1, 1) * rng.uniform(1, 1.4) + (0, rng.uniform(0, 0.3))
    other[..., 0] += path[:, None]
    squares = np.vecdot(flat, flat)[..., None] - 2 * flat @ other.mT + np.vecdot(other, other)[:, None]
    return squares.min(-1) < rng.uniform(0.12, 0.28) ** 2, other


def things(flat: Float[np.ndarray, "t 17 2"], rng: np.random.Generator) -> Bool[np.ndarray, "t 17"]:
    """Joints and limbs that are hidden by chance, in runs."""
    hidden = np.zeros(flat.shape[:2], bool)
    if rng.random() < 0.45:
        hidden |= runs(rng, (len(flat), skeleton.NUM_JOINTS), share=rng.uniform(0, 0.2), frames=log_uniform(rng, 2, 60))
    if rng.random() < 0.3:
        limbs = runs(rng, (len(flat), 10), share=rng.uniform(0, 0.3), frames=log_uniform(rng, 10, 200))
        hidden |= limbs[:, LIMB_OF_JOINT]
    return hidden


def image_edge(flat: Float[np.ndarray, "t 17 2"], rng: np.random.Generator) -> Bool[np.ndarray, "t 17"]:
    """An image edge that cuts the person: mostly the lower one, which takes the legs."""
    if rng.random() > 0.14:
        return np.zeros(flat.shape[:2], bool)
    distance = flat @ pick(rng, {(0, 1): 0.76, (1, 0): 0.1, (-1, 0): 0.1, (0, -1): 0.04})
    near, far = distance.min(1).mean(), distance.max(1).mean()
    edge = near + (far - near) * rng.uniform(0.3, 0.9)
    return distance > edge + rng.normal(0, 0.002) * (np.arange(len(flat))[:, None] - len(flat) / 2)


def gaps(count: int, rng: np.random.Generator) -> Bool[np.ndarray, "t"]:
    """Frames without any detection: one gap of up to three seconds, or scattered ones."""
    lost = np.zeros(count, bool)
    if count > 8 and rng.random() < 0.2:
        length = int(log_uniform(rng, 3, min(100, 0.6 * count)))
        start = rng.integers(1, count - length)
        lost[start : start + length] = True
    if rng.random() < 0.1:
        lost |= runs(rng, (count, 1), share=rng.uniform(0, 0.3), frames=2)[:, 0]
    lost[[0, -1]] = False  # a track starts and ends with a sighting
    return lost
