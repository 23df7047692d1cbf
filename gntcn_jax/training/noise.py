"""What a 2D detector does to true keypoints: errors, mix-ups and confidences.

Lengths are metres at the person, so that they mean the same at any distance and resolution.
"""

import numpy as np
from jaxtyping import Bool, Float

from gntcn_jax import geometry
from gntcn_jax.body import limbs
from gntcn_jax.body.limbs import ANKLES, KNEES, PELVIS, SHOULDERS, WRISTS
from gntcn_jax.skeleton import JOINTS, WHOLE_BODY
from gntcn_jax.training import bodies, occluders
from gntcn_jax.training.draws import drift, log_uniform, normal, pick, runs

_LANDMARKS = slice(len(JOINTS), None)
_CARRIERS = WHOLE_BODY.parents[_LANDMARKS]
_RELATIVE_ERROR = WHOLE_BODY.by_part(
    1, pelvis=1.1, hip=1.3, ankle=1.1, thorax=0.9, nose=0.7, head=1.3, shoulder=0.9, wrist=1.1, ear=0.6, heel=0.7
)
_RELATIVE_ERROR = _RELATIVE_ERROR[:, None]
_REACH = WHOLE_BODY.by_part(0.2, hip=0.25, knee=0.7, ankle=1, nose=0.3, head=0.4, elbow=0.55, wrist=1)[:, None]
"""How far a detector's wild guess can be from each point, relative to a wrist."""
_ON_FEET = np.isin(WHOLE_BODY.parents, ANKLES)[_LANDMARKS, None]
_NOSE, _EARS = WHOLE_BODY["nose"], WHOLE_BODY.pair("ear")
_KINDS = np.unique([name.partition("_")[2] for name in WHOLE_BODY.names[_LANDMARKS]], return_inverse=True)[1]


def _below(part: str) -> Bool[np.ndarray, "points"]:
    return WHOLE_BODY.ancestry[:, WHOLE_BODY.pair(part)].sum(1) > 0


_LEGS = _below("knee")
_SWAPPED_TOGETHER = np.array([*map(_below, ("hip", "knee", "ankle", "shoulder", "elbow")), WHOLE_BODY.side != 0])
_MISTAKEN_FOR_TWIN = _LEGS | _below("elbow")


def corrupt(
    pixels: Float[np.ndarray, "t points 2"],
    confidence: Float[np.ndarray, "t points"],
    points: Float[np.ndarray, "t points 3"],
    focal_px: float,
    rng: np.random.Generator,
    *,
    bias_m: float,
    stills: bool = False,
    marked_above_m: Float[np.ndarray, "points"] | float = 0.0,
) -> tuple[Float[np.ndarray, "t points 2"], Float[np.ndarray, "t points"]]:
    """The pixels and confidences of one random detector. `points` is the whole body's truth in the camera frame.

    With `stills` the frames are unrelated, so each keeps enough joints to be read on its own. `marked_above_m` is
    how far up the trunk from the truth this layout's keypoints usually lie. `bias_m` is `TrainConfig`'s.
    """
    count, pixels_per_m = len(points), focal_px / points[:, [PELVIS], 2:]
    flat = ((pixels - pixels[:, [PELVIS]]) / pixels_per_m).astype(np.float32)
    other = occluders.neighbour(flat, rng) if rng.random() < 0.3 else None
    covered = other is not None and occluders.behind(flat, other, rng)
    occluded = covered | occluders.own_body(flat, points[..., 2], rng) | occluders.things(count, rng)

    level = log_uniform(rng, 0.003, 0.03)
    error = _jitter(level, occluded, rng)
    if rng.random() < 0.35:
        error += _wild_guesses(occluded, rng)
    error[:, _LANDMARKS] = rng.uniform(0.5, 1) * error[:, _LANDMARKS] + rng.uniform(0.3, 1) * error[:, _CARRIERS]
    if other is not None and rng.random() < 0.4:
        taken = covered & runs(rng, occluded.shape, share=0.4, frames=10)
        error += (taken | runs(rng, (count, 1), share=0.04 * rng.random() ** 2, frames=4))[..., None] * (other - flat)
    scores = _scores(geometry.length(error) / level, occluded, rng) * confidence
    scores[:, _LANDMARKS] *= (rng.random(_KINDS.max() + 1) > 0.06)[_KINDS]  # files that keep only some of a layout

    # A detector's idea of a point is fixed to the body and to the view of it, and is no part of its doubt.
    found = flat + error + _bias(flat, points, confidence, marked_above_m, bias_m, count if stills else 1, rng)
    if rng.random() < 0.35:
        found = np.where(_swaps(flat, occluded, rng)[..., None], found[:, WHOLE_BODY.mirrored] + 0.5 * error, found)
    if rng.random() < 0.15:
        found, scores = _cut(found, scores, occluders.past_the_edge(flat, rng), rng)

    if stills:
        scores = np.where(np.count_nonzero(scores[:, : len(JOINTS)], 1)[:, None] < 4, confidence, scores)
    else:
        scores *= ~occluders.gaps(count, rng)[:, None]
        if np.count_nonzero(scores[:, : len(JOINTS)], 1).max() < 3:  # a detector reports nobody from less
            scores = confidence
        if rng.random() < 0.08:
            found = _at_low_rate(found, rng)
    return pixels[:, [PELVIS]] + found * pixels_per_m, scores


