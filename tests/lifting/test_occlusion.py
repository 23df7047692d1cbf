import numpy as np

from gntcn_jax import skeleton
from gntcn_jax.lifting import affinity_scores, occlusion


def test_a_pose_is_occluded_when_under_30_percent_of_its_layouts_joints_are_seen():
    layout = skeleton.JOINTS.layout_indices("coco17") >= 0  # 13 of our joints, so 4 are enough; of 17 they would not be
    confidence = np.zeros((3, 17))
    confidence[0, 1:5], confidence[1, 1:4], confidence[2] = 0.5, 1, 0.49
    assert occlusion.occluded_poses(confidence, layout).tolist() == [False, True, True]
    assert occlusion.occluded_poses(confidence, np.ones(17, bool))[0]


def test_eq_8_weights_fall_off_from_both_ends_of_an_occlusion():
    weights = occlusion.direct_weights(np.array([0, 1, 1, 1, 1, 1, 0, 1, 1, 1], bool))
    np.testing.assert_allclose(weights, [1, 1, 0.36788, 0.13534, 0.36788, 1, 1, 1, 0.36788, 1], atol=1e-5)


def test_eq_8_feeds_the_velocity_tcn_with_the_fused_past():
    direct = np.array([0.0, 1, 10, 10, 4])[:, None, None] * np.ones((17, 3))
    fused = occlusion.fuse(direct, np.array([1, 1, 0.5, 0.25, 1]), lambda past: past[-1] - past[-2])
    # Frame 2: P_S = 1 + 1, so P = 5 + 1. Frame 3: P_S = 6 + 5, so P = 2.5 + 8.25.
    np.testing.assert_allclose(fused[:, 0, 0], [0, 1, 6, 10.75, 4])


def test_eq_8_by_errors_carries_a_hidden_point_along_its_velocities_from_both_ends():
    time = np.arange(21.0)
    truth, hidden = np.sin(time / 4)[:, None, None], (time > 4) & (time < 16)
    errors, velocity = np.where(hidden, 10, 1e-3)[:, None], np.cos(time / 4)[:, None, None] / 4
    fused = occlusion.fuse_by_errors(truth * ~hidden[:, None, None], errors, velocity, np.full((21, 1), 0.01))
    np.testing.assert_allclose(fused, truth, atol=0.01)


def test_affinity_is_the_fields_mean_along_the_bone():
    pixels, field = np.zeros((17, 2)), np.zeros((16, 12, 12, 2))
    pixels[1], pixels[2], pixels[3] = (3, 4), (3, 11), (11, 11)
    field[0] = (1, 0)  # at an angle to the bone: cos = 3/5
    field[1, :8] = (0, 1)  # along it, for four of the eight samples
    field[2] = (-1, 0)  # against it
    np.testing.assert_allclose(affinity_scores(field, pixels, samples=8)[:4], [0.6, 0.5, 0, 0], atol=1e-9)
