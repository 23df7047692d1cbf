"""From a track's rays to the networks' input.

The networks see each frame through a virtual camera that looks at the person and is zoomed to their apparent size. So
one set of weights serves every lens, image size and place in the image.
"""

import numpy as np
import scipy.linalg
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.camera import look_at
from gntcn_jax.models.network import Inputs

# A standing body from the front, x and y in metres. It only sets the unit of the input, so it need not be exact.
_STANDING = np.array(
    [
        *[(0, 0), (-0.11, 0), (-0.11, 0.41), (-0.11, 0.82), (0.11, 0), (0.11, 0.41), (0.11, 0.82)],
        *[(0, -0.25), (0, -0.52), (0, -0.63), (0, -0.75)],
        *[(0.17, -0.48), (0.2, -0.18), (0.2, 0.07), (-0.17, -0.48), (-0.2, -0.18), (-0.2, 0.07)],
    ]
)
_PAIRS = np.array([*skeleton.SIZE_SEGMENTS, *skeleton.BONES, (1, 4), (11, 14), (9, 11), (9, 14), (10, 11), (10, 14)])
_PAIR_WEIGHTS = np.where(np.arange(len(_PAIRS)) < len(skeleton.SIZE_SEGMENTS), 1.0, 0.1)
_PAIR_SQUARES = np.square(_STANDING[_PAIRS[:, 0]] - _STANDING[_PAIRS[:, 1]]).sum(-1)
_CENTRE_WEIGHTS = np.where(np.isin(np.arange(skeleton.NUM_JOINTS), (1, 4, 11, 14)), 1.0, 0.05)
_FALLBACK_SCALE = 0.2  # five metres away, for a track in which no two neighbouring joints are ever seen
_MAX_EXTENT_M = 3.0


def smooth(
    values: Float[np.ndarray, "t series axes"], weights: Float[np.ndarray, "t series"], *, frames: float
) -> Float[np.ndarray, "t series axes"]:
    """Minimises `sum(weights * (x - values)**2) + frames**2 * sum(diff(x)**2)` for each series (Whittaker 1922).

    That blurs over about `frames` where the weight is 1, and interpolates linearly where it is 0. A series without any
    weight comes out as 0.
    """
    count, series, axes = values.shape
    if not frames:
        return values * (weights > 0)[..., None]
    links = np.full((series, count), float(frames**2))
    links[:, 0] = 0  # the series lie end to end in one banded system, unlinked
    diagonal = weights.T + links + np.roll(links, -1, 1) + (weights.max(0) == 0)[:, None] + 1e-12
    right = (weights[..., None] * values).swapaxes(0, 1).reshape(-1, axes)
    bands = np.stack([-links.ravel(), diagonal.ravel()])
    solution = scipy.linalg.solveh_banded(bands[1:] if count == 1 else bands, right, check_finite=False)
    return solution.reshape(series, count, axes).swapaxes(0, 1)


def bone_confidence(confidence: Float[np.ndarray, "t 17"]) -> Float[np.ndarray, "t 16"]:
    """Stands in for part-affinity scores: the geometric mean of each bone's two joints."""
    return np.sqrt(confidence[:, skeleton.BONES].prod(-1))


def normalise(
    rays: Float[np.ndarray, "t 17 3"],
    confidence: Float[np.ndarray, "t 17"],
    bones: Float[np.ndarray, "t 16"],
    *,
    focal: float,
    R_world_camera: Float[np.ndarray, "t 3 3"] | None = None,
    stills: bool = False,
) -> tuple[Inputs, Float[np.ndarray, "t 3 3"]]:
    """The networks' input for a track at about 30 frames a second, and `R_virtual_world` for each frame.

    `rays` point at the joints in a frame that does not turn ("world"), which for a still camera is its own. At least
    one joint must be seen at some time. `focal` is in image sizes. With `stills`, each frame is a track of its own.
    """
    blur = 0 if stills else 1
    seen = confidence > 0
    weights = np.maximum(confidence.astype(float), 0.02) ** 2 * seen
    rays = np.where(seen[..., None], rays, (0, 0, 1))
    rays = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
    trust = smooth(weights[..., None], np.ones_like(weights), frames=4 * blur)[..., 0]
    support = trust + 1e-6 * (seen if stills else seen.any(0))  # keeps a say for each joint through long gaps

    centre = ((support * _CENTRE_WEIGHTS)[..., None] * smooth(rays, weights, frames=blur)).sum(1)
    centre /= np.linalg.norm(centre, axis=-1, keepdims=True)
    direction = centre if R_world_camera is None else (centre[:, None] @ R_world_camera)[:, 0]
    R_virtual_world = look_at(direction)
    if R_world_camera is not None:
        R_virtual_world = R_virtual_world @ R_world_camera.swapaxes(1, 2)

    turned = rays @ R_virtual_world.swapaxes(1, 2)
    image = turned[..., :2] / np.maximum(turned[..., 2:], 0.1) * seen[..., None]
    filled = smooth(image, weights, frames=0.4 * blur)
    scale = _apparent_scale(filled, support, frames=8 * blur)

    step = np.diff(centre, axis=0, prepend=centre[:1])[:, None] @ R_virtual_world[:, :2].swapaxes(1, 2)
    motion = np.column_stack([step[:, 0] / scale[:, None], np.diff(1 / scale, prepend=1 / scale[0])])
    pose, filled = np.clip(np.stack([image, filled]) / scale[:, None, None], -_MAX_EXTENT_M, _MAX_EXTENT_M)
    filled *= (trust / (trust + 1e-4))[..., None]  # a joint last seen long ago says nothing
    bones = bones * seen[:, skeleton.BONES].all(-1)
    fields = (
        pose,
        confidence,
        bones,
        filled,
        trust,
        direction[:, :2],
        scale,
        motion * blur,
        np.full(len(scale), focal),
    )
    inputs = Inputs._make([*(field.astype(np.float32) for field in fields), np.zeros(len(scale), np.int32)])
    return inputs, R_virtual_world


def mirror(inputs: Inputs) -> Inputs:
    """What `normalise` gives for the mirrored video."""
    joints, flip = skeleton.MIRRORED_JOINTS, np.array([-1, 1, 1], np.float32)
    return inputs._replace(
        pose=inputs.pose[:, joints] * flip[:2],
        confidence=inputs.confidence[:, joints],
        bone_confidence=inputs.bone_confidence[:, skeleton.MIRRORED_BONES],
        filled=inputs.filled[:, joints] * flip[:2],
        trust=inputs.trust[:, joints],
        centre=inputs.centre * flip[:2],
        motion=inputs.motion * flip,
    )


def _apparent_scale(
    image: Float[np.ndarray, "t 17 2"], support: Float[np.ndarray, "t 17"], *, frames: float
) -> Float[np.ndarray, "t"]:
    """The size of the visible segments over their size on a standing body, which holds for any subset of joints."""
    weights = support[:, _PAIRS[:, 0]] * support[:, _PAIRS[:, 1]] * _PAIR_WEIGHTS
    squares = np.square(image[:, _PAIRS[:, 0]] - image[:, _PAIRS[:, 1]]).sum(-1)
    ratio = ((weights * squares).sum(1) + 1e-18 * _FALLBACK_SCALE**2) / (weights @ _PAIR_SQUARES + 1e-18)
    log_scale = 0.5 * np.log(np.clip(ratio, 1e-8, 25.0))
    return np.exp(smooth(log_scale[:, None, None], np.ones((len(ratio), 1)), frames=frames)[:, 0, 0])
