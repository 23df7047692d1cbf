import csv
import json

import numpy as np
import pytest

from gntcn_jax import scene, skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats import exports
from gntcn_jax.formats.exports import c3d, csv_table
from tests import scenes, synthetic

FORMATS = [each for each in exports.FORMATS if each != "opensim"]


def export(poses, path, format, **options):
    return exports.export(poses, path, format, character="figure" if format.lower() == "glb" else None, **options)


def names(folder):
    return sorted(file.name for file in folder.iterdir() if file.suffix != ".gntcn")


@pytest.mark.parametrize("format", FORMATS)
def test_files_are_named_by_track_only_where_there_are_several(pair, tmp_path, format):
    files = export(pair, tmp_path / f"zoë's take.{format}", format.upper())
    stems = ["zoë's take_3", "zoë's take_7"] if format in ("bvh", "trc", "c3d", "mot") else ["zoë's take"]
    assert [file.name for file in files] == names(tmp_path) == [f"{stem}.{format}" for stem in stems]
    assert export(pair, tmp_path / "new/folder", format, tracks=[7]) == [tmp_path / f"new/folder/poses.{format}"]


@pytest.mark.parametrize("format", FORMATS)
def test_the_order_of_rows_changes_nothing(pair, tmp_path, format):
    shuffled = pair.take(np.random.default_rng(0).permutation(135))
    for first, second in zip(
        export(pair, tmp_path / "a", format), export(shuffled, tmp_path / "b", format), strict=True
    ):
        assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("format", FORMATS)
def test_a_still_image_exports(tmp_path, format):
    (file,) = export(scene.level(synthetic.poses(synthetic.walk(1))), tmp_path, format)
    assert file.stat().st_size > 500


def test_one_file_in_the_way_stops_all_of_them(pair, tmp_path):
    (tmp_path / "poses_7.bvh").write_text("mine")
    with pytest.raises(InputError, match=r"poses_7\.bvh: exists already"):
        export(pair, tmp_path, "bvh")
    assert names(tmp_path) == ["poses_7.bvh"]
    assert export(pair, tmp_path, "bvh", overwrite=True)[1].read_text().startswith("HIERARCHY")


def test_a_failure_at_the_second_person_leaves_no_file(pair, tmp_path, monkeypatch):
    monkeypatch.setattr(c3d, "MAX_FRAMES", 70)
    with pytest.raises(InputError, match="90 frames and C3D's limit is 70"):
        export(pair.replace(track_id=-pair.track_id), tmp_path, "c3d")
    assert names(tmp_path) == []


