import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import gntcn_jax
from gntcn_jax import consistency
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.formats.keypoints import read
from gntcn_jax.formats.video import open_video
from tests import synthetic

WALK = synthetic.walk(60, start=(-0.5, 4), velocity=(0.5, -0.4))
PORTRAIT = (272, 480)


@pytest.mark.parametrize(
    ("intrinsics", "cause"),
    [
        ((420, 420, 239, 144), "of a picture of 480x272.*turn them"),
        ((1682, 1682, 513, 955), "of a picture of 1088x1920.*divide all four by 4"),
        ((210, 210, 68, 120), "divide all four by 0.5"),
        ((1e300, 1e300, 136, 240), "these see"),
        ((420, 420, 1e30, 240), "no fx,fy,cx,cy"),
        ((420, 136, 420, 240), "no fx,fy,cx,cy"),
    ],
)
def test_the_intrinsics_of_another_picture(intrinsics, cause):
    with pytest.raises(InputError, match=cause):
        consistency.check_camera(Camera(*intrinsics), PORTRAIT, None)


@pytest.mark.parametrize("centre", [(128, 239), (20, 240), (136, 100), (-150, 300), (230, 300), (400, 20)])
def test_a_cropped_pictures_principal_point_passes(centre):
    keypoints = synthetic.keypoints(WALK[:0], timestamps=[0], image_size=PORTRAIT)
    assert gntcn_jax.lift(keypoints, intrinsics=(420, 420, *centre)).camera.cx == centre[0]


def test_too_small_an_image_size_is_refused_and_someone_who_leaves_the_picture_is_not():
    clean = synthetic.keypoints(WALK, layout="coco17")
    with pytest.raises(InputError, match="outside an image of 854x480"):
        consistency.checked(clean.replace(image_size=(854, 480)))
    outside = clean.keypoints[..., 1] > 480
    guessed = clean.replace(image_size=(1280, 480), confidence=clean.confidence * np.where(outside, 0.2, 0.9))
    assert consistency.checked(guessed) is guessed


def test_a_point_far_outside_is_missing_in_our_own_file_too(tmp_path):
    clean = synthetic.keypoints(WALK)
    pixels = clean.keypoints.copy()
    pixels[::3, 13] = 1e6
    npz.write_keypoints(clean.replace(keypoints=pixels), tmp_path / "keypoints.npz")
    np.testing.assert_array_equal(read(tmp_path).confidence, pixels[..., 0] < 1e6)


@pytest.mark.parametrize(("true", "said"), [("h36m17", "coco17"), ("body25b", "body25"), ("body25", "body25b")])
def test_another_order_is_named(true, said):
    with pytest.raises(InputError, match=f"order of {said}; --skeleton={true} fits"):
        gntcn_jax.lift(synthetic.keypoints(WALK, layout=true).replace(skeleton=said))


def test_an_unknown_order_is_refused():
    clean, order = synthetic.keypoints(WALK), np.argsort(gntcn_jax.skeleton.JOINT_NAMES)
    with pytest.raises(InputError, match="make no body"):
        consistency.checked(clean.replace(keypoints=clean.keypoints[:, order]))


@pytest.mark.parametrize("layout", ["h36m17", "coco17", "body25"])
def test_a_body_passes_upside_down_and_from_any_side(layout):
    turns = Rotation.concatenate([Rotation.from_euler("z", 180, degrees=True), Rotation.random(40, rng=0)])
    for turn in turns.as_matrix():
        seen = synthetic.keypoints((WALK - WALK[:, :1]) @ turn.T + (0, 0, 4), layout=layout)
        assert consistency.checked(seen) is seen


@pytest.mark.shared
def test_every_case_of_the_benchmark_passes(shared):
    for case in (shared / "bench/cases").glob("*/*"):
        source = read(case) if (case / "keypoints.npz").exists() else open_video(next(case.glob("video.*")))
        assert source.picture is None
        if "intrinsics" in (truth := np.load(case / "truth.npz")):
            consistency.check_camera(Camera(*truth["intrinsics"]), source.image_size, None)