def _jitter(
    level: float, occluded: Bool[np.ndarray, "t points"], rng: np.random.Generator
) -> Float[np.ndarray, "t points 2"]:
    """White and drifting errors, larger on occluded points."""
    shape, white = (*occluded.shape, 2), rng.random()
    unit = white * normal(rng, *shape) + (1 - white**2) ** 0.5 * drift(rng, shape, frames=log_uniform(rng, 2, 80))
    return unit * (level * _RELATIVE_ERROR + occluded[..., None] * np.float32(log_uniform(rng, 0.008, 0.1)))


def _bias(
    flat: Float[np.ndarray, "t points 2"],
    points: Float[np.ndarray, "t points 3"],
    confidence: Float[np.ndarray, "t points"],
    marked_above_m: Float[np.ndarray, "points"] | float,
    bias_m: float,
    count: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, "t points 2"]:
    """Errors that no amount of time averages out. Keypoints of all 17 joints are often a capture's own projection."""
    exact = confidence[0, : len(JOINTS)].all()
    level = rng.uniform(0, 0.012) if exact else rng.uniform(0.002, bias_m)
    axes = limbs.trunk_axes(points, SHOULDERS)
    on_body = bodies.symmetric_offsets(count, rng) * (level * _RELATIVE_ERROR)
    on_body[..., geometry.UP] += marked_above_m
    cues = np.column_stack([axes[:, ::2].reshape(-1, 6), flat[:, [*KNEES, *WRISTS]].reshape(-1, 8)])
    by_view = (cues @ normal(rng, cues.shape[1], flat[0].size)).reshape(flat.shape)
    bias = on_body @ axes[..., :2] + by_view * (rng.uniform(0.1, 0.6) * level * _RELATIVE_ERROR)

    # Feet and hands come out too short or too long, and ears anywhere up to the cheeks.
    stretch = np.where(_ON_FEET, np.float32(rng.uniform(-0.3, 0.05)), rng.uniform(-0.25, 0.2))
    steps = stretch * (flat[:, _LANDMARKS] - flat[:, _CARRIERS])
    steps[:, _EARS - len(JOINTS)] = rng.uniform(-0.05, 0.45) * (
        flat[:, [_NOSE]] - flat[:, _EARS].mean(1, keepdims=True)
    )
    bias[:, _LANDMARKS] += steps + rng.random() * bias[:, _CARRIERS]
    return bias


def _wild_guesses(occluded: Bool[np.ndarray, "t points"], rng: np.random.Generator) -> Float[np.ndarray, "t points 2"]:
    """Errors of a limb's length, brief or lasting."""
    frames = log_uniform(rng, 1, 80)
    wild = runs(rng, occluded.shape, share=rng.uniform(0, 0.06), frames=frames)
    wild |= occluded & runs(rng, occluded.shape, share=rng.uniform(0, 0.4), frames=frames)
    return wild[..., None] * (0.2 * _REACH) * drift(rng, (*occluded.shape, 2), frames=3 * frames)


