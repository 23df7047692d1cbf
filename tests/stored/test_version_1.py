"""Files that release 0.1.0 wrote, from a made-up walker. Every later release must open them; never write them anew."""

from pathlib import Path

import jax
import numpy as np

from gntcn_jax import lifting
from gntcn_jax.formats import npz
from gntcn_jax.models import network, weights
from gntcn_jax.training import checkpoints, step

STORED = Path(__file__).with_name("version_1")


def test_the_stored_weights_still_lift_the_stored_keypoints_to_the_stored_poses():
    keypoints, poses = npz.read_keypoints(STORED / "keypoints.npz"), npz.read_poses(STORED / "poses.npz")
    again = lifting.lift(keypoints, keypoints.camera, weights.load(STORED / "weights.npz"), fusion=True)
    assert poses.camera_to_world.shape == (12, 4, 4)
    np.testing.assert_array_equal(again.confidence, poses.confidence)
    np.testing.assert_allclose(again.joints, poses.joints, atol=1e-3)


def test_the_stored_checkpoint_still_exports_the_stored_weights():
    exported, stored = checkpoints.export(STORED), weights.load(STORED / "weights.npz")
    assert exported.config == stored.config
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-6), exported.params, stored.params)


def test_the_stored_checkpoint_still_resumes_under_its_own_config():
    config = checkpoints.stored_config(STORED)
    params = network.initialiser(config.model)(jax.random.key(0))
    with checkpoints.manager(STORED, writing=False) as saved:
        done, state = checkpoints.resume(saved, step.State(params, step.optimizer(config).init(params)), config)
    assert done == 30
    jax.tree.map(np.testing.assert_array_equal, state.params, checkpoints.export(STORED).params)
