import dataclasses

import jax
import numpy as np
import pytest

from datasets import features
from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.training import batches, draws, echoes, noise, pieces, simulation
from gntcn_jax.training.config import TrainConfig
from tests import scenes, synthetic

CLEAN = TrainConfig(rows=2, row_frames=64, shortest_piece=8, augmented_share=0)
CAPTURED = synthetic.captured()
MOTION = pieces.capture(CAPTURED)


def filmed(fps, **fields):
    camera, joints = Camera(1100, 1100, 600, 400, (-0.2, 0.1, 0, 0)), synthetic.walk(80, fps=fps, velocity=(0.1, 0))
    fields = {"keypoints": camera.project(joints), "confidence": np.ones((80, 17)), "up": np.array([0, -1, 0])} | fields
    return features.filmed(
        name="a", sequence="a", fps=fps, image_size=np.array([1280, 720]), camera=camera, joints=joints, **fields
    )


def rows(example, config=CLEAN):
    return batches.Rows([pieces.Sampler([example], config)], [1], config, seed=0)


@pytest.mark.parametrize("example", [CAPTURED, filmed(50), filmed(15)], ids=["captured", "50 fps", "15 fps"])
def test_without_augmentation_the_input_is_the_projection_of_the_target(example):
    source = rows(example)
    for index in range(6):
        inputs, (joints, _, up, *_), _ = source[index]
        assert inputs.pose.shape == (64, 17, 2)
        projected = joints[..., :2] / joints[..., 2:] / inputs.scale[:, None, None]
        np.testing.assert_allclose(inputs.pose[inputs.confidence > 0], projected[inputs.confidence > 0], atol=0.02)
        np.testing.assert_allclose(np.linalg.norm(up[~np.isnan(up).any(1)], axis=-1), 1, atol=1e-5)


