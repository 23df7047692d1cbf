import jax
import numpy as np
import pytest

from gntcn_jax import skeleton
from gntcn_jax.models import gcn, graph
from tests import tiny

CHAIN = np.array([[0.0, 1, 2], [1, 0, 1], [2, 1, 0]])


def adjacency(confidence, **options):
    """Row j holds what node j receives from each node."""
    return np.asarray(jax.jit(lambda c: graph.propagate(np.eye(3), c, CHAIN, **options))(np.array(confidence)))


def test_eq_1_weighs_an_edge_by_its_senders_confidence_and_hops():
    # Into node 0: 1, 0.5 / e = 0.18394 and 0.2 / e^2 = 0.02707, which sum to 1.21101.
    expected = [[0.82576, 0.15189, 0.02235], [0.39076, 0.53109, 0.07815], [0.26062, 0.35422, 0.38515]]
    np.testing.assert_allclose(adjacency([1.0, 0.5, 0.2]), expected, atol=2e-5)


def test_a_missing_node_receives_but_does_not_send():
    np.testing.assert_allclose(adjacency([1.0, 0.0, 1.0])[1], [0.5, 0, 0.5], atol=1e-6)


def test_nothing_seen_gives_zeros_and_a_finite_gradient():
    assert not adjacency([0.0, 0.0, 0.0]).any()
    assert np.isfinite(jax.grad(lambda h: graph.propagate(h, np.zeros(3), CHAIN).sum())(np.ones((3, 2)))).all()


def test_the_undirected_graph_is_symmetric_and_ignores_confidence():
    matrix = adjacency([1.0, 0.5, 0.2], directed=False)
    np.testing.assert_allclose(matrix, matrix.T)
    # Degrees: 1 + 1/e + 1/e^2 = 1.50321 at the ends, 1 + 2/e = 1.73576 in the middle.
    np.testing.assert_allclose(matrix[0], [0.66524, 0.22775, 0.09003], atol=2e-5)


def test_eq_2_and_3_concatenate_then_apply_each_nodes_own_weights():
    features, confidence = np.array([2.0, 7, 4]).reshape(3, 1, 1), np.array([[1.0], [0], [1]])
    kernel = np.array([[1.0, 0], [2, -0.5], [0, -1]])[..., None]
    variables = {"params": {"NodeDense_0": {"kernel": kernel, "bias": np.zeros((3, 1, 1))}}}
    output = gcn.GraphSage(1).apply(variables, features, confidence, CHAIN)
    # Node 0 receives (2 + 4 / e^2) / (1 + 1 / e^2); node 1 receives 3, so 2 * 3 - 0.5 * 7; node 2 is cut by the ReLU.
    np.testing.assert_allclose(output.ravel(), [2.23841, 2.5, 0], atol=2e-5)


def test_bones_point_from_parent_to_child():
    joints = np.zeros((17, 2))
    joints[1], joints[2] = (1, 2), (4, 8)
    np.testing.assert_allclose((skeleton.JOINTS.incidence @ joints)[:4], [(1, 2), (3, 6), (-4, -8), (0, 0)])


@pytest.mark.parametrize(("first", "second", "hops"), [("pelvis", "head", 4), ("left_wrist", "right_ankle", 8)])
def test_joint_hops(first, second, hops):
    assert (
        graph.joint_hops(skeleton.JOINTS)[skeleton.JOINT_NAMES.index(first), skeleton.JOINT_NAMES.index(second)] == hops
    )


def test_bones_that_share_a_joint_are_one_hop_apart():
    assert graph.bone_hops(skeleton.JOINTS)[0, [0, 1, 2, 3, 4]].tolist() == [0, 1, 2, 1, 2]


def test_the_gcns_ignore_the_coordinates_of_a_missing_joint():
    pose, confidence = np.random.default_rng(0).normal(size=(2, 17, 2)), np.ones((2, 17))
    pose[1], confidence[:, 2] = pose[0], 0
    pose[1, 2] = 50
    inputs = (pose, confidence, confidence[:, skeleton.JOINTS.bones].min(-1))
    module = gcn.PoseGcn(tiny.CONFIG)
    output, _ = jax.jit(module.apply)(tiny.random_variables(module, *inputs), *inputs)
    assert output[0, 1:].any()
    np.testing.assert_allclose(output[0], output[1], atol=1e-6)
