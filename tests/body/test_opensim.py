import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry
from gntcn_jax.body import HUMAN, opensim
from gntcn_jax.body.human import _ARM_MIDDLE_DEG
from gntcn_jax.geometry import FORWARD, LEFT, UP
from tests import scenes


def angles(heading_deg=0, **changes):
    """Of someone who stands straight but for `changes`, each a node's (axis, degrees)."""
    pose = np.zeros((1, len(HUMAN.coordinates)))
    for side, sign in (("left", 1), ("right", -1)):  # hanging arms
        first = scenes.coordinate(f"{side}_shoulder")
        pose[0, first : first + 3] = -np.radians(_ARM_MIDDLE_DEG) * (1, sign, sign)
    for node, (axis, degrees) in changes.items():
        pose[0, scenes.coordinate(node, axis)] = np.radians(degrees)
    facing = Rotation.from_euler("xz", (90, heading_deg), degrees=True).as_matrix()
    world = 1.68 * HUMAN.points(np.zeros((1, len(HUMAN.shapes))), pose) @ facing.T
    return dict(zip(opensim.ANGLE_NAMES, opensim.of_track(world, pose)[0], strict=True))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"left_knee": (LEFT, 60)}, {"knee_angle_l": 60}),
        ({"right_ankle": (LEFT, -20)}, {"ankle_angle_r": 20}),
        ({"left_hip": (FORWARD, 25), "right_hip": (FORWARD, 10)}, {"hip_adduction_l": -25, "hip_adduction_r": 10}),
        ({"left_hip": (UP, 20), "right_hip": (UP, 10)}, {"hip_rotation_l": -20, "hip_rotation_r": 10}),
        ({"left_hip": (LEFT, -30), "right_hip": (LEFT, 30)}, {"hip_flexion_l": 30, "hip_flexion_r": -30}),
        ({"right_elbow": (LEFT, -90)}, {"elbow_flex_r": 90}),
        ({"heading_deg": 140}, {}),
    ],
)
def test_names_and_signs_are_opensims(changes, expected):
    straight = angles()
    changed = {name: degrees - straight[name] for name, degrees in angles(**changes).items()}
    assert changed == pytest.approx(dict.fromkeys(straight, 0) | expected, abs=0.01)


def test_a_symmetric_squat_neither_lists_nor_rotates_whichever_way_it_faces():
    world = scenes.squats(1).points @ Rotation.from_euler("z", 50, degrees=True).as_matrix()
    found = dict(zip(opensim.ANGLE_NAMES, opensim.of_track(world, None).T, strict=True))
    assert max(np.abs(found[name]).max() for name in ("pelvis_list", "pelvis_rotation", "lumbar_bending")) < 0.1
    assert found["pelvis_tilt"].min() < -20 and found["hip_flexion_r"].max() > 90


def test_euler_angles_give_their_rotation_back_also_in_gimbal_lock():
    turns = Rotation.concatenate([Rotation.random(50, rng=0), Rotation.from_euler("ZXY", (0.3, np.pi / 2, 0.2))])
    back = Rotation.from_euler("ZXY", geometry.euler_zxy(turns.as_matrix()))
    assert (back * turns.inv()).magnitude().max() < 1e-6
