import jax
import numpy as np

from gntcn_jax.training import losses


def test_the_two_norms():
    error = np.array([[3.0, 4, 0], [0, 0, 1]])
    np.testing.assert_allclose([jax.jit(losses.squared)(error), jax.jit(losses.distance)(error)], [13, 3], atol=1e-5)


def test_an_unknown_target_teaches_nothing():
    gradient = jax.grad(lambda x: losses.squared(losses.miss(x, np.array([[1.0], [np.nan]]))))(np.zeros((2, 1)))
    np.testing.assert_array_equal(gradient, [[-1], [0]])


def test_the_expected_error_that_surprises_least_is_the_mean():
    errors = np.array([0.01, 0.02, 0.09, np.nan])
    assert abs(jax.grad(losses.surprise)(0.04, errors)) < 1e-4


def test_the_distance_has_a_gradient_at_zero():
    assert not np.asarray(jax.grad(losses.distance)(np.zeros((2, 3)))).any()
