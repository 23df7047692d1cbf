import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import scene
from tests import synthetic

UP = np.array([0, -1.0, 0])


def filmed(*people, turn, with_up=True, **fields):
    """The people as a camera sees them whose `turn` takes the level camera's vectors to its own, per frame."""
    poses = synthetic.poses(*people, **fields)
    turns = np.broadcast_to(turn.as_matrix(), (len(poses.timestamps), 3, 3))[poses.frame]
    return poses.replace(joints=poses.joints @ turns.mT, up=turns @ UP if with_up else None)


def tilt_deg(poses, true_up):
    return np.degrees(np.arccos((poses.camera_to_world[:, 2, :3] * true_up).sum(-1).clip(-1, 1))).max()


def foot_heights(poses):
    return scene.world_joints(poses)[:, [3, 6], 2].min(-1)


@pytest.mark.parametrize("pitch_and_roll", [(0, 0), (30, -20), (-10, 90), (5, 180), (90, 0), (-90, 0)])
def test_any_camera_gives_an_upright_walker_on_the_floor(pitch_and_roll):
    turn = Rotation.from_euler("xz", pitch_and_roll, degrees=True)
    poses = filmed(synthetic.walk(), turn=turn)
    levelled = scene.level(poses)
    assert tilt_deg(levelled, turn.apply(UP)) < 0.2
    assert np.median(foot_heights(levelled)) == pytest.approx(0.066, abs=0.005)
    np.testing.assert_allclose(scene.world_joints(levelled)[0, 0, :2], (-1, 5), atol=0.02)
    np.testing.assert_allclose(np.linalg.det(levelled.camera_to_world), 1)
    np.testing.assert_array_equal(levelled.joints, poses.joints)


def test_without_the_networks_estimate_the_bodies_tell():
    turn = Rotation.from_euler("xz", (25, 40), degrees=True)
    there, back = synthetic.walk(), synthetic.walk(velocity=(-0.8, 0.3))
    assert tilt_deg(scene.level(filmed(there, back, turn=turn, with_up=False)), turn.apply(UP)) < 3


def test_a_minority_of_wrong_estimates_is_outvoted():
    poses = filmed(synthetic.walk(), turn=Rotation.identity())
    up = np.where(np.arange(90)[:, None] < 25, (1, 0, 0), UP)
    assert tilt_deg(scene.level(poses.replace(up=up)), UP) < 2


def test_the_man_on_the_roof_stays_there_though_he_is_seen_for_longer():
    roof = synthetic.walk(200, start=(2, 12), velocity=(0.2, 0)) + 2.5 * UP
    levelled = scene.level(filmed(synthetic.walk(60), roof, turn=Rotation.identity()))
    assert tilt_deg(levelled, UP) < 2
    assert np.median(foot_heights(levelled)[:60]) == pytest.approx(0.07, abs=0.03)
    assert np.median(foot_heights(levelled)[60:]) == pytest.approx(2.57, abs=0.05)


@pytest.mark.parametrize("velocity", [(0.8, 0), (0, 0.8), (0.5, -0.5)])
@pytest.mark.parametrize(
    "climb_m", [np.linspace(0, 2.3, 150), np.linspace(-4, 4, 150).clip(0, 1)], ids=["stairs", "step"]
)
def test_climbing_does_not_tilt_the_world(velocity, climb_m):
    climbing = synthetic.walk(150, start=(-1, 7), velocity=velocity) + climb_m[:, None, None] * UP
    assert tilt_deg(scene.level(filmed(climbing, turn=Rotation.identity())), UP) < 2


def test_errors_of_depth_are_not_taken_for_a_slope():
    joints = synthetic.walk(300, velocity=(0.05, 0)) - 1.5 * UP
    joints += joints[:, [3, 6]].mean(1, keepdims=True) * 0.07 * np.sin(np.arange(300) / 20)[:, None, None]
    flat_enough = np.concatenate([joints, joints + np.array([3, 0, 0])])
    assert tilt_deg(scene.level(filmed(flat_enough, turn=Rotation.identity())), UP) < 5  # the rays dip by 28 degrees


def test_a_camera_that_pans_and_tilts_leaves_the_world_still():
    turn = Rotation.from_euler("yx", np.linspace((0, 10), (40, -15), 90), degrees=True)
    poses = filmed(synthetic.walk(), turn=turn, camera_rotation=(turn[0] * turn.inv()).as_matrix())
    still = scene.level(filmed(synthetic.walk(), turn=turn[0]))
    np.testing.assert_allclose(scene.world_joints(scene.level(poses)), scene.world_joints(still), atol=1e-3)


def test_each_shot_has_its_own_world_and_an_empty_one_is_level():
    turn = Rotation.from_euler("z", np.repeat([20, -35, 0], 30)[:, None], degrees=True)
    poses = filmed(synthetic.walk(), turn=turn, shot=np.repeat([0, 1, 2], 30)).take(np.arange(60))
    assert tilt_deg(scene.level(poses), turn.apply(UP)) < 0.2


def test_nobody_and_no_confidence_still_give_a_world():
    poses = filmed(synthetic.walk(5), turn=Rotation.identity())
    for each in (poses.take(np.arange(0)), poses.replace(confidence=0 * poses.confidence, up=0 * poses.up)):
        assert tilt_deg(scene.level(each), UP) < 5
