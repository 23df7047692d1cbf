import jax
import numpy as np
import pytest

from gntcn_jax import geometry, skeleton
from gntcn_jax.body import HUMAN, fitting
from gntcn_jax.skeleton import WHOLE_BODY
from tests import scenes

RNG = np.random.default_rng(0)
SHAPES = RNG.normal(size=(20, len(HUMAN.shapes))).astype(np.float32)
POSES = np.clip(HUMAN.limits[2] + RNG.normal(0, 0.4, (20, len(HUMAN.coordinates))), *HUMAN.limits[:2]).astype(
    np.float32
)


def test_every_shape_is_one_stature_tall_and_no_pose_changes_a_limb():
    limbs = np.diff(HUMAN.points(SHAPES[[0] * 20], POSES)[:, skeleton.SIZE_SEGMENTS[[0, 1, 2, 3, 6, 7, 8, 9]]], axis=2)
    np.testing.assert_allclose(np.ptp(geometry.length(limbs), axis=0), 0, atol=1e-6)
    hanging = np.zeros_like(POSES)
    np.testing.assert_allclose(skeleton.stature(HUMAN.points(SHAPES, hanging)), 1, atol=1e-5)


def test_at_rest_the_body_is_symmetric_and_its_feet_are_flat():
    np.testing.assert_allclose(HUMAN.rest[WHOLE_BODY.mirrored] * geometry.FLIP_X, HUMAN.rest, atol=1e-7)
    assert np.ptp(HUMAN.rest[skeleton.CONTACTS, geometry.UP]) < 1e-6


@pytest.mark.parametrize("poses", [POSES, 0 * POSES], ids=["anywhere", "at zero"])
def test_the_slopes_in_closed_form_are_the_derivatives(poses):
    expected = jax.jit(jax.vmap(jax.jacfwd(HUMAN.points, (0, 1))))(SHAPES, poses)
    for ours, theirs in zip(HUMAN.slopes(SHAPES, poses), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(("count", "limit_m"), [(len(WHOLE_BODY), 0.008), (len(skeleton.JOINTS), 0.015)])
def test_a_guess_puts_the_body_on_its_own_points(count, limit_m):
    points = scenes.stroll(30).points[:, :count]
    position, rotation, pose = fitting.guess(HUMAN, points)
    posed = skeleton.DEFAULT_HEIGHT_M * HUMAN.points(np.zeros(len(HUMAN.shapes)), pose) @ rotation.mT
    assert geometry.length(position[:, None] + posed[:, :count] - points).mean() < limit_m
