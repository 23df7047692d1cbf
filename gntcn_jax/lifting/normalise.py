"""From a track's rays to the networks' input.

The networks see each frame through a virtual camera that looks at the person and is zoomed to their apparent size. So
one set of weights serves every lens, image size and place in the image.
"""

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry, skeleton
from gntcn_jax.camera import look_at
from gntcn_jax.geometry import FLIP_X
from gntcn_jax.models.network import Inputs
from gntcn_jax.skeleton import JOINTS, Skeleton
from gntcn_jax.smoothing import smooth

# A standing body from the front, x and y in metres. It only sets the unit of the input, so it need not be exact.
_STANDING = np.column_stack(
    [
        JOINTS.side * JOINTS.by_part(hip=0.11, knee=0.11, ankle=0.11, shoulder=0.17, elbow=0.2, wrist=0.2),
        JOINTS.by_part(knee=0.41, ankle=0.82, wrist=0.07)
        - JOINTS.by_part(spine=0.25, thorax=0.52, nose=0.63, head=0.75, shoulder=0.48, elbow=0.18),
    ]
)
_TO_SHOULDERS = [(JOINTS[name], shoulder) for name in ("nose", "head") for shoulder in JOINTS.pair("shoulder")]
_PAIRS = np.array([*skeleton.SIZE_SEGMENTS, *JOINTS.bones, JOINTS.pair("hip"), JOINTS.pair("shoulder"), *_TO_SHOULDERS])
_PAIR_WEIGHTS = np.where(np.arange(len(_PAIRS)) < len(skeleton.SIZE_SEGMENTS), 1.0, 0.1)
_PAIR_SQUARES = np.square(_STANDING[_PAIRS[:, 0]] - _STANDING[_PAIRS[:, 1]]).sum(-1)
_CENTRE_WEIGHTS = JOINTS.by_part(0.05, hip=1, shoulder=1)
_FALLBACK_SCALE = 0.2  # five metres away, for a track in which no two neighbouring joints are ever seen
_MAX_EXTENT_M = 3.0


def normalise(
    rays: Float[np.ndarray, "t points 3"],
    confidence: Float[np.ndarray, "t points"],
    bones: Float[np.ndarray, "t bones"],
    body: Skeleton,
    *,
    focal: float,
    R_world_camera: Float[np.ndarray, "t 3 3"] | None = None,
    stills: bool = False,
) -> tuple[Inputs, Float[np.ndarray, "t 3 3"]]:
    """The networks' input for a track at about 30 frames a second, and `R_virtual_world` for each frame.

    `rays` point at the points of `body` in a frame that does not turn ("world"), which for a still camera is its own.
    A camera with a rotation may also travel. At least one joint must be seen at some time. `focal` is in image sizes.
    With `stills`, each frame is a track of its own.
    """
    blur, joints, seen = 0 if stills else 1, slice(len(JOINTS)), confidence > 0
    weights = np.maximum(confidence.astype(np.float32), 0.02) ** 2 * seen
    rays = geometry.unit(np.where(seen[..., None], rays, (0, 0, 1))).astype(np.float32)
    trust = smooth(weights[:, None], np.ones((len(rays), 1)), frames=4 * blur)[:, 0]
    support = (trust + 1e-6 * (seen if stills else seen.any(0)))[:, joints]  # keeps a say for each through long gaps

    steady = smooth(rays[:, joints], weights[:, joints], frames=blur)
    centre = geometry.unit(((support * _CENTRE_WEIGHTS)[:, None].astype(float) @ steady)[:, 0])
    direction = centre if R_world_camera is None else (centre[:, None] @ R_world_camera)[:, 0]
    R_virtual_world = look_at(direction)
    if R_world_camera is not None:
        R_virtual_world = R_virtual_world @ R_world_camera.mT

    turned = rays @ np.ascontiguousarray(R_virtual_world.mT, np.float32)
    image = turned[..., :2] * (seen / np.maximum(turned[..., 2], 0.1))[..., None]
    filled = smooth(image, weights, frames=0.4 * blur)
    scale = _apparent_scale(filled[:, joints], support, frames=8 * blur)

    step = np.diff(centre, axis=0, prepend=centre[:1])[:, None] @ R_virtual_world[:, :2].mT
    motion = np.column_stack([step[:, 0] / scale[:, None], np.diff(1 / scale, prepend=1 / scale[0])])
    turn = geometry.small_rotation_vector(
        np.concatenate([R_virtual_world[:1], R_virtual_world[:-1]]) @ R_virtual_world.mT
    )
    per_m = (1 / scale).astype(np.float32)[:, None, None]
    pose, filled = (np.clip(each * per_m, -_MAX_EXTENT_M, _MAX_EXTENT_M) for each in (image, filled))
    fields = {
        "pose": pose,
        "confidence": confidence,
        "bone_confidence": bones * (seen[:, body.parents[1:]] & seen[:, 1:]),
        "filled": filled * (trust / (trust + 1e-4))[..., None],  # a point last seen long ago says nothing
        "trust": trust,
        "centre": direction[:, :2],
        "scale": scale,
        "motion": motion * blur,
        "turn": turn * blur,
        "travels": np.full(len(scale), R_world_camera is not None),
        "focal": np.full(len(scale), focal),
    }
    floats = {name: field.astype(np.float32, copy=False) for name, field in fields.items()}
    return Inputs(**floats, segment=np.zeros(len(scale), np.int32)), R_virtual_world


def mirror(inputs: Inputs, body: Skeleton) -> Inputs:
    """What `normalise` gives for the mirrored video."""
    return inputs._replace(
        pose=inputs.pose[:, body.mirrored] * FLIP_X[:2],
        confidence=inputs.confidence[:, body.mirrored],
        bone_confidence=inputs.bone_confidence[:, body.mirrored[1:] - 1],
        filled=inputs.filled[:, body.mirrored] * FLIP_X[:2],
        trust=inputs.trust[:, body.mirrored],
        centre=inputs.centre * FLIP_X[:2],
        motion=inputs.motion * FLIP_X,
        turn=inputs.turn * -FLIP_X,
    )


def _apparent_scale(
    image: Float[np.ndarray, "t 17 2"], support: Float[np.ndarray, "t 17"], *, frames: float
) -> Float[np.ndarray, "t"]:
    """The size of the visible segments over their size on a standing body, which holds for any subset of joints."""
    weights = support[:, _PAIRS[:, 0]] * support[:, _PAIRS[:, 1]] * _PAIR_WEIGHTS
    segments = image[:, _PAIRS[:, 0]] - image[:, _PAIRS[:, 1]]
    squares = geometry.dot(segments, segments)
    ratio = ((weights * squares).sum(1) + 1e-18 * _FALLBACK_SCALE**2) / (weights @ _PAIR_SQUARES + 1e-18)
    log_scale = 0.5 * np.log(np.clip(ratio, 1e-8, 25.0))
    return np.exp(smooth(log_scale[:, None, None], np.ones((len(ratio), 1)), frames=frames)[:, 0, 0])
