import numpy as np
import pytest

from gntcn_jax import geometry
from gntcn_jax.body import limbs
from gntcn_jax.body.anatomy import LENGTHS_M
from gntcn_jax.body.limbs import ANKLES, HIPS, KNEES, PELVIS, SHOULDERS, THORAX
from gntcn_jax.training import pieces, sitting
from tests import synthetic

DONOR = pieces.capture(synthetic.captured())


def sitters(stills):
    return [sitting.seated(DONOR, np.random.default_rng(seed), stills=stills) for seed in range(40)]


@pytest.mark.parametrize("stills", [False, True])
def test_legs_keep_their_lengths_and_knees_bend_forwards(stills):
    for joints, axes, _ in sitters(stills):
        np.testing.assert_allclose(geometry.length(joints[:, KNEES] - joints[:, HIPS]), LENGTHS_M[KNEES[0]], atol=1e-3)
        shanks = joints[:, ANKLES] - joints[:, KNEES]
        np.testing.assert_allclose(geometry.length(shanks), LENGTHS_M[ANKLES[0]], atol=1e-3)
        bend = geometry.cross(joints[:, KNEES] - joints[:, HIPS], shanks)
        assert (geometry.dot(bend, axes[:, :2, geometry.LEFT]) > 0).all()
        np.testing.assert_allclose(np.linalg.det(axes), 1, atol=1e-3)


def test_planted_heels_stay_put_and_no_knee_is_under_the_floor():
    for joints, _, contact in sitters(stills=False):
        steps = geometry.length(np.diff(joints[:, ANKLES], axis=0))
        assert steps[contact[1:, [2, 0]] > 0].max(initial=0) < 0.004
        assert (joints[:, KNEES, 2].min(1) > joints[:, ANKLES, 2].min(1) - 0.08).all()


def test_some_sit_on_the_floor_some_cross_their_legs_and_all_keep_the_donors_chest():
    joints = np.concatenate([each.joints for each in sitters(stills=True)])
    heights = joints[:, ANKLES, 2] - joints[:, [PELVIS], 2]
    assert 0.4 < (heights.min(1) > -0.15).mean() < 0.7
    assert 0.1 < (np.ptp(heights, axis=1) > 0.11).mean() < 0.3
    ours, theirs = (
        (each[:, SHOULDERS] - each[:, [THORAX]]) @ limbs.trunk_axes(each, SHOULDERS).mT
        for each in (joints[: len(DONOR.joints)], DONOR.joints)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_limb_that_cannot_fold_or_reach_that_far_lies_along_its_way():
    ways, hinge = np.array([[0, 0, 1e-3], [0, 0, 2]]), np.array([1, 0, 0])
    np.testing.assert_allclose(limbs.middle_joint(ways, hinge, *np.float32([0.287, 0.25])), [[0, 0, 0.287]] * 2, 1e-6)
