import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton
from gntcn_jax.refinement import (
    Weights,
    bridged,
    energy,
    evidence,
    find_intruders,
    lacks_scores,
    lbfgs,
    prior,
    rescored,
    smoothing,
)
from gntcn_jax.refinement.geometry import unit
from tests import synthetic


def even_stencil(count, fps=30):
    return smoothing.stencil(np.arange(count) / fps, np.ones(count - 1, bool))


def exact_evidence(truth):
    return next(evidence.gather(synthetic.poses(truth), synthetic.keypoints(truth))).evidence


def test_robust_losses_by_hand():
    assert jax.jit(energy.cauchy)(4.0, 2.0) == pytest.approx(4 * np.log(2))
    assert jax.jit(energy.huber)(12.0, 2.0) == pytest.approx(2 * 4 * (np.sqrt(1 + 3) - 1))


def test_acceleration_is_exact_for_a_fall_at_uneven_times_and_zero_at_a_break():
    times = np.array([0, 0.1, 0.13, 0.3, 0.32, 0.4, 0.5])
    stencil = smoothing.stencil(times, np.arange(6) != 3)
    result = jax.jit(energy.acceleration)(np.broadcast_to(9.8 / 2 * times**2, (3, 1, 7)), stencil)
    np.testing.assert_allclose(result[0, 0], [0, 9.8, 9.8, 0, 0, 9.8, 0], atol=1e-3)


def test_reprojection_takes_the_better_detection_and_caps_outliers():
    truth = synthetic.walk(2)
    exact, cost = exact_evidence(truth), jax.jit(lambda given: energy.reprojection(truth.T, given, Weights()))

    def offered(*shifts):
        rays = np.stack([unit((truth + np.array([shift, 0, 0])).T) for shift in shifts], 2)
        return cost(exact._replace(rays=rays, certainty=np.ones((17, 2, 2))))

    np.testing.assert_array_equal(offered(0.05, 0), offered(0, 2))
    assert (offered(0, 2) < offered(0.05, 2)).all()
    assert (offered(0.05, 2) < offered(1, 2)).all()
    np.testing.assert_array_equal(offered(1, 2), offered(3, 2))


def test_gradients_are_finite_where_every_error_is_zero_and_where_the_body_is_a_point():
    still = np.repeat(synthetic.walk(1), 4, 0)
    arguments = exact_evidence(still), even_stencil(4), prior.load(), Weights()
    gradient = jax.jit(jax.grad(lambda joints: energy.total(joints, *arguments).sum()))
    assert np.isfinite(gradient(still.T)).all()
    assert np.isfinite(gradient(np.zeros((3, 17, 4)))).all()


def test_the_prior_prefers_knees_that_bend_the_right_way_however_the_body_lies():
    def cost(joints):
        return prior.component_costs(prior.load(), prior.features(joints.T)).min(0)

    walk = synthetic.walk(30)
    backwards = walk.copy()
    backwards[:, [3, 6]] = walk[:, [2, 5]] + (0.35, 0.2, 0)
    assert (cost(backwards) > cost(walk) + 30).all()
    np.testing.assert_allclose(cost(1.3 * walk @ Rotation.random(rng=0).as_matrix() + 2), cost(walk), rtol=1e-4)


def test_the_preconditioner_whitens_the_smoothing_energy():
    rng = np.random.default_rng(0)
    stencil = smoothing.stencil(np.cumsum(rng.uniform(0.02, 0.1, 12)), np.arange(11) != 5)
    data = rng.uniform(0.1, 2, 12)
    rows = smoothing.preconditioner(stencil, data, 1e-4)
    accelerations = np.asarray(energy.acceleration(rows[None], stencil)[0])
    np.testing.assert_allclose(data * rows @ rows.T + 1e-4 * accelerations @ accelerations.T, np.eye(12), atol=1e-4)


def test_smoothing_halves_a_wave_at_the_cutoff():
    wave = np.sin(2 * np.pi * 3 * np.arange(600) / 200)
    smooth = smoothing.smooth(wave, even_stencil(600, 200), np.ones(600), cutoff_hz=3)
    np.testing.assert_allclose(smooth[200:400], wave[200:400] / 2, atol=0.005)


def test_lbfgs_finds_the_end_of_rosenbrocks_valley():
    def valley(point):
        return (1 - point[0]) ** 2 + 10 * (point[1] - point[0] ** 2) ** 2

    point, fall = lbfgs.minimise(valley, 2, tolerance=1e-9, max_evaluations=100)
    np.testing.assert_allclose([*point, fall], 1, atol=1e-3)


def test_lbfgs_steps_back_from_where_the_function_is_undefined():
    point, _ = lbfgs.minimise(lambda x: (-5 * x - jnp.log(1 - x)).sum(), 1, tolerance=1e-9, max_evaluations=50)
    np.testing.assert_allclose(point, 0.8, atol=1e-3)


@pytest.mark.parametrize("fps", [5, 30, 240])
def test_sprints_and_jumps_are_no_intruders(fps):
    times = np.arange(3 * fps) / fps
    joints = synthetic.walk(3 * fps, fps=fps, start=(-15, 20), velocity=(10, 0))
    joints[..., 1] -= (4.9 * (times % 0.9) * (0.9 - times % 0.9))[:, None]
    assert not find_intruders(synthetic.keypoints(joints, fps=fps), synthetic.CAMERA).any()


def test_a_lasting_leap_is_believed():
    joints = np.concatenate([synthetic.walk(45), synthetic.walk(45, start=(2, 5))])
    assert not find_intruders(synthetic.keypoints(joints), synthetic.CAMERA).any()


def test_swapped_sides_are_no_intruder():
    joints = synthetic.walk(60, velocity=(0, -0.5))
    joints[20:25] = joints[20:25, skeleton.MIRRORED_JOINTS]
    assert not find_intruders(synthetic.keypoints(joints), synthetic.CAMERA).any()


def test_without_scores_a_keypoint_is_as_sure_as_it_is_near_its_joint():
    truth = synthetic.walk(3, start=(0, 5), velocity=(0, 0))
    strayed = truth.copy()
    strayed[1, 13, 0] += 0.06
    keypoints = synthetic.keypoints(strayed, layout="coco17")
    scored = rescored(keypoints, synthetic.poses(truth))
    expected = 0.95 * keypoints.confidence
    expected[1, 9] /= 2  # COCO's left wrist
    np.testing.assert_allclose(scored.confidence, expected, atol=0.01)
    assert lacks_scores(keypoints) and not lacks_scores(scored)


def test_only_a_long_gap_is_drawn_to_the_straight_line():
    straight, frame = synthetic.walk(1) + 0.01 * np.arange(130)[:, None, None], np.arange(130)
    short, long = (frame > 2) & (frame < 20), (frame > 30) & (frame < 125)
    hidden = (short | long)[:, None]
    poses = synthetic.poses(straight + hidden[..., None], confidence=np.tile(~hidden, 17))
    np.testing.assert_allclose((bridged(poses).joints - straight).mean((1, 2)), short + 0.4 * long, atol=1e-5)
