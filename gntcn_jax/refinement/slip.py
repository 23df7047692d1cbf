"""Ground that moves under someone: a treadmill, skates, a bicycle, or a camera that follows without saying so.

The velocity-TCN reads the travel from the legs. Where the camera cannot have made up the difference, the picture knows
better, over seconds, how far the person went.
"""

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry
from gntcn_jax.body.limbs import PELVIS
from gntcn_jax.records import OF_PELVIS
from gntcn_jax.refinement.evidence import Evidence, Stretch
from gntcn_jax.skeleton import JOINTS

_SPAN_S = 3.0
_PLACE_ERROR_M = 0.3
_DEPTH_PER_POSE_ERROR = 3.0
"""A pose that is 5 cm off may be 15% too near or too far."""
_CAMERA_SPREADS = 4


def taken_out(stretch: Stretch, camera_speed_m_s: Float[np.ndarray, "t"]) -> Evidence:
    """The evidence, with velocities that lead where the picture does. `camera_speed_m_s` is a spread."""
    evidence, R_virtual_shot, step_s = stretch.evidence, stretch.R_virtual_shot, stretch.grid.step_s
    place, velocity = (
        np.vecmat(each, R_virtual_shot) for each in (evidence.network[:, PELVIS], evidence.velocity[:, OF_PELVIS])
    )
    ahead, span = np.cumsum(velocity, 0) * step_s - place, min(round(_SPAN_S / step_s), len(place) - 1)
    if not span or not velocity.any():
        return evidence
    first = np.clip(np.arange(len(place)) - span // 2, 0, len(place) - 1 - span)
    slip = np.matvec(R_virtual_shot, ahead[first + span] - ahead[first]) / (span * step_s)
    depth_error = _DEPTH_PER_POSE_ERROR * evidence.errors[:, : len(JOINTS), 0].mean() * geometry.length(place)
    doubt = (_PLACE_ERROR_M + np.outer(depth_error, (0.2, 0.2, 1))) / (span * step_s)
    excess = geometry.length(slip / (doubt + _CAMERA_SPREADS * camera_speed_m_s[:, None])).clip(0, 10) ** 12
    slip *= (excess / (1 + excess))[:, None]
    return evidence._replace(
        velocity=(evidence.velocity - slip[:, None]).astype(np.float32),
        velocity_error=(evidence.velocity_error + geometry.length(slip)).astype(np.float32),
    )
