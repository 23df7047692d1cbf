import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax.evaluation import adaptation, metrics
from tests import synthetic

WALK = synthetic.walk(8)


def test_procrustes_undoes_a_similarity_but_not_a_mirror():
    moved = 1.7 * WALK @ Rotation.from_rotvec([0.3, -2, 1]).as_matrix() + (1, 2, 3)
    np.testing.assert_allclose(metrics.procrustes(moved, WALK), WALK, atol=1e-9)
    assert metrics.distance(metrics.procrustes(WALK * (-1, 1, 1), WALK), WALK).mean() > 0.05


def test_procrustes_ignores_joints_that_are_not_fitted_and_survives_a_point():
    stray = WALK.copy()
    stray[:, 16] += 5
    np.testing.assert_allclose(metrics.procrustes(stray, WALK, fitted=np.arange(16)), stray, atol=1e-9)
    np.testing.assert_allclose(metrics.procrustes(np.ones_like(WALK), WALK)[:, 0], WALK.mean(1))


def test_resizing_keeps_the_root_and_directions():
    larger_elsewhere = 2 * WALK @ Rotation.from_rotvec([0, 1, 0]).as_matrix()
    expected = WALK[:, :1] + 2 * metrics.root_relative(WALK)
    np.testing.assert_allclose(metrics.with_bone_lengths(WALK, larger_elsewhere), expected, atol=1e-9)


def test_pck_and_auc_by_hand():
    errors = np.array([[0.001, 0.072, 0.149, 0.15]])
    assert metrics.pck(errors) == 0.75
    assert metrics.auc(errors) == pytest.approx((30 + 16 + 1 + 0) / 4 / 31)


def test_acceleration_needs_one_persons_three_frames_in_a_row():
    frame, person = np.array([2, 0, 1, 4, 5, 6]), np.array([0, 0, 0, 0, 1, 1])
    pose = np.zeros((6, 1, 3))
    pose[:, 0, 0] = 0.5 * frame**2
    errors = metrics.acceleration_error(pose, 0 * pose, frame=frame, person=person)
    np.testing.assert_array_equal(errors, [np.nan, np.nan, 1, np.nan, np.nan, np.nan])


def test_average_precision_by_hand_and_whatever_the_order_of_ties():
    hits = np.array([True, False, True])
    assert metrics.average_precision(np.array([0.9, 0.8, 0.7]), hits, total=4) == pytest.approx((1 + 2 / 3) / 4)
    assert metrics.average_precision(np.ones(3), hits, total=4) == pytest.approx(2 / 3 * 2 / 4)
    assert metrics.average_precision(np.ones(0), hits[:0], total=4) == 0


def test_iou_by_hand():
    points = np.array([[(0.0, 0), (2, 2), (9, 9)]] * 2)
    boxes = metrics.box(points, np.array([[True, True, False], [False] * 3]))
    assert metrics.iou(boxes, np.array([[(1.0, 0), (3, 2)]] * 2)) == pytest.approx([1 / 3, 0])


def test_an_adaptation_carries_over_to_other_poses():
    def other_skeleton(pose):
        pose = pose.copy()
        pose[:, 10] = 0.6 * pose[:, 10] + 0.4 * pose[:, 8]
        return pose

    fitting, unseen = np.random.default_rng(0).normal(size=(2, 50, 17, 3))
    weights = adaptation.fit(
        [(fitting[:20], other_skeleton(fitting[:20])), (fitting[20:], other_skeleton(fitting[20:]))]
    )
    np.testing.assert_allclose(adaptation.apply(weights, unseen), other_skeleton(unseen), atol=2e-3)
