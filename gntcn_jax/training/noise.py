"""What a 2D detector does to true keypoints: errors, mix-ups and confidences.

Lengths are metres at the person, so that they mean the same at any distance and resolution.
"""

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import skeleton
from gntcn_jax.training import bodies, occluders
from gntcn_jax.training.draws import drift, log_uniform, pick, runs

_RELATIVE_ERROR = np.array([1.1, 1.3, 1, 1.2, 1.3, 1, 1.2, 1, 0.9, 0.7, 1.4, 0.8, 1, 1.2, 0.8, 1, 1.2])[:, None]
_REACH = np.array([0.2, 0.25, 0.7, 1, 0.25, 0.7, 1, 0.2, 0.2, 0.3, 0.4, 0.2, 0.55, 1, 0.2, 0.55, 1])[:, None]
"""How far a detector's wild guess can be from each joint, relative to a wrist."""
_SWAPPED_TOGETHER = np.array(
    [
        np.isin(np.arange(skeleton.NUM_JOINTS), joints)
        for joints in (range(1, 7), (2, 3, 5, 6), (3, 6), range(11, 17), (12, 13, 15, 16), range(17))
    ]
)


def corrupt(
    pixels: Float[np.ndarray, "t 17 2"],
    confidence: Float[np.ndarray, "t 17"],
    joints: Float[np.ndarray, "t 17 3"],
    focal_px: float,
    rng: np.random.Generator,
    *,
    stills: bool = False,
) -> tuple[Float[np.ndarray, "t 17 2"], Float[np.ndarray, "t 17"]]:
    """The pixels and confidences of one random detector. `joints` is the truth in the camera frame.

    With `stills` the frames are unrelated, so each keeps enough joints to be read on its own.
    """
    pixels_per_m = focal_px / joints[:, :1, 2:]
    flat = (pixels - pixels[:, :1]) / pixels_per_m
    covered, neighbour = occluders.passer_by(flat, rng)
    occluded = covered | occluders.own_trunk(flat, joints[..., 2], rng) | occluders.things(flat, rng)

    level = log_uniform(rng, 0.004, 0.034)
    error = _jitter(level, occluded, rng)
    if rng.random() < 0.4:
        error += _blunders(flat, occluded, rng)
    if rng.random() < 0.3:
        error += (covered & runs(rng, covered.shape, share=0.4, frames=10))[..., None] * (neighbour - flat)
    scores = _scores(np.sqrt(np.vecdot(error, error)) / level, occluded, rng) * confidence
    scores *= ~occluders.image_edge(flat, rng)

    # A detector's idea of a landmark is fixed to the body, and is no part of its doubt.
    bias = bodies.symmetric_offsets(len(flat) if stills else 1, rng) * _RELATIVE_ERROR * rng.uniform(0, 0.8) * level
    found = flat + error + bias @ bodies.trunk_axes(joints, [11, 14])[..., :2]
    if stills:
        scores = np.where(np.count_nonzero(scores, 1)[:, None] < 4, confidence, scores)
    else:
        scores *= ~occluders.gaps(len(flat), rng)[:, None]
        if np.count_nonzero(scores, 1).max() < 3:  # a detector reports nobody from less
            scores = confidence
        if rng.random() < 0.06:
            found = _at_low_rate(found, rng)
    return pixels[:, :1] + found * pixels_per_m, scores


def _jitter(level: float, occluded: Bool[np.ndarray, "t 17"], rng: np.random.Generator) -> Float[np.ndarray, "t 17 2"]:
    """White and drifting errors, larger on occluded joints."""
    shape, angle = (*occluded.shape, 2), rng.uniform(0, np.pi / 2)
    slow = drift(rng, shape, frames=log_uniform(rng, 2, 80))
    unit = np.cos(angle) * rng.standard_normal(shape) + np.sin(angle) * slow
    return unit * (level * _RELATIVE_ERROR + occluded[..., None] * log_uniform(rng, 0.012, 0.1))


def _blunders(
    flat: Float[np.ndarray, "t 17 2"], occluded: Bool[np.ndarray, "t 17"], rng: np.random.Generator
) -> Float[np.ndarray, "t 17 2"]:
    """Errors of a limb's length, brief or lasting: wild guesses, swapped sides, and both sides put on one limb."""
    count, frames = len(flat), log_uniform(rng, 1, 60)
    wild = runs(rng, occluded.shape, share=rng.uniform(0, 0.06), frames=frames)
    wild |= occluded & runs(rng, occluded.shape, share=rng.uniform(0, 0.4), frames=frames)
    error = wild[..., None] * _REACH * drift(rng, flat.shape, frames=3 * frames) * 0.2
    if rng.random() < 0.6:
        groups = runs(rng, (count, len(_SWAPPED_TOGETHER)), share=rng.uniform(0, 0.035), frames=frames / 2 + 1)
        single = runs(rng, (count, 10), share=rng.uniform(0, 0.06), frames=frames)[:, occluders.LIMB_OF_JOINT]
        other_side = (groups @ _SWAPPED_TOGETHER) | (single & (_REACH[:, 0] > 0.5))
        error = np.where(other_side[..., None], flat[:, skeleton.MIRRORED_JOINTS] - flat, error)
    return error


def _scores(
    doubt: Float[np.ndarray, "t 17"], occluded: Bool[np.ndarray, "t 17"], rng: np.random.Generator
) -> Float[np.ndarray, "t 17"]:
    """Confidences that tell much, little or nothing about the error. Some detectors leave occluded joints out."""
    if rng.random() < 0.27:
        return 1.0 - (occluded & (rng.random() < 0.2))
    dropped = occluded & (rng.random() < 0.35)
    blur = drift(rng, doubt.shape, frames=log_uniform(rng, 0.5, 15)) * rng.uniform(0.02, 0.14)
    clear = rng.uniform(0.72, 1.0) - rng.uniform(0, 0.06) * np.minimum(doubt, 8)
    scores = np.clip(np.where(occluded, rng.uniform(0.05, 0.55), clear) + blur, 0.02, 1)
    return scores * ~dropped * (scores > pick(rng, {0: 0.7, 0.1: 0.2, 0.3: 0.1}))


def _at_low_rate(points: Float[np.ndarray, "t 17 2"], rng: np.random.Generator) -> Float[np.ndarray, "t 17 2"]:
    """What is left after filming at 6 to 15 frames a second and interpolating."""
    stride, frame = rng.integers(2, 6), np.arange(len(points))
    before = frame - frame % stride
    after = np.minimum(before + stride, len(points) - 1)
    share = (frame - before) / np.maximum(after - before, 1)
    return points[before] + share[:, None, None] * (points[after] - points[before])
