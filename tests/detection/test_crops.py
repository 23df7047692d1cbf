import numpy as np
import pytest

from gntcn_jax.detection import crops
from gntcn_jax.detection.crops import Crop, Silhouette


@pytest.mark.parametrize("radius", [40, 300])
@pytest.mark.parametrize(("turn", "mirror"), [(0, False), (1, False), (-2.5, True)])
def test_a_spot_in_the_crop_maps_back_to_its_place(radius, turn, mirror):
    image = np.zeros((400, 400, 3), np.uint8)
    image[176:184, 206:214] = 255
    crop = Crop(np.array([200.0, 200]), np.array([0.0, -radius])).changed(turn=turn, mirror=mirror)
    weights = crops.cut_out(image, crop)[..., 0]
    y, x = (np.average(axis + 0.5, weights=weights) for axis in np.indices(weights.shape))
    np.testing.assert_allclose(crop.to_image @ (x, y, 1), (210, 180, 1), atol=0.1)


def test_up_points_to_the_top_of_the_crop():
    crop = Crop(np.array([50.0, 60]), np.array([9.0, 0]))
    np.testing.assert_allclose(crop.to_image @ (128, 0, 1), (50 + 9 * 2.25 / 2, 60, 1))


def test_a_neighbour_is_painted_over_but_not_the_person():
    crop = Crop(np.array([128.0, 128]), np.array([0, -256 / 2.25]))
    own = np.zeros((256, 256), np.uint8)
    own[:, 110:140] = 255
    others = crops.covered(crop, [Silhouette(own, crop.changed(shift=np.array([20.0, 0])))])
    pixels = np.full((256, 256, 3), 0.5, np.float32)
    pixels[:, 130:160], pixels[:, 110:140] = 0, 1
    painted = crops.painted_over(pixels, others, own / np.float32(255))
    np.testing.assert_allclose(painted[:, 110:140], 1, atol=1e-4)
    np.testing.assert_allclose(painted[:, 140:], 0.5, atol=0.01)