def test_invalid_frames_are_never_drawn():
    example = filmed(30, valid=np.arange(80) // 20 == 2)
    example["joints"][~example["valid"]] = 99
    assert max(rows(example)[index].targets.points.max() for index in range(10)) < 10


def test_a_stream_can_start_anywhere_and_workers_change_nothing():
    config = dataclasses.replace(CLEAN, augmented_share=1)
    whole = list(batches.batches(rows(CAPTURED, config), config, start=0, stop=4))
    rest = list(batches.batches(rows(CAPTURED, config), dataclasses.replace(config, workers=1), start=2, stop=4))
    jax.tree.map(np.testing.assert_array_equal, rest, whole[2:])
    assert not np.array_equal(whole[0].targets.points, whole[1].targets.points)


def test_rare_poses_are_drawn_more_often_than_their_frames():
    lying = {**CAPTURED, "joints": MOTION.joints[:, :, [0, 2, 1]] * (1, -1, 1)}
    sampler, rng = pieces.Sampler([CAPTURED] * 99 + [lying], CLEAN), np.random.default_rng(0)
    assert 0.02 < 1 - sampler._cumulative[99 * 80 - 1] / sampler._cumulative[-1] < 0.1
    assert len(sampler.draw(10, rng)[0].points) == 10


def test_random_bodies_have_the_default_height_and_stay_in_front_of_the_camera():
    for seed in range(30):
        keypoints, truth = simulation.film(MOTION, 30, np.random.default_rng(seed))
        assert skeleton.stature(truth.joints).mean() == pytest.approx(skeleton.DEFAULT_HEIGHT_M, rel=0.03)
        assert truth.joints[..., 2].min() > 0.1
        assert keypoints.confidence.any()


def test_mirroring_keeps_left_on_the_left():
    def handedness(joints):
        return np.linalg.det(joints[0, [4, 8, 9]] - joints[0, 0])

    assert handedness(MOTION.mirrored().joints) * handedness(MOTION.joints) > 0
    np.testing.assert_allclose(np.linalg.det(MOTION.mirrored().axes), 1, atol=1e-4)


def test_augmentation_occludes_crops_and_loses_frames_and_its_confidences_follow_its_errors():
    joints, rng = (scenes.stroll(80).points - (0, 0, 1.2)) @ scenes.LEVEL, np.random.default_rng(0)
    pixels = synthetic.CAMERA.project(joints)
    draws_ = [noise.corrupt(pixels, np.ones((80, 29)), joints, 1100, rng, bias_m=0.022) for _ in range(150)]
    noisy, scores = map(np.array, zip(*draws_, strict=True))
    errors = np.linalg.norm(noisy - pixels, axis=-1)
    assert errors[(scores > 0) & (scores < 0.5)].mean() > 2 * errors[scores >= 0.5].mean()
    assert 0.1 < (~scores.any(2)).any(1).mean() < 0.5  # whole frames
    assert 0.02 < (~scores[:, :, [3, 6]].any((1, 2))).mean() < 0.2  # both feet, throughout


def test_runs_have_their_share_and_last():
    hidden = draws.runs(np.random.default_rng(0), (5000, 20), share=0.2, frames=10)
    assert hidden.mean() == pytest.approx(0.2, abs=0.02)
    assert (hidden[1:] != hidden[:-1]).mean() == pytest.approx(2 * 0.2 * 0.8 / 10, rel=0.1)


def test_stills_are_projections_of_their_targets_each_from_a_side_of_its_own():
    inputs, (joints, *_), _ = rows(CAPTURED, dataclasses.replace(CLEAN, stills=200))[0].stills
    projected = joints[..., :2] / joints[..., 2:] / inputs.scale[:, None, None]
    np.testing.assert_allclose(inputs.pose[inputs.confidence > 0], projected[inputs.confidence > 0], atol=0.02)
    across = np.sign(joints[:, 4, 0] - joints[:, 1, 0])
    assert len(across) == 200 and 0.3 < (across[1:] != across[:-1]).mean() < 0.7


def test_borrowed_arms_turn_with_the_trunk_and_leave_the_rest():
    turned = MOTION._replace(joints=MOTION.joints[..., [1, 0, 2]] * (-1, 1, 1))
    np.testing.assert_allclose(MOTION.with_arms_of(turned).joints, MOTION.joints, atol=1e-5)
    changed = np.abs(MOTION.with_arms_of(MOTION.take(slice(None, None, -1))).joints - MOTION.joints).max((0, 2)) > 0.01
    assert np.flatnonzero(changed).tolist() == [12, 13, 15, 16]


def test_the_velocity_before_a_camera_that_follows_is_that_in_the_world():
    for seed in range(10):
        seen = simulation.view(MOTION, np.random.default_rng(seed), augment=False, camera="follows")
        assert 0.5 < 30 * np.linalg.norm(seen.velocity[:, 0].mean(0)) < 1.1  # the walk's 0.8 m/s, on other legs


def test_an_echo_is_the_same_row_mirrored_and_a_frame_later_also_after_resuming():
    config, later = dataclasses.replace(CLEAN, rows=3, echoes=3, row_frames=16), echoes.DELAY_STEPS
    whole = list(batches.batches(rows(CAPTURED, config), config, start=0, stop=later + 1))
    first, echo = (np.asarray(whole[step].targets.points[0]) for step in (0, later))
    for row in (0, 1):
        np.testing.assert_array_equal(synthetic.mirror(echo[row + 1, 1:]), first[row, :-1])
    assert (whole[later].inputs.segment[0] < 0).sum(1).tolist() == [0, 1, 2]
    (resumed,) = batches.batches(rows(CAPTURED, config), config, start=later, stop=later + 1)
    jax.tree.map(np.testing.assert_array_equal, resumed, whole[later])


@pytest.mark.parametrize("detected_share", [0, 1])
def test_restaged_people_differ_but_keep_their_floor_and_their_detectors_errors(detected_share):
    example = filmed(30)
    example["keypoints"] = features.camera_of(example).project(example["joints"]) + np.array([5, 0])
    config = dataclasses.replace(CLEAN, restaged_share=1, detected_share=detected_share)
    sampler, rng = pieces.Sampler([example], config), np.random.default_rng(0)
    views = [sampler.draw(80, rng)[0] for _ in range(20)]
    assert 0.01 < np.std([np.log(skeleton.stature(view.points).mean()) for view in views]) < 0.06
    for view in views:
        assert view.points[..., 1].max(1).mean() == pytest.approx(example["joints"][..., 1].max(1).mean())
        np.testing.assert_allclose(
            np.abs(view.pixels - view.camera.project(view.points))[..., 0], 5 * detected_share, atol=0.5
        )
