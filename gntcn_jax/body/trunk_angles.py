"""Limbs' angles against the trunk, in degrees. All are 0 in someone who stands straight with hanging arms."""

import numpy as np
from jaxtyping import Float

from gntcn_jax import geometry, skeleton

_LIMBS = (("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist"))


def joint_angles(joints: Float[np.ndarray, "n 17 3"]) -> dict[str, Float[np.ndarray, "n"]]:
    """The angles of hips, knees, shoulders and elbows, under names such as `left_knee_flexion`.

    Hips and shoulders are measured against the trunk, from between the hips to between the shoulders: flexion is the
    swing forward about the left-right axis (-90 to 270), abduction the angle out of that swing's plane (-90 to 90),
    and elevation the angle from hanging (0 to 180). Knees and elbows give the angle from straight (0 to 180).
    """
    at = dict(zip(skeleton.JOINT_NAMES, joints.astype(float).swapaxes(0, 1), strict=True))
    up = at["left_shoulder"] + at["right_shoulder"] - at["left_hip"] - at["right_hip"]
    angles = {}
    for ball, hinge, end in _LIMBS:
        to_body = geometry.axes(up, at[f"left_{ball}"] - at[f"right_{ball}"])
        for side, outwards in (("left", 1), ("right", -1)):
            upper, lower = np.diff([at[f"{side}_{part}"] for part in (ball, hinge, end)], axis=0)
            x, y, z = np.matvec(to_body, upper).T
            angles[f"{side}_{ball}_flexion"] = np.arctan2(y, z) + np.pi / 2
            angles[f"{side}_{ball}_abduction"] = np.arctan2(outwards * x, np.hypot(y, z))
            if ball == "shoulder":  # near 90 degrees of abduction, flexion is undefined
                angles[f"{side}_{ball}_elevation"] = geometry.angle(-up, upper)
            angles[f"{side}_{hinge}_flexion"] = geometry.angle(upper, lower)
    return {name: np.degrees(radians) for name, radians in angles.items()}
