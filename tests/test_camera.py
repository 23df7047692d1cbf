import cv2
import numpy as np
import pytest

from gntcn_jax.camera import Camera, look_at
from gntcn_jax.errors import InputError
from tests import synthetic

CAMERA = Camera(1000, 800, 640, 360)


def test_eq_4_projects():
    np.testing.assert_allclose(CAMERA.project(np.array([1.0, -0.5, 4])), [890, 260])


def test_eq_5_goes_back_given_the_depth():
    np.testing.assert_allclose(4 * CAMERA.rays(np.array([890.0, 260])), [1, -0.5, 4])


@pytest.mark.parametrize(
    "distortion", [(-0.3, 0.1, 0.002, -0.001), (-0.28, 0.09, 0, 0, -0.012), (0.5, -0.1, 0, 0, 0, 0.8, 0.05, 0)]
)
def test_distortion_is_opencvs_and_rays_undo_it(distortion):
    camera = Camera(600, 600, 640, 360, distortion)
    points = np.random.default_rng(0).uniform((-1.1, -0.6, 1), (1.1, 0.6, 1), (200, 3))
    expected, _ = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), synthetic.matrix(camera), np.array(distortion, float)
    )
    np.testing.assert_allclose(camera.project(points), expected[:, 0], atol=1e-6)
    np.testing.assert_allclose(camera.rays(expected[:, 0]), points, atol=1e-4)


@pytest.mark.parametrize("size", [(200, 100), (100, 200)])
def test_the_field_of_view_spans_the_longer_side(size):
    np.testing.assert_allclose(Camera.from_fov(size, 90).intrinsics, [100, 100, size[0] / 2, size[1] / 2])
    assert (Camera.from_fov(size, 90).source, Camera.from_fov(size).source) == ("given", "assumed")


def test_look_at_turns_a_direction_onto_the_axis():
    direction = np.array([3.0, -4, 12])
    np.testing.assert_allclose(look_at(direction) @ direction, [0, 0, 13], atol=1e-12)
    np.testing.assert_allclose(look_at(direction) @ look_at(direction).T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("numbers", [(0, 1, 0, 0), (1, 1, np.nan, 0), (1, 1, 0, 0, (0.1,))])
def test_an_impossible_camera_is_refused(numbers):
    with pytest.raises(InputError):
        Camera(*numbers)
