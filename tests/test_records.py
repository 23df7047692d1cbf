import dataclasses

import numpy as np
import pytest

from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from tests import synthetic

WALK = synthetic.walk(4)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"skeleton": "coco99"}, "unknown skeleton 'coco99'.*coco17"),
        ({"skeleton": "body25"}, r"shape \(4, 17, 2\), but must have shape \(4, 25, 2\)"),
        ({"confidence": np.full((4, 17), 1.5)}, "between 0 and 1"),
        ({"frame": [0, 1, 2, 4]}, "there are 4 timestamps"),
        ({"frame": [0, 1, 2, 2.5]}, "whole numbers"),
        ({"frame": [0, 1, 2, 2]}, "track 0 appears twice in frame 2"),
        ({"timestamps": [0, 1, 1, 2]}, "must increase"),
        ({"timestamps": [0, 1, 2, 1e9]}, "the limit is 3600 s"),
        ({"timestamps": [0, 33, 67, 100]}, "in seconds"),
        ({"image_size": (0, 10)}, "image_size is 0x10"),
        ({"track_id": list("abcd")}, "must hold numbers"),
        ({"camera_rotation": np.zeros((4, 3, 3))}, "must hold rotation"),
    ],
)
def test_bad_keypoints_are_refused_with_the_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        synthetic.keypoints(WALK).replace(**fields)


def test_poses_must_be_finite_and_without_gaps():
    with pytest.raises(InputError, match="NaN"):
        synthetic.poses(WALK * np.nan)
    with pytest.raises(InputError, match="one row for each frame"):
        synthetic.poses(WALK).take(np.array([0, 1, 3]))


def test_every_layout_has_its_count_of_distinct_points_and_all_limb_joints():
    for layout, points in skeleton.LAYOUTS.items():
        assert str(len(set(points))) in layout
        assert (skeleton.JOINTS.layout_indices(layout)[skeleton.SIZE_SEGMENTS] >= 0).all()


def test_both_files_keep_every_field(tmp_path):
    video = {"camera_rotation": np.tile(np.eye(3), (4, 1, 1)), "shot": [0, 0, 1, 1]}
    video["camera"] = Camera(9, 8, 7, 6, (0.1, 0.2, 0, 0), "assumed")
    keypoints = synthetic.keypoints(WALK, appearance=np.eye(4), bone_confidence=np.ones((4, 16)), **video)
    poses = synthetic.poses(WALK, up=WALK[:, 0], body={"smpl_betas": np.eye(4, dtype=np.float32)}, **video)
    npz.write_keypoints(keypoints, tmp_path / "k.npz")
    npz.write_poses(poses, tmp_path / "p.npz")
    np.testing.assert_equal(dataclasses.asdict(npz.read_keypoints(tmp_path / "k.npz")), dataclasses.asdict(keypoints))
    np.testing.assert_equal(dataclasses.asdict(npz.read_poses(tmp_path / "p.npz")), dataclasses.asdict(poses))


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    npz.write_poses(synthetic.poses(WALK), tmp_path / "p.npz")
    monkeypatch.setattr(npz, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match=r"p\.npz: unpacks to"):
        npz.read_poses(tmp_path / "p.npz")
