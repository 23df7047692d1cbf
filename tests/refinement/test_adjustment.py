import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import gntcn_jax
from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.refinement import Weights, articulation, refine
from tests import synthetic


def noisy(*people, fps=30.0, layout="h36m17", seed=0):
    """Poses and keypoints with the jitter of a network and of a detector."""
    rng = np.random.default_rng(seed)
    poses, keypoints = synthetic.poses(*people, fps=fps), synthetic.keypoints(*people, fps=fps, layout=layout)
    joints = poses.joints + rng.normal(0, 0.01, poses.joints.shape)
    joints += joints[:, :1] * rng.normal(0, 0.01, (len(joints), 1, 1))
    pixels = keypoints.keypoints + rng.normal(0, 2, keypoints.keypoints.shape)
    return poses.replace(joints=joints), keypoints.replace(keypoints=pixels)


def distance_mm(first, second):
    return 1e3 * np.linalg.norm(first - second, axis=-1)


def acceleration_error(joints, truth):
    return distance_mm(np.diff(joints - truth, 2, axis=0), 0)


def bone_lengths_mm(joints):
    bones = skeleton.JOINTS.bones[:8]  # the neck bends between its joints
    return distance_mm(joints[:, bones[:, 0]], joints[:, bones[:, 1]])


def true_heights(*people):
    return {track: float(np.median(skeleton.stature(person))) for track, person in enumerate(people)}


@pytest.mark.parametrize(("fps", "layout"), [(10, "h36m17"), (30, "coco17"), (240, "mpii16")])
def test_comes_nearer_to_the_truth_and_stops_jittering(fps, layout):
    truth = synthetic.walk(min(4 * fps, 250), fps=fps)
    poses, keypoints = noisy(truth, fps=fps, layout=layout)
    joints = refine(poses, keypoints, heights=true_heights(truth)).joints
    assert distance_mm(joints, truth).mean() < 0.7 * distance_mm(poses.joints, truth).mean()
    assert acceleration_error(joints, truth).mean() < 0.3 * acceleration_error(poses.joints, truth).mean()


def test_a_track_has_one_shape():
    truth = synthetic.walk(300, velocity=(0.1, 0))
    poses, keypoints = noisy(truth)
    joints = refine(poses, keypoints).joints
    assert np.ptp(bone_lengths_mm(joints), axis=0).max() < 0.01


def test_size_is_kept_or_set():
    people = synthetic.walk(40), 1.1 * synthetic.walk(40, start=(1, 6))
    poses, keypoints = noisy(*people)
    refined = refine(poses, keypoints, heights={1: 1.9})
    assert np.median(skeleton.stature(refined.joints[40:])) == pytest.approx(1.9, abs=1e-4)
    before, after = (np.median(skeleton.stature(each.joints[:40])) for each in (poses, refined))
    assert after == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("frames", [np.arange(5, 200, 10), np.arange(90, 110)], ids=["singly", "run"])
def test_a_tenth_of_someone_elses_frames_changes_little(frames):
    keypoints = noisy(synthetic.walk(200, velocity=(0.3, 0)))[1]
    other = synthetic.keypoints(synthetic.walk(200, start=(2.5, 6), velocity=(-0.1, 0), phase=2))
    pixels = keypoints.keypoints.copy()
    pixels[frames] = other.keypoints[frames]
    options = {"intrinsics": synthetic.CAMERA.intrinsics, "height_m": 1.68}
    clean, mixed = (gntcn_jax.lift(each, **options) for each in (keypoints, keypoints.replace(keypoints=pixels)))
    assert distance_mm(mixed.joints, clean.joints).mean() < 10


def test_a_shaking_camera_changes_little():
    poses, keypoints = noisy(synthetic.walk(60))
    rotation = Rotation.from_rotvec(np.random.default_rng(1).normal(0, 0.03, (60, 3))).as_matrix()
    pixels = poses.camera.project(poses.camera.rays(keypoints.keypoints) @ rotation)
    shaken = poses.replace(joints=poses.joints @ rotation, camera_rotation=rotation)
    joints = refine(shaken, keypoints.replace(keypoints=pixels)).joints
    assert distance_mm(joints, refine(poses, keypoints).joints @ rotation).max() < 20  # it may also travel


def test_lens_resolution_and_row_order_change_nothing():
    poses, keypoints = noisy(synthetic.walk(40, start=(-2, 4)), synthetic.walk(30, start=(1, 6)))
    lens, order = Camera(2200, 2200, 1280, 720, (-0.2, 0.05, 0, 0)), np.random.default_rng(0).permutation(70)
    bent = keypoints.replace(keypoints=lens.project(poses.camera.rays(keypoints.keypoints)), image_size=(2560, 1440))
    joints = refine(poses.replace(camera=lens).take(order), bent.take(order[::-1])).joints
    assert distance_mm(joints, refine(poses, keypoints).joints[order]).max() < 2


def test_uneven_frames_are_smoothed_in_real_time():
    kept = np.flatnonzero(np.random.default_rng(0).random(180) < 0.4)
    truth = synthetic.walk(180, fps=60, start=(-3, 6), velocity=(2, 0))[kept]
    poses, keypoints = (record.replace(timestamps=kept / 60) for record in noisy(truth))
    pixels = poses.camera.project(refine(poses, keypoints).joints)
    assert np.linalg.norm(pixels - poses.camera.project(truth), axis=-1).mean() < 2


def test_nothing_is_smoothed_across_a_cut():
    truth = np.concatenate([synthetic.walk(20), synthetic.walk(20, start=(1.5, 7))])
    poses, keypoints = noisy(truth)
    refined = refine(poses.replace(shot=np.arange(40) // 20), keypoints, heights=true_heights(truth))
    assert distance_mm(refined.joints, truth).max() < 150


@pytest.mark.parametrize("frames", [0, 1, 2, 3])
def test_the_shortest_tracks(frames):
    truth = synthetic.walk(3)
    poses, keypoints = (
        record.take(np.arange(frames)) for record in (synthetic.poses(truth), synthetic.keypoints(truth))
    )
    np.testing.assert_allclose(refine(poses, keypoints).joints, truth[:frames], atol=0.03)


def test_a_track_without_detections_is_still_smoothed():
    truth = synthetic.walk(40)
    poses, keypoints = noisy(truth)
    joints = refine(poses, keypoints.take(np.arange(0))).joints
    assert acceleration_error(joints, truth).mean() < 0.2 * acceleration_error(poses.joints, truth).mean()


def test_a_failed_solve_keeps_the_poses(caplog):
    poses, keypoints = noisy(synthetic.walk(10))
    refined = refine(poses, keypoints, weights=Weights(pose_prior=np.nan))
    np.testing.assert_array_equal(refined.joints, poses.joints)
    assert "left unrefined" in caplog.text


def test_rows_of_a_gap_do_not_count_towards_someones_size():
    truth = synthetic.walk(60)
    hidden = np.arange(60) % 50 >= 10
    poses = synthetic.poses(np.where(hidden[:, None, None], 0.8 * truth, truth), confidence=np.tile(~hidden, (17, 1)).T)
    joints = refine(poses, synthetic.keypoints(truth).take(~hidden)).joints
    assert skeleton.stature(joints).mean() == pytest.approx(skeleton.stature(truth).mean(), rel=0.01)


def test_tracks_of_any_length_share_one_compilation():
    refine(*noisy(synthetic.walk(5)))
    compiled = len(articulation._forward.versions)
    refine(*noisy(synthetic.walk(300, fps=50), synthetic.walk(17, start=(1, 6)), fps=50, layout="coco17"))
    assert len(articulation._forward.versions) == compiled
