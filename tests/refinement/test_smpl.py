"""No real SMPL file may be handed on, so these tests make a small model in its layout."""

import pickle
import sys
import types

import numpy as np
import pytest
import scipy.sparse
from scipy.spatial.transform import Rotation

from gntcn_jax import skeleton
from gntcn_jax.body import smpl
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.refinement import refine
from tests import synthetic


def sides(x, y, z):
    return [(x, y, z), (-x, y, z)]


REST = np.array(
    [
        *[(0, 0, 0), *sides(0.09, -0.08, 0), (0, 0.11, -0.02), *sides(0.1, -0.48, 0), (0, 0.24, 0)],
        *[*sides(0.1, -0.88, -0.03), (0, 0.3, 0), *sides(0.11, -0.94, 0.1), (0, 0.46, -0.02), *sides(0.08, 0.39, 0)],
        *[(0, 0.54, 0.02), *sides(0.18, 0.41, 0), *sides(0.46, 0.4, -0.02), *sides(0.71, 0.41, 0), *sides(0.8, 0.4, 0)],
    ]
) - (0, 0.22, 0)


def model():
    """Two vertices around each joint, then the nose and the crown. The first shape is size."""
    vertices = np.concatenate([REST + 0.01, REST - 0.01, REST[15] + [(0, 0.03, 0.1), (0, 0.17, 0)]])
    shapes = np.random.default_rng(0).normal(0, 0.005, (len(vertices), 3, 12))
    shapes[..., 0] = 0.04 * vertices
    return {
        "v_template": vertices,
        "shapedirs": shapes,
        "J_regressor": np.hstack([np.eye(24), np.eye(24), np.zeros((24, 2))]) / 2,
        "weights": np.eye(24)[[*range(24), *range(24), 15, 15]],
        "kintree_table": np.array([[2**32 - 1, *smpl.PARENTS[1:]], range(24)], np.uint32),
    }


def posed(betas, pose):
    """Our 17 joints by SMPL's own definition: a walk down the tree, then linear blend skinning."""
    arrays = model()
    vertices = arrays["v_template"] + arrays["shapedirs"][..., :10] @ betas
    rest, turns = arrays["J_regressor"] @ vertices, Rotation.from_rotvec(pose.reshape(24, 3).astype(float)).as_matrix()
    joints = rest.copy()
    for joint, parent in list(enumerate(smpl.PARENTS))[1:]:
        joints[joint] = joints[parent] + turns[parent] @ (rest[joint] - rest[parent])
        turns[joint] = turns[parent] @ turns[joint]
    head = joints[15] + (vertices[-2:] - rest[15]) @ turns[15].T
    return np.array([joints[1:3].mean(0), *joints[[2, 5, 8, 1, 4, 7, 6, 12]], *head, *joints[[16, 18, 20, 17, 19, 21]]])


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A tall body that turns once around while it bends its limbs, and a panning camera."""
    path = tmp_path_factory.mktemp("smpl") / "model.npz"
    np.savez(path, **model())
    time = np.arange(300) / 30
    pose = np.zeros((300, 24, 3))
    pose[:, 0] = Rotation.from_euler("XY", np.column_stack([np.full(300, np.pi), 0.7 * time])).as_rotvec()
    pose[:, [4, 5], 0] = 0.7 + 0.4 * np.sin(3 * time[:, None] + (0, np.pi))
    pose[:, [16, 17], 2] = -1.2, 1.2
    pose[:, [18, 19], 1] = np.outer(0.8 + 0.3 * np.sin(2 * time), (-1, 1))
    still = np.array([posed(2 * np.eye(10)[0], each) for each in pose]) + np.array([0.3, 0, 5])
    rotation = Rotation.from_rotvec(np.outer(0.02 * time, (0, 1, 0))).as_matrix()
    truth = still @ rotation
    poses = synthetic.poses(truth + np.random.default_rng(0).normal(0, 0.015, truth.shape), camera_rotation=rotation)
    heights = {0: float(np.median(skeleton.stature(truth)))}
    return truth, pose, refine(poses, synthetic.keypoints(truth), heights=heights, smpl=path)


def test_recovers_the_joints_the_size_and_the_angles(fitted):
    truth, pose, refined = fitted
    assert np.linalg.norm(refined.joints - truth, axis=-1).mean() < 0.015
    assert np.ptp(refined.body["smpl_betas"], axis=0).max() == 0
    assert refined.body["smpl_betas"][0, 0] == pytest.approx(2, abs=0.5)
    hinges = [4, 5, 18, 19]
    assert np.abs(refined.body["smpl_pose"].reshape(-1, 24, 3) - pose)[:, hinges].mean() < 0.06


def test_the_stored_parameters_give_the_stored_joints(fitted, tmp_path):
    npz.write_poses(fitted[2], tmp_path / "poses.npz")
    with np.load(tmp_path / "poses.npz") as stored:
        betas, pose, trans, scale = (stored[f"smpl_{name}"] for name in ("betas", "pose", "trans", "scale"))
        assert (betas.shape, pose.shape) == ((300, 10), (300, 72))
        for row in range(0, 300, 23):
            joints = scale[row] * posed(betas[row], pose[row]) + trans[row]
            np.testing.assert_allclose(joints, stored["joints"][row], atol=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kintree_table": np.zeros((2, 55))}, "55 joints is not SMPL's"),
        ({"shapedirs": np.zeros((50, 3, 4))}, "has 4 shapes"),
        ({"weights": np.zeros((50, 24))}, "no vertex to the head"),
        ({"J_regressor": np.array({}, object)}, "plain arrays"),
        ({"v_template": np.full((50, 3), np.nan)}, "NaN"),
    ],
)
def test_other_models_are_refused(tmp_path, change, cause):
    np.savez(tmp_path / "other.npz", **model() | change)
    with pytest.raises(InputError, match=rf"other\.npz.*{cause}"):
        smpl.read(tmp_path / "other.npz")


@pytest.mark.parametrize("protocol", [0, 2])
def test_the_official_pickle_gives_the_same_body_without_chumpy(tmp_path, monkeypatch, protocol):
    arrays, chumpy = model(), types.ModuleType("chumpy")
    chumpy.Ch = type("Ch", (), {"__module__": "chumpy"})
    shapes = chumpy.Ch()
    vars(shapes).update(x=arrays["shapedirs"], _dirty_vars=set(), _itr=None)
    official = arrays | {"shapedirs": shapes, "J_regressor": scipy.sparse.csc_matrix(arrays["J_regressor"])}
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "chumpy", chumpy)
        (tmp_path / "SMPL.PKL").write_bytes(pickle.dumps(official, protocol))
    np.savez(tmp_path / "smpl.npz", **arrays)
    assert repr(smpl.read(tmp_path / "SMPL.PKL")) == repr(smpl.read(tmp_path / "smpl.npz"))


@pytest.mark.parametrize(("content", "cause"), [({"a": 1}, "no SMPL model"), (print, r"asks for builtins\.print")])
def test_other_pickles_are_refused(tmp_path, content, cause):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(InputError, match=rf"a\.pkl: .*{cause}"):
        smpl.read(tmp_path / "a.pkl")
