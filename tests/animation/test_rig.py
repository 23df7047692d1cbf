import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry
from gntcn_jax.animation import rig
from gntcn_jax.formats.exports import bvh
from gntcn_jax.geometry import Z_UP_TO_Y_UP
from gntcn_jax.motion import Motion, motions
from gntcn_jax.refinement import refine
from gntcn_jax.skeleton import WHOLE_BODY
from tests import scenes

T_POSE = np.array(
    [
        *[(0, 90, 0), (-10, 90, 0), (-10, 48, 0), (-10, 7, 0), (10, 90, 0), (10, 48, 0), (10, 7, 0)],
        *[(0, 115, 0), (0, 142, 0), (0, 155, 9), (0, 168, 0)],
        *[(18, 138, 0), (48, 138, 0), (73, 138, 0), (-18, 138, 0), (-48, 138, 0), (-73, 138, 0)],
    ]
)
"""Centimetres, y up."""


def fitted(centimetres):
    joints = np.asarray(centimetres) / 100 @ Z_UP_TO_Y_UP
    return rig.fit(Motion(track=0, fps=30, clip_start_s=0, first_frame=0, points=joints))


def largest_step_deg(figure):
    turns = [bone.rotation[1:] * bone.rotation[:-1].inv() for bone in figure.bones.values()]
    return np.degrees(max(turn.magnitude().max() for turn in turns))


def test_a_t_pose_has_no_rotations_and_is_the_rest_pose():
    figure = fitted([T_POSE])
    assert max(bone.rotation.magnitude().max() for bone in figure.bones.values()) < np.radians(1.5)  # the head nods
    rest = np.array([figure.rest_position(figure.bones[name]) for name in rig.JOINT_BONES])
    np.testing.assert_allclose(100 * (rest - rest[0]), T_POSE - T_POSE[0], atol=0.6)
    assert rest[3, 1] == pytest.approx(0.066, abs=0.005)  # the ankle's height above the floor


def test_a_raised_forearm_twists_the_upper_arm_and_leaves_the_elbow_a_hinge():
    pose = T_POSE.copy()
    pose[13] = (48, 163, 0)
    figure = fitted([pose] * 5)
    arm, forearm = (figure.local_rotation(figure.bones[name])[2] for name in ("LeftArm", "LeftForeArm"))
    np.testing.assert_allclose(arm.as_rotvec(degrees=True), (-90, 0, 0), atol=1.5)
    np.testing.assert_allclose(forearm.as_rotvec(degrees=True), (0, -90, 0), atol=1.5)


def test_a_knee_that_bends_a_little_backwards_does_not_turn_the_leg_round():
    angles = np.radians(np.linspace(60, -25, 40))
    poses = np.tile(T_POSE.astype(float), (40, 1, 1))
    poses[:, 6] = poses[:, 5] - 41 * np.stack([0.01 + 0 * angles, np.cos(angles), np.sin(angles)], -1)
    assert np.degrees(fitted(poses).bones["LeftUpLeg"].rotation.magnitude()).max() < 5


def test_an_arm_that_circles_comes_round_without_a_flip():
    angles = np.linspace(0, 4 * np.pi, 121)
    reach = np.stack([0.2 + 0 * angles, -np.cos(angles), np.sin(angles)], -1)
    poses = np.tile(T_POSE.astype(float), (121, 1, 1))
    poses[:, 12], poses[:, 13] = poses[:, 11] + 30 * reach, poses[:, 11] + 55 * reach
    assert largest_step_deg(fitted(poses)) < 20


def test_no_bone_flips_in_a_somersault_with_straight_noisy_limbs(pair):
    assert largest_step_deg(rig.fit(*motions(pair, [7]))) < 30  # the body turns 8 degrees a frame


@pytest.mark.shared
def test_no_bone_flips_in_real_cartwheels(cartwheels):
    assert largest_step_deg(rig.fit(*motions(cartwheels, [0]))) < 40


def test_joints_that_coincide_give_a_finite_rig():
    figure = fitted(np.zeros((3, 17, 3)))
    assert all(np.isfinite(figure.position(bone)).all() for bone in figure.bones.values())


def test_bones_that_change_their_length_are_reported(caplog):
    fitted([T_POSE, T_POSE])
    assert not caplog.text
    fitted([T_POSE, 1.2 * T_POSE])
    assert "change their lengths" in caplog.text


def test_the_rig_of_a_solved_body_has_its_joints_and_turns_its_feet_hands_and_head():
    (motion,) = motions(refine(*scenes.film(scenes.stroll(30))), [0])
    figure, points = rig.fit(motion), motion.points @ Z_UP_TO_Y_UP.T
    posed = np.stack([figure.position(figure.bones[name]) for name in rig.JOINT_BONES], 1)
    np.testing.assert_allclose(posed, points[:, :17], atol=1e-3)
    for bone, axis, start, end, limit_deg in [
        ("LeftFoot", rig.FORWARD, "left_heel", "left_big_toe", 3),
        ("RightHand", rig.FORWARD, "right_pinky", "right_index", 14),
        ("Head", rig.LEFT, "right_ear", "left_ear", 0.5),
    ]:
        direction = points[:, WHOLE_BODY[end]] - points[:, WHOLE_BODY[start]]
        assert np.degrees(geometry.angle(figure.bones[bone].rotation.apply(axis), direction)).max() < limit_deg


def test_euler_angles_run_on_through_a_whole_turn():
    pitch = np.arange(0, 720, 7.0)
    angles = bvh.euler_degrees(Rotation.from_euler("ZXY", [(10, each, 20) for each in pitch], degrees=True))
    np.testing.assert_allclose(angles[:90], [(10, each, 20) for each in pitch[:90]], atol=1e-6)
