"""Fixtures of people who turn over, for tests of rigs and exports."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from gntcn_jax import scene, skeleton
from tests import synthetic


def with_fixed_lengths(joints):
    """What refinement guarantees: the same directions, and each bone at its median length."""
    fixed = joints.copy()
    for parent, child in skeleton.JOINTS.bones:
        bone = joints[:, child] - joints[:, parent]
        lengths = np.linalg.norm(bone, axis=-1, keepdims=True)
        fixed[:, child] = fixed[:, parent] + bone / lengths * np.median(lengths)
    return fixed


def somersault(frames=45):
    """One whole turn with straight limbs that noise bends either way, with hips and shoulders that wobble."""
    joints = synthetic.walk(frames, start=(1.0, 7.0), velocity=(0.5, -0.5))
    for top in (1, 4, 11, 14):
        joints[:, top + 1 : top + 3] = joints[:, top, None] + np.outer([0.35, 0.7], (0, 1, 0))
    joints += np.random.default_rng(0).normal(0, 0.005, joints.shape)
    turns = Rotation.from_rotvec(np.outer(np.linspace(0, 2 * np.pi, frames), np.array([1, 0, 1]) / 2**0.5)).as_matrix()
    return with_fixed_lengths((joints - joints[:, :1]) @ turns.mT + joints[:, :1] - (0, 2, 0))


@pytest.fixture(scope="session")
def pair():
    """A tilted, rolled camera's view of track 3, who walks for 90 frames, and track 7, who turns over in 20 to 64."""
    tilt = Rotation.from_euler("xz", [15, -10], degrees=True).as_matrix()
    poses = synthetic.poses(synthetic.walk(90) @ tilt.T, somersault(45) @ tilt.T)
    return scene.level(
        poses.replace(
            frame=poses.frame + 20 * poses.track_id,
            track_id=3 + 4 * poses.track_id,
            timestamps=poses.timestamps + 12,
            up=np.tile(tilt @ (0, -1, 0), (135, 1)),
        )
    )


@pytest.fixture(scope="session")
def cartwheels(shared):
    """Real motion: CMU's trial 49_08, seen by a level camera."""
    x, y, z = np.load(shared / "mocap/clips/cmu_49.npz")["49_08"].T / 1000
    poses = synthetic.poses(with_fixed_lengths(np.stack([x, 1.2 - z, y + 6]).T))
    return scene.level(poses.replace(up=np.tile((0, -1, 0), (len(poses.frame), 1))))
