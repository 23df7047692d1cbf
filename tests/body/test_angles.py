import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton
from gntcn_jax.body.trunk_angles import joint_angles


def posed(**moved):
    """Someone who stands straight (x to their left, y up, z forward), but for the joints in `moved`."""
    joints = dict.fromkeys(skeleton.JOINT_NAMES, (0, 0, 0))
    for side, x in (("left", 1), ("right", -1)):
        joints |= {f"{side}_{part}": (x, y, 0) for part, y in (("hip", 0), ("knee", -4), ("ankle", -8))}
        joints |= {f"{side}_{part}": (2 * x, y, 0) for part, y in (("shoulder", 5), ("elbow", 2), ("wrist", -1))}
    return np.array([list((joints | moved).values())], float)


@pytest.mark.parametrize(
    ("moved", "expected"),
    [
        ({}, {}),
        ({"left_knee": (1, 0, 4), "left_ankle": (1, -4, 4)}, {"left_hip_flexion": 90, "left_knee_flexion": 90}),
        ({"right_knee": (-1, -3, -3), "right_ankle": (-1, -6, -6)}, {"right_hip_flexion": -45}),
        ({"right_knee": (-4, -3, 0), "right_ankle": (-7, -6, 0)}, {"right_hip_abduction": 45}),
        ({"left_wrist": (2, 4, 2)}, {"left_elbow_flexion": 135}),
        (
            {"left_elbow": (4, 3, 0), "left_wrist": (6, 1, 0)},
            {"left_shoulder_abduction": 45, "left_shoulder_elevation": 45},
        ),
        (
            {"right_elbow": (-2, 7, -2), "right_wrist": (-2, 9, -4)},
            {"right_shoulder_flexion": 225, "right_shoulder_elevation": 135},
        ),
    ],
)
def test_angles_worked_out_by_hand_hold_under_any_camera(moved, expected):
    joints = posed(**moved) @ Rotation.from_rotvec([1, 2, 0.5]).as_matrix() + 3
    angles = {name: degrees.item() for name, degrees in joint_angles(joints).items()}
    assert len(angles) == 14
    assert angles == pytest.approx(dict.fromkeys(angles, 0) | expected, abs=1e-6)
