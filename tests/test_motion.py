import numpy as np
import pytest

from gntcn_jax import scene
from gntcn_jax.clock import frame_rate
from gntcn_jax.errors import InputError
from gntcn_jax.motion import motions
from tests import synthetic


@pytest.mark.parametrize("fps", [0.2, 12.5, 25, 30000 / 1001, 30, 240])
def test_the_rate_survives_timestamps_rounded_to_milliseconds(fps):
    assert frame_rate(np.round(np.arange(301) / fps + 5, 3)) == pytest.approx(fps, rel=1e-9)


def test_dropped_frames_are_interpolated_in_their_place():
    whole = scene.level(synthetic.poses(synthetic.walk(60)))
    kept = np.delete(np.arange(60), [10, 11, 30])
    thinned = synthetic.poses(
        whole.joints[kept], timestamps=whole.timestamps[kept], camera_to_world=whole.camera_to_world[kept]
    )
    (motion,) = motions(thinned, [0])
    assert motion.fps == 30
    np.testing.assert_allclose(motion.joints[kept], scene.world_joints(whole)[kept], atol=1e-5)
    np.testing.assert_allclose(motion.joints, scene.world_joints(whole), atol=0.02)


def test_a_clock_that_would_need_millions_of_frames_is_refused():
    poses = scene.level(synthetic.poses(synthetic.walk(4), timestamps=[0, 1e-4, 2e-4, 3000]))
    with pytest.raises(InputError, match="the limit is"):
        next(motions(poses, [0]))