@pytest.mark.parametrize(
    ("name", "format", "tracks", "message"),
    [
        ("a.fbx", "fbx", None, "unknown format 'fbx'"),
        ("poses.npz", "csv", None, r"must end in \.csv"),
        ("poses.npz/a.csv", "csv", None, "cannot be written"),
        ("a.csv", "csv", [3, 5], "no track 5; their tracks are 3, 7"),
        ("a.csv", "csv", [], "no track was chosen"),
    ],
)
def test_bad_requests_name_their_cause(pair, tmp_path, name, format, tracks, message):
    (tmp_path / "poses.npz").write_text("mine")
    with pytest.raises(InputError, match=message):
        export(pair, tmp_path / name, format, tracks=tracks, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_nobody_is_refused(pair, tmp_path):
    with pytest.raises(InputError, match="nobody"):
        export(pair.take(pair.track_id < 0), tmp_path, "json")


def test_animation_needs_a_level_world_and_tables_do_not(pair, tmp_path):
    tilted = pair.replace(camera_to_world=None)
    with pytest.raises(InputError, match="camera_to_world"):
        export(tilted, tmp_path, "glb")
    assert "world" not in export(tilted, tmp_path, "csv")[0].read_text()


def test_csv_holds_both_frames_of_reference_and_the_angles(pair, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_table, "_ROWS_AT_ONCE", 50)
    rows = list(csv.DictReader(export(pair, tmp_path, "csv")[0].read_text().splitlines()))

    def column(name):
        return np.array([float(row[name]) for row in rows])

    for infix, joints in (("", pair.joints), ("_world", scene.world_joints(pair))):
        table = [[column(f"{name}{infix}_{axis}") for name in skeleton.JOINT_NAMES] for axis in "xyz"]
        np.testing.assert_allclose(np.transpose(table), joints, atol=1e-5)
    np.testing.assert_array_equal(column("track_id"), pair.track_id)
    np.testing.assert_allclose(column("time_s"), pair.timestamps[pair.frame], atol=1e-6)
    np.testing.assert_allclose(column("left_elbow_flexion_deg")[:90], np.degrees(0.4), atol=0.01)


def test_json_holds_the_chosen_people(pair, tmp_path):
    content = json.loads(export(pair, tmp_path, "json", tracks=[7])[0].read_text())
    (person,) = content["people"]
    assert (person["track_id"], person["frame"]) == (7, list(range(20, 65)))
    np.testing.assert_allclose(person["joints"], pair.joints[90:], atol=1e-6)
    np.testing.assert_allclose(person["world_joints"], scene.world_joints(pair)[90:], atol=1e-6)
    assert max(person["angles_deg"]["left_knee_flexion"]) < 10


def test_trc_has_the_clips_frame_numbers_and_y_up(pair, tmp_path):
    (file,) = export(pair, tmp_path, "trc", tracks=[7])
    table = np.loadtxt(file, skiprows=6)
    np.testing.assert_array_equal(table[:, 0], np.arange(21, 66))
    np.testing.assert_allclose(table[:, 3:53:3], scene.world_joints(pair)[90:, :, 2], atol=1e-5)


def test_overwriting_removes_what_the_last_export_wrote_and_nothing_of_the_users(pair, tmp_path):
    export(pair, tmp_path / "walk.bvh", "bvh")
    export(pair, tmp_path / "walk_2.bvh", "bvh", tracks=[3])
    with pytest.raises(InputError, match=r"walk_[37]\.bvh: exists already"):
        export(pair, tmp_path / "walk.bvh", "bvh", tracks=[3])
    export(pair, tmp_path / "walk.bvh", "bvh", tracks=[3], overwrite=True)
    assert names(tmp_path) == ["walk.bvh", "walk_2.bvh"]
    export(pair, tmp_path / "walk.bvh", "bvh", overwrite=True)
    assert names(tmp_path) == ["walk_2.bvh", "walk_3.bvh", "walk_7.bvh"]


def test_in_place_and_at_the_origin(tmp_path):
    poses = scenes.solved(scenes.stroll(120, heading_deg=200))

    def pelvis(format, **options):
        (file,) = export(poses, tmp_path, format, overwrite=True, **options)
        lines = file.read_text().splitlines()
        return np.loadtxt(lines[-120:], usecols=range(3) if format == "bvh" else range(2, 5))

    way = np.linalg.norm(np.diff(pelvis("bvh")[[0, -1], ::2], axis=0))
    for format, forward in (("bvh", (0, 1)), ("trc", (1, 0))):
        np.testing.assert_allclose(pelvis(format, at_origin=True)[[0, -1], ::2], np.outer((0, way), forward), atol=0.01)
    staying = pelvis("bvh", in_place=True)
    assert np.abs(staying - staying[0]).max() < 0.1
    np.testing.assert_allclose(staying[:, 1], pelvis("bvh")[:, 1])
    with pytest.raises(InputError, match="--in_place has no meaning for csv"):
        export(poses, tmp_path, "csv", in_place=True)


def test_the_main_subject_is_the_one_who_fills_the_picture(tmp_path):
    poses = scenes.solved(scenes.stroll(60, at=(3, 12)), scenes.stroll(40, at=(-0.5, 4)), scenes.stroll(5, at=(1, 3)))
    (person,) = json.loads(export(poses, tmp_path, "json", tracks="main")[0].read_text())["people"]
    assert person["track_id"] == 1
