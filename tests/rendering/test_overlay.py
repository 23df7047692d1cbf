import types

import av
import numpy as np
import pytest

from gntcn_jax import scene
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.rendering import overlay, stage
from gntcn_jax.rendering.colours import track_colours
from tests import synthetic

BACKGROUND = (40, 90, 160)


def rendered(poses, folder):
    """The overlay of a plain video: its frames, their times, and its duration."""
    image = np.full((*poses.image_size[::-1], 3), BACKGROUND, np.uint8)
    video = types.SimpleNamespace(frames=lambda: ((seconds, image) for seconds in poses.timestamps))
    overlay.write_overlay(video, scene.level(poses), folder / "overlay.mp4")
    with av.open(str(folder / "overlay.mp4")) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        frames = list(container.decode(stream))
        images = [frame.to_ndarray(format="rgb24").astype(int) for frame in frames]
        return images, [frame.time for frame in frames], container.duration / av.time_base


def has_colour(image, colour):
    return np.abs(image - colour).max(-1) < 50


@pytest.mark.parametrize("distortion", [(), (-0.3, 0.1, 0, 0)])
def test_each_person_is_drawn_on_their_joints_and_in_3d_in_one_colour(tmp_path, distortion):
    camera = Camera(1100, 1100, 640, 360, distortion)
    poses = synthetic.poses(synthetic.walk(2, start=(-1, 4.5)), synthetic.walk(2, start=(1, 6)), camera=camera)
    image = rendered(poses, tmp_path)[0][1]
    np.testing.assert_allclose(image[5, 5], BACKGROUND, atol=4)
    for row, colour in zip((1, 3), track_colours(poses).values(), strict=True):
        x, y = camera.project(poses.joints[row]).astype(int).T
        assert has_colour(image[y, x], colour).all()
        assert has_colour(image[:, 1280:], colour).sum() > 300


def test_inferred_joints_are_hollow(tmp_path):
    poses = synthetic.poses(synthetic.walk(1, start=(0, 4.5)), confidence=[np.arange(17) != 3])
    x, y = poses.camera.project(poses.joints[0]).astype(int).T
    assert np.flatnonzero(rendered(poses, tmp_path)[0][0][y, x, 0] < 150).tolist() == [3]


def test_variable_frame_rate_keeps_its_timing(tmp_path):
    timestamps = 7 + np.array([0, 0.02, 0.04, 0.5, 0.6, 0.7, 0.8])
    _, times, duration = rendered(synthetic.poses(synthetic.walk(7), timestamps=timestamps), tmp_path)
    np.testing.assert_allclose(times, timestamps - 7, atol=1e-4)
    assert duration == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("size", [(1, 1), (33, 17), (641, 481), (2160, 3840), (4000, 3)])
def test_one_frame_of_any_size_with_nobody(tmp_path, size):
    poses = synthetic.poses(synthetic.walk(1), image_size=size, camera=Camera.from_fov(size)).take(np.arange(0))
    (image,), _, _ = rendered(poses, tmp_path)
    width, height = overlay.picture_size(size)
    assert image.shape == (max(height, 480), width + max(height, 480), 3)
    assert width <= 1280
    assert height <= 960


def test_joints_behind_the_camera_or_past_the_lens_model_are_left_out():
    joints = synthetic.walk(1)
    joints[0, 3], joints[0, 6] = (0, 0, -1), (1.8, 0, 1)  # the lens polynomial would fold the second onto the image
    poses = synthetic.poses(joints, camera=Camera(1100, 1100, 640, 360, (-0.3, 0, 0, 0)))
    assert np.flatnonzero(np.isnan(overlay.image_points(poses, np.arange(1))[0, :, 0])).tolist() == [3, 6]


def test_the_3d_view_follows_the_main_subject_closely_and_takes_in_who_comes_near():
    far, near = synthetic.walk(300, start=(15, 30)), synthetic.walk(300, start=(1, 5), velocity=(0, 0.01))
    poses = scene.level(synthetic.poses(far, synthetic.walk(300, start=(-9, 6), velocity=(1, 0)), near))
    joints = scene.world_joints(poses)
    framing = stage.framing(poses, joints)[poses.frame]
    held = (np.abs(joints @ stage.VIEW.T - framing[:, None, :2]).max((1, 2)) < framing[:, 2] / 2).reshape(3, -1)
    assert held[2].all() and held[1, 240:].all() and not held[0].any()
    assert framing[0, 2] < 2.6


def test_a_video_that_ends_too_soon_leaves_no_file(tmp_path):
    video = types.SimpleNamespace(path="a.mp4", frames=lambda: [(0.0, np.zeros((720, 1280, 3), np.uint8))])
    with pytest.raises(InputError, match=r"a\.mp4: has 1 frames, but the poses have 3"):
        overlay.write_overlay(video, scene.level(synthetic.poses(synthetic.walk(3))), tmp_path / "overlay.mp4")
    assert not list(tmp_path.iterdir())
