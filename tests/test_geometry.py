import jax
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import geometry, smoothing

VECTORS = np.random.default_rng(0).normal(size=(2, 9, 3))


def test_rotations_are_scipys_and_have_a_gradient_at_zero():
    np.testing.assert_allclose(geometry.rotation(VECTORS[0]), Rotation.from_rotvec(VECTORS[0]).as_matrix(), atol=1e-7)
    slope = jax.jacrev(geometry.rotation)(jax.numpy.zeros(3))
    np.testing.assert_allclose(slope[..., 2], [[0, -1, 0], [1, 0, 0], [0, 0, 0]], atol=1e-6)


@pytest.mark.parametrize("end", [VECTORS[1], VECTORS[0], -VECTORS[0]], ids=["any", "same", "opposite"])
def test_a_swing_is_the_smallest_turn_to_a_direction(end):
    turn = Rotation.from_matrix(geometry.swing(VECTORS[0], end))
    np.testing.assert_allclose(turn.apply(geometry.unit(VECTORS[0])), geometry.unit(end), atol=1e-3)
    np.testing.assert_allclose(turn.magnitude(), geometry.angle(VECTORS[0], end), atol=1e-3)


def test_smoothing_interpolates_gaps_holds_the_ends_and_keeps_series_apart():
    values = np.array([[9, 5], [1, 5], [9, 5], [9, 5], [4, 5], [9, 5.0]])[..., None]
    weights = np.array([[0, 0], [1, 0], [0, 0], [0, 0], [1, 0], [0, 0.0]])
    result = smoothing.smooth(values, weights, frames=0.01)[..., 0]
    np.testing.assert_allclose(result.T, [[1, 1, 2, 3, 4, 4], [0] * 6], atol=1e-3)
