import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax.refinement import camera_path, energy, normal_equations, prior
from gntcn_jax.refinement.evidence import Evidence
from gntcn_jax.refinement.normal_equations import CHUNK, REACH
from tests import synthetic


@pytest.mark.parametrize("order", [0, 1, 2])
def test_the_model_has_the_gradient_of_the_robust_energy_and_links_nothing_across_a_break(order):
    rng, count = np.random.default_rng(0), CHUNK + 3 * REACH
    values, linked = rng.normal(size=(count, 1, 2)).astype(np.float32), np.arange(count) % 50 != 0
    evidence = Evidence(*[None] * len(Evidence._fields))._replace(step_s=np.full(count, 0.5), linked=linked)

    def term(scene, given):
        return energy.Term(scene, 3.0, 0.2, order=order, robustness=energy.CAUCHY, knee=1.5)

    def cost(values):
        squares = (((jnp.diff(values, order, axis=0) / 0.5**order - 0.2) / 3) ** 2).sum((1, 2))
        whole = np.array([linked[row + 1 : row + 1 + order].all() for row in range(count - order)])
        return (whole * 1.5**2 * jnp.log1p(squares / 1.5**2)).sum()

    terms = [term, *(lambda scene, _, k=k: energy.Term(scene, np.inf, order=k) for k in range(3))]
    slopes, given = (
        np.broadcast_to(np.eye(2, dtype=np.float32), (count, 1, 2, 2)),
        energy.Given(evidence, None, None, 0),
    )
    model = normal_equations.model(terms, values, slopes, given, jnp.ones(count, bool), 1.0)
    np.testing.assert_allclose(2 * model.gradient, jax.grad(cost)(values)[REACH : REACH + CHUNK, 0], atol=1e-4)
    assert not model.blocks[50 - REACH, 1:].any()


def test_the_prior_prefers_knees_that_bend_the_right_way_however_the_body_lies():
    def cost(joints):
        return prior.component_costs(prior.load(), prior.features(joints)).min(0)

    walk = synthetic.walk(30)
    backwards = walk.copy()
    backwards[:, [3, 6]] = walk[:, [2, 5]] + (0.35, 0.2, 0)
    assert (cost(backwards) > cost(walk) + 30).all()
    np.testing.assert_allclose(cost(1.3 * walk @ Rotation.random(rng=0).as_matrix() + 2), cost(walk), rtol=1e-4)


def test_a_curve_has_knots_only_where_it_is_asked_and_an_even_motion_is_not_rough():
    clock = np.r_[0:2:0.1, 3600:3602:0.1]
    curve = camera_path.Curve.constant(np.zeros(1), 0.5, clock)
    line = 0.5 * curve.knots[:, None]
    assert len(curve.knots) < 20
    np.testing.assert_allclose(curve.basis(clock) @ line, clock[:, None], atol=1e-9)
    np.testing.assert_allclose(curve.roughness(2, 1.0) @ line, 0, atol=1e-6)
