"""What a 2D detector does to true keypoints: errors, confidences, occlusions and crops.

Lengths are metres at the person, so that they mean the same at any distance and resolution.
"""

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import skeleton
from gntcn_jax.training.draws import drift, log_uniform, runs

_LEGS, _ARMS = np.arange(1, 7), np.arange(11, 17)
_RELATIVE_ERROR = np.array([1, 1.2, 1, 1.1, 1.2, 1, 1.1, 1, 0.8, 0.7, 0.9, 0.8, 1, 1.2, 0.8, 1, 1.2])[:, None]
_LIMB_OF_JOINT = np.array([0, 1, 2, 2, 3, 4, 4, 0, 5, 5, 5, 6, 7, 7, 8, 9, 9])


def corrupt(
    pixels: Float[np.ndarray, "t 17 2"],
    confidence: Float[np.ndarray, "t 17"],
    joints: Float[np.ndarray, "t 17 3"],
    focal_px: float,
    rng: np.random.Generator,
) -> tuple[Float[np.ndarray, "t 17 2"], Float[np.ndarray, "t 17"]]:
    """The pixels and confidences of one random detector. `joints` is the truth in the camera frame."""
    pixels_per_m = focal_px / joints[:, :1, 2:]
    flat = (pixels - pixels[:, :1]) / pixels_per_m
    occluded = _occluded(flat, joints[..., 2] - joints[:, :1, 2], rng)
    error, doubt = _errors(occluded, rng)
    scores = _scores(doubt, occluded, rng) * confidence * ~_out_of_frame(flat, rng) * ~_lost(len(pixels), rng)[:, None]
    if (scores > 0).sum(1).max() < 3:  # a detector reports nobody from less
        scores = confidence
    return _swap_sides(pixels + error * pixels_per_m, rng), scores


def _occluded(
    flat: Float[np.ndarray, "t 17 2"], depth: Float[np.ndarray, "t 17"], rng: np.random.Generator
) -> Bool[np.ndarray, "t 17"]:
    """Joints behind the person's own trunk, behind a passer-by, or hidden by chance."""
    count, hidden = len(flat), np.zeros(depth.shape, bool)
    if rng.random() < 0.55:
        trunk = flat[:, 8:9]
        along = np.clip((flat * trunk).sum(-1) / ((trunk**2).sum(-1) + 1e-6), -0.3, 1.1)
        near = np.square(flat - along[..., None] * trunk).sum(-1) < rng.uniform(0.1, 0.2) ** 2
        hidden |= near & (depth - along * depth[:, 8:9] > rng.uniform(0.06, 0.16))
    if rng.random() < 0.35:
        path = rng.normal(0, 0.3) + rng.normal(0, 0.02) * (np.arange(count) - rng.uniform(0, count))
        hidden |= (np.abs(flat[..., 0] - path[:, None]) < rng.uniform(0.12, 0.4)) & (
            flat[..., 1] > rng.uniform(-1.2, 0)
        )
    if rng.random() < 0.55:
        hidden |= runs(rng, depth.shape, share=rng.uniform(0, 0.2), frames=log_uniform(rng, 2, 60))
    if rng.random() < 0.3:
        hidden |= runs(rng, (count, 10), share=rng.uniform(0, 0.3), frames=log_uniform(rng, 10, 200))[:, _LIMB_OF_JOINT]
    return hidden


def _errors(
    occluded: Bool[np.ndarray, "t 17"], rng: np.random.Generator
) -> tuple[Float[np.ndarray, "t 17 2"], Float[np.ndarray, "t 17"]]:
    """White, drifting, constant and outlying errors; and each joint's error over the usual one."""
    shape = (*occluded.shape, 2)
    level = log_uniform(rng, 0.004, 0.032)
    white, slow = rng.standard_normal(shape), drift(rng, shape, frames=log_uniform(rng, 2, 25))
    angle = rng.uniform(0, np.pi / 2)
    unit = np.cos(angle) * white + np.sin(angle) * slow
    error = unit * (level * _RELATIVE_ERROR + occluded[..., None] * log_uniform(rng, 0.015, 0.1))
    if rng.random() < 0.4:
        outliers = runs(rng, occluded.shape, share=rng.uniform(0, 0.04), frames=log_uniform(rng, 1, 8))
        error += outliers[..., None] * drift(rng, shape, frames=10) * 0.17
    offset = rng.standard_normal(shape[1:]) * rng.uniform(0, 0.5) * (level + 0.012) * _RELATIVE_ERROR
    return error + offset, np.linalg.norm(error, axis=-1) / level


def _scores(
    doubt: Float[np.ndarray, "t 17"], occluded: Bool[np.ndarray, "t 17"], rng: np.random.Generator
) -> Float[np.ndarray, "t 17"]:
    """Confidences that tell much, little or nothing about the error. Some detectors leave occluded joints out."""
    dropped = occluded & (rng.random() < 0.35)
    if rng.random() < 0.22:
        return 1.0 - dropped
    blur = drift(rng, doubt.shape, frames=log_uniform(rng, 0.5, 15)) * rng.uniform(0.02, 0.14)
    clear = rng.uniform(0.72, 1.0) - rng.uniform(0, 0.06) * np.minimum(doubt, 8)
    scores = np.clip(np.where(occluded, rng.uniform(0.05, 0.55), clear) + blur, 0.02, 1)
    return scores * ~dropped * (scores > rng.choice([0, 0.1, 0.3], p=[0.7, 0.2, 0.1]))


def _out_of_frame(flat: Float[np.ndarray, "t 17 2"], rng: np.random.Generator) -> Bool[np.ndarray, "t 17"]:
    """An image edge that cuts the person: mostly the lower one, which takes the legs."""
    if rng.random() > 0.14:
        return np.zeros(flat.shape[:2], bool)
    outward = np.array([(0, 1), (1, 0), (-1, 0), (0, -1)])[rng.choice(4, p=[0.7, 0.12, 0.12, 0.06])]
    distance = flat @ outward
    edge = distance.min() + np.ptp(distance) * rng.uniform(0.25, 0.9)
    return distance > edge + rng.normal(0, 0.003) * (np.arange(len(flat))[:, None] - len(flat) / 2)


def _lost(count: int, rng: np.random.Generator) -> Bool[np.ndarray, "t"]:
    """Frames without any detection: one gap of up to three seconds, or scattered ones."""
    lost = np.zeros(count, bool)
    if count > 8 and rng.random() < 0.2:
        length = int(log_uniform(rng, 2, min(95, 0.6 * count)))
        start = rng.integers(1, count - length)
        lost[start : start + length] = True
    if rng.random() < 0.1:
        lost |= runs(rng, (count, 1), share=rng.uniform(0, 0.3), frames=2)[:, 0]
    lost[[0, -1]] = False  # a track starts and ends with a sighting
    return lost


def _swap_sides(pixels: Float[np.ndarray, "t 17 2"], rng: np.random.Generator) -> Float[np.ndarray, "t 17 2"]:
    if rng.random() < 0.15:
        swapped = runs(rng, (len(pixels), 2), share=rng.uniform(0, 0.06), frames=log_uniform(rng, 1, 5))
        for limbs, frames in zip((_LEGS, _ARMS), swapped.T, strict=True):
            pixels[np.ix_(frames, limbs)] = pixels[np.ix_(frames, skeleton.MIRRORED_JOINTS[limbs])]
    return pixels
