"""The points that marker files hold."""

import numpy as np
from jaxtyping import Float

from gntcn_jax import skeleton
from gntcn_jax.body import opensim
from gntcn_jax.motion import Motion

MARKER_NAMES = (
    *("Hip", "RHip", "RKnee", "RAnkle", "LHip", "LKnee", "LAnkle", "Spine", "Neck", "Nose", "Head"),
    *("LShoulder", "LElbow", "LWrist", "RShoulder", "RElbow", "RWrist"),
    *(name[0].upper() + name.partition("_")[2].title().replace("_", "") for name in skeleton.LANDMARK_NAMES),
)
"""Our points as OpenPose and Pose2Sim name them, so that marker sets made for those fit."""
VIRTUAL = {
    "RASI": ("pelvis", "Hip", (0.066, 0.097, 0.128)),
    "LASI": ("pelvis", "Hip", (0.066, 0.097, -0.128)),
    "SACR": ("pelvis", "Hip", (-0.099, 0.114, 0)),
    "RKneeLat": ("femur_r", "RKnee", (0, 0, 0.05)),
    "RKneeMed": ("femur_r", "RKnee", (0, 0, -0.05)),
    "LKneeLat": ("femur_l", "LKnee", (0, 0, -0.05)),
    "LKneeMed": ("femur_l", "LKnee", (0, 0, 0.05)),
}
"""Joint centres show neither the tilt of the pelvis nor the twist of a straight leg, so these carry the body's: each
with its segment, the point that it lies beside, and where."""


def of(motion: Motion) -> dict[str, Float[np.ndarray, "t 3"]]:
    markers = dict(zip(MARKER_NAMES, motion.points.swapaxes(0, 1), strict=False))
    turns, size = opensim.segments(motion.points, motion.pose), motion.height_m / opensim.HEIGHT_M
    return markers | {
        name: markers[beside] + size * turns[segment] @ offset for name, (segment, beside, offset) in VIRTUAL.items()
    }
