"""The exports, opened by programs that share no code with ours. Each test is skipped where its program is absent."""

import functools
import json
from pathlib import Path

import numpy as np
import pytest

from gntcn_jax import scene
from gntcn_jax.animation.rig import JOINT_BONES
from gntcn_jax.formats.exports import export
from gntcn_jax.formats.exports.markers import MARKER_NAMES, VIRTUAL
from tests import programs


@pytest.fixture(scope="module", params=["bvh", "glb"])
def blender(request, tmp_path_factory):
    """Exports poses in one format, imports them into Blender, and gives the armatures in the order of their names."""

    @functools.cache
    def imported(poses):
        look = {"character": "figure"} if request.param == "glb" else {}
        files = export(poses, tmp_path_factory.mktemp("blender"), request.param, **look)
        out, script = files[0].with_name("blender.json"), Path(__file__).with_name("blender_import.py")
        programs.blender(script, out, len(poses.timestamps), *files)
        return [armature for _, armature in sorted(json.loads(out.read_text()).items())]

    imported.format = request.param
    return imported


def joints_of(armature):
    return np.array([[frame[name] for name in JOINT_BONES] for frame in armature["frames"]])


def test_blender_puts_the_joints_where_and_when_the_poses_have_them(pair, blender):
    for armature, (_, rows) in zip(blender(pair), pair.tracks(), strict=True):
        errors = np.linalg.norm(joints_of(armature)[pair.frame[rows]] - scene.world_joints(pair)[rows], axis=-1)
        assert errors.mean() < 0.001
        assert np.delete(errors, [9, 10], 1).max() < 0.0002  # all but the nose and the crown are exact


def test_blender_has_a_t_pose_at_rest(pair, blender):
    rest = {bone: np.array(position) for bone, position in blender(pair)[1]["rest"].items()}
    straight = {("LeftArm", "LeftHand"): (1, 0, 0), ("RightArm", "RightHand"): (-1, 0, 0), ("Hips", "Head"): (0, 0, 1)}
    for (start, end), axis in (straight | {("LeftUpLeg", "LeftFoot"): (0, 0, -1)}).items():
        np.testing.assert_allclose((rest[end] - rest[start]) / np.linalg.norm(rest[end] - rest[start]), axis, atol=1e-3)
    assert rest["Nose"][1] < rest["Head"][1] - 0.03  # Blender's characters face -y


def test_outside_their_frames_people_wait_in_bvh_and_vanish_in_gltf(pair, blender):
    joints = joints_of(blender(pair)[1])
    if blender.format == "bvh":
        np.testing.assert_allclose(joints, joints[np.arange(90).clip(20, 64)], atol=1e-5)
    else:
        np.testing.assert_array_equal(np.flatnonzero(np.ptp(joints, axis=1).max(-1) > 0.01), np.arange(20, 65))


@pytest.mark.shared
def test_blender_follows_real_cartwheels(cartwheels, blender):
    (armature,) = blender(cartwheels)
    assert np.linalg.norm(joints_of(armature) - scene.world_joints(cartwheels), axis=-1).mean() < 0.001


@pytest.mark.parametrize("rows", [slice(None), slice(100, 101)], ids=["two people", "one frame"])
def test_khronos_validator_has_nothing_to_say(pair, tmp_path, rows):
    (file,) = export(pair.take(np.arange(135)[rows]), tmp_path, "glb", character="figure")
    report = programs.validated(file)
    assert report["issues"]["messages"] == []
    assert report["info"]["hasSkins"]
    assert report["info"]["animationCount"] == 1


def test_ezc3d_reads_points_units_and_the_late_start(pair, tmp_path):
    ezc3d = pytest.importorskip("ezc3d")
    c3d = ezc3d.c3d(str(export(pair, tmp_path, "c3d", tracks=[7])[0]))
    point, millimetres = c3d["parameters"]["POINT"], c3d["data"]["points"][:3].T
    assert point["LABELS"]["value"] == [*MARKER_NAMES[:17], *VIRTUAL]
    assert (point["UNITS"]["value"], point["RATE"]["value"]) == (["mm"], [30])
    assert np.isnan(millimetres[:20]).all()
    np.testing.assert_allclose(millimetres[20:, :17], 1000 * scene.world_joints(pair)[90:], atol=0.01)


def test_opensim_reads_markers_and_times(pair, tmp_path):
    opensim = pytest.importorskip("opensim")
    opensim.Logger.removeFileSink()
    table = opensim.TimeSeriesTableVec3(str(export(pair, tmp_path / "my take.trc", "trc", tracks=[7])[0]))
    assert tuple(table.getColumnLabels()) == (*MARKER_NAMES[:17], *VIRTUAL)
    np.testing.assert_allclose(table.getIndependentColumn(), pair.timestamps[20:65], atol=1e-6)
    flat = table.flatten()  # owns the matrix, so it needs a name
    markers = flat.getMatrix().to_numpy().reshape(45, -1, 3)[:, :17]
    np.testing.assert_allclose(markers, scene.world_joints(pair)[90:][..., [0, 2, 1]] * (1, 1, -1), atol=1e-5)
