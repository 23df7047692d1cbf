import jax
import numpy as np
import pytest

from gntcn_jax.lifting import normalise, resample
from gntcn_jax.skeleton import JOINTS
from tests import synthetic


def normalised(joints, confidence):
    return normalise.normalise(joints, confidence, JOINTS.bone_confidence(confidence), JOINTS, focal=1.0)[0]


@pytest.mark.parametrize("distance", [3.0, 30.0])
@pytest.mark.parametrize("joints", [slice(None), slice(7, None)])
def test_the_scale_tells_the_distance_from_a_whole_or_an_upper_body(distance, joints):
    confidence = np.zeros((30, 17))
    confidence[:, joints] = 1
    inputs = normalised(synthetic.walk(30, start=(0, distance), velocity=(0, 0)), confidence)
    np.testing.assert_allclose(1 / inputs.scale, distance, rtol=0.1)


def test_mirroring_the_inputs_equals_normalising_the_mirrored_track():
    joints, confidence = synthetic.walk(20, velocity=(0.5, 0.4)), np.random.default_rng(0).random((20, 17))
    expected = normalised(synthetic.mirror(joints), confidence[:, JOINTS.mirrored])
    actual = normalise.mirror(normalised(joints, confidence), JOINTS)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), actual, expected)


@pytest.mark.parametrize(("fps", "expected"), [(10, 1 / 3), (24, 1), (29.97, 1), (50, 2), (60, 2), (240, 8)])
def test_steps_fall_on_frames(fps, expected):
    assert resample.frames_per_step(fps) == expected


def test_at_the_working_rate_the_grid_changes_nothing():
    rng = np.random.default_rng(0)
    values, confidence = rng.normal(size=(50, 3, 2)), rng.random((50, 3)) * (rng.random((50, 3)) > 0.3)
    at_steps, scores = resample.Grid(7 + np.arange(50) / 29.97).observe(values, confidence)
    np.testing.assert_allclose(scores, confidence)
    np.testing.assert_allclose(at_steps[confidence > 0], values[confidence > 0])


def test_uneven_frames_come_back_at_their_own_times():
    times = np.cumsum(np.random.default_rng(0).uniform(0.01, 0.05, 80))
    grid = resample.Grid(times)
    np.testing.assert_allclose(grid.restore(grid.sample(times))[:-5], times[:-5], atol=1e-3)


def test_long_pauses_and_absurd_rates_cost_few_steps():
    assert len(resample.Grid(np.arange(10) * 3000.0).sample(np.zeros(10))) < 1000
    assert len(resample.Grid(np.arange(10) * 1e-9).sample(np.zeros(10))) == 1
