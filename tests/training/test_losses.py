import jax
import numpy as np

from gntcn_jax.training import losses


def test_the_two_norms():
    error = np.array([[3.0, 4, 0], [0, 0, 1]])
    np.testing.assert_allclose([jax.jit(losses.squared)(error), jax.jit(losses.distance)(error)], [13, 3], atol=1e-5)


def test_the_distance_has_a_gradient_at_zero():
    assert not np.asarray(jax.grad(losses.distance)(np.zeros((2, 3)))).any()
