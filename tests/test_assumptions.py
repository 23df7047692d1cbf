import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import gntcn_jax
from gntcn_jax import assumptions, scene
from gntcn_jax.camera import Camera
from gntcn_jax.formats import npz
from gntcn_jax.rendering import viewer
from tests import scenes

PAN = Rotation.from_euler("y", np.arange(30)[:, None] / 5, degrees=True)


@pytest.mark.parametrize(
    ("turn", "feet", "height_given", "travel_solved", "expected"),
    [
        (None, 1, True, False, ()),
        (None, 0, False, True, ("height", "floor")),
        (PAN, 1, True, True, ()),
        (PAN, 1, True, False, ("travel",)),
        (PAN, 0, True, True, ("floor", "travel")),
    ],
)
def test_what_the_shot_does_not_tell_is_named(turn, feet, height_given, travel_solved, expected):
    poses, _ = scenes.film(scenes.stroll(30), turn=turn)
    poses = poses.replace(contact=feet * poses.contact)
    assert assumptions.of(poses, measured=[0] if height_given else [7], solved=travel_solved) == expected


def test_the_stored_poses_the_viewer_and_the_json_all_say_it(tmp_path):
    poses = scene.level(scenes.film(scenes.stroll(5))[0])
    npz.write_poses(
        poses.replace(assumed=("height",), camera=Camera.from_fov(poses.image_size)), tmp_path / "poses.npz"
    )
    poses = gntcn_jax.read_poses(tmp_path / "poses.npz")
    viewer.write_viewer(poses, tmp_path / "viewer.html", title="")
    (path,) = gntcn_jax.export(poses, tmp_path, "json")
    said = json.loads(path.read_text())["assumed"]
    assert list(said) == ["lens", "height"] and "60 degrees" in said["lens"]
    assert all(text in (tmp_path / "viewer.html").read_text() for text in ("60 degrees", "adults of about 1.68 m"))
