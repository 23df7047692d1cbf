import numpy as np
import pytest

from gntcn_jax import skeleton, tracking
from gntcn_jax.tracking.intruders import find_intruders
from tests import synthetic


@pytest.mark.parametrize("frames", [np.arange(5, 150, 10), np.arange(90, 110), np.r_[0:7, 60:66]])
def test_someone_elses_frames_are_left_out(frames):
    joints = synthetic.walk(200, velocity=(0.3, 0))
    joints[frames] = synthetic.walk(200, start=(2.5, 6), velocity=(-0.1, 0), phase=2)[frames]
    settled = tracking.settle(synthetic.keypoints(joints), synthetic.CAMERA)
    assert set(range(200)) - set(settled.frame) == set(frames)


@pytest.mark.parametrize("fps", [5, 30, 240])
def test_sprints_and_jumps_are_no_intruders(fps):
    times = np.arange(3 * fps) / fps
    joints = synthetic.walk(3 * fps, fps=fps, start=(-15, 20), velocity=(10, 0))
    joints[..., 1] -= (4.9 * (times % 0.9) * (0.9 - times % 0.9))[:, None]
    assert not find_intruders(synthetic.keypoints(joints, fps=fps), synthetic.CAMERA).any()


def test_a_lasting_leap_is_believed():
    joints = np.concatenate([synthetic.walk(45), synthetic.walk(45, start=(2, 5))])
    assert not find_intruders(synthetic.keypoints(joints), synthetic.CAMERA).any()


def test_swapped_sides_are_no_intruder():
    joints = synthetic.walk(60, velocity=(0, -0.5))
    joints[20:25] = joints[20:25, skeleton.JOINTS.mirrored]
    assert not find_intruders(synthetic.keypoints(joints), synthetic.CAMERA).any()