def _swaps(
    flat: Float[np.ndarray, "t points 2"], occluded: Bool[np.ndarray, "t points"], rng: np.random.Generator
) -> Bool[np.ndarray, "t points"]:
    """The points that are put on their twin: sides swapped at a jump, both put on one limb, or legs that seem to
    bounce off each other where they cross in a side view."""
    count, frames = len(flat), log_uniform(rng, 1, 60)
    groups = runs(rng, (count, len(_SWAPPED_TOGETHER)), share=rng.uniform(0, 0.03), frames=frames / 2 + 1)
    chance = runs(rng, (count, 2 * occluders.LIMBS), share=rng.uniform(0, 0.06), frames=frames)
    hidden = (
        occluded
        & runs(rng, (count, occluders.LIMBS), share=0.4 * rng.random() ** 2, frames=frames)[:, occluders.LIMB_OF_POINT]
    )
    swapped = (groups @ _SWAPPED_TOGETHER) | ((chance[:, occluders.LIMB_OF_POINT] | hidden) & _MISTAKEN_FOR_TWIN)

    apart = flat[:, ANKLES[0]] - flat[:, ANKLES[1]]
    crossing = (apart[1:, 0] * apart[:-1, 0] < 0) & (np.abs(apart[1:, 1]) < 0.25)
    step = np.cumsum(np.append(False, crossing))
    wrong = (rng.random(step[-1] + 1) < rng.uniform(0, 0.3)) & (np.bincount(step) < 30)
    return swapped ^ (wrong[step, None] & _SWAPPED_TOGETHER[rng.integers(2)])


def _scores(
    doubt: Float[np.ndarray, "t points"], occluded: Bool[np.ndarray, "t points"], rng: np.random.Generator
) -> Float[np.ndarray, "t points"]:
    """Confidences that tell much, little or nothing about the error. Some detectors leave occluded points out."""
    if rng.random() < 0.25:
        return np.float32(1) - (occluded & (rng.random() < 0.2))
    dropped = occluded & (rng.random() < 0.35)
    blur = drift(rng, doubt.shape, frames=log_uniform(rng, 0.5, 15)) * rng.uniform(0.01, 0.13)
    usual = np.asarray(rng.uniform(0.72, 1.05) - rng.uniform(0, 0.2) * rng.random(doubt.shape[1], np.float32) ** 2)
    usual[_LANDMARKS] -= rng.uniform(0, 0.3) * rng.random(len(_CARRIERS))
    clear = usual - rng.uniform(0, 0.06) * np.minimum(doubt, 8)
    scores = np.clip(clear * np.where(occluded, np.float32(rng.uniform(0.03, 0.85)), 1) + blur, 0.02, 1)
    return scores * ~dropped * (scores > pick(rng, {0: 0.75, 0.1: 0.17, 0.3: 0.08}))


def _cut(
    found: Float[np.ndarray, "t points 2"],
    scores: Float[np.ndarray, "t points"],
    beyond: Float[np.ndarray, "t points 2"],
    rng: np.random.Generator,
) -> tuple[Float[np.ndarray, "t points 2"], Float[np.ndarray, "t points"]]:
    """Points out of the picture are left out, or guessed at low scores: on its edge, on the body, or anywhere."""
    distance = geometry.length(beyond)
    outside = distance > 1e-6
    if rng.random() < 0.5:
        return found, scores * ~outside
    spread = rng.uniform(0.03, 0.25) * (
        normal(rng, *found.shape[1:]) + rng.random() * drift(rng, found.shape, frames=log_uniform(rng, 1, 30))
    )
    guess = found - rng.uniform(0, 1.6) * beyond + spread * np.minimum(4 * distance + 0.3, 1)[..., None]
    low = log_uniform(rng, 0.02, 0.3) * np.exp(0.35 * drift(rng, scores.shape, frames=log_uniform(rng, 1, 30)))
    return np.where(outside[..., None], guess, found), np.where(outside, np.minimum(low, scores), scores)


def _at_low_rate(points: Float[np.ndarray, "t points 2"], rng: np.random.Generator) -> Float[np.ndarray, "t points 2"]:
    """What is left after looking 6 to 15 times a second and interpolating."""
    stride, frame = rng.integers(2, 6), np.arange(len(points))
    before = frame - frame % stride
    after = np.minimum(before + stride, len(points) - 1)
    share = ((frame - before) / np.maximum(after - before, 1)).astype(np.float32)
    return points[before] + share[:, None, None] * (points[after] - points[before])
