import os
import pickle
import shutil

import numpy as np
import pytest

import datasets
from datasets import features
from datasets.human36m import cameras
from datasets.humaneva.humaneva_dataset_builder import ORDER, PIXELS, POSITIONS
from gntcn_jax import skeleton
from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from tests import downloads, synthetic

DETECTIONS = {"official": "data_2d_h36m_sh.npz", "martinez": "StackedHourglass", "videopose3d": "data_2d_h36m_sh.npz"}


def prepared(name, source, split, tmp_path, **options):
    datasets.prepare(name, source, tmp_path / "data", **options)
    return {example["name"]: example for example in datasets.load(name, split, tmp_path / "data")}


@pytest.mark.parametrize("layout", DETECTIONS)
def test_every_human36m_layout_gives_the_same_examples(tmp_path, layout):
    source = downloads.human36m(tmp_path / "source", layout)
    train = prepared("human36m", source, "train", tmp_path, detections=DETECTIONS[layout])
    assert list(train) == [f"S1/Photo 1.{serial}" for serial in downloads.SERIALS]
    assert len(datasets.load("human36m", "test", tmp_path / "data")) == 12

    example = train["S1/Photo 1.58860488"]
    assert (example["action"], example["fps"]) == ("Photo", 50)
    assert example["video"] == "S1/Videos/TakingPhoto 1.58860488.mp4"
    np.testing.assert_allclose(example["joints"], downloads.h36m_motion("TakingPhoto 1") - (0.2, 0, 0), atol=1e-5)
    np.testing.assert_allclose(example["up"], (0, -1, 0), atol=1e-6)
    in_mpii = skeleton.JOINTS.layout_indices("mpii16") >= 0
    assert (example["confidence"] == in_mpii).all()
    offsets = example["keypoints"] - features.camera_of(example).project(example["joints"])
    assert np.abs(offsets[:, in_mpii] - (2, 0)).max() < 1e-3


def test_human36m_says_what_it_lacks(tmp_path, caplog):
    source = downloads.human36m(tmp_path / "source", "martinez")
    (source / "S9/StackedHourglass/Eating.54138969.h5").unlink()
    (source / "S9/MyPoses/3D_positions/._Eating.h5").write_text("left by an archiver")
    assert len(prepared("human36m", source, "test", tmp_path, detections="StackedHourglass")) == 11
    assert "S9/Eating.54138969 has no detections" in caplog.text and "0 of the 30 motions of S11" in caplog.text

    with pytest.raises(InputError, match="no detections 'cpn'; it has: StackedHourglass"):
        datasets.prepare("human36m", source, tmp_path / "data", detections="cpn")
    shutil.copy(*(source / f"S9/StackedHourglass/{name}.55011271.h5" for name in ("Eating", "Walking_1")))
    with pytest.raises(InputError, match=r"Walking 1\.55011271 has 9 frames, but detections for only 7"):
        datasets.prepare("human36m", source, tmp_path / "data", detections="StackedHourglass")
    (source / "cameras.h5").unlink()
    with pytest.raises(InputError, match=r"cameras are missing\. Put metadata\.xml"):
        datasets.prepare("human36m", source, tmp_path / "data")


@pytest.mark.parametrize(
    ("layout", "file"),
    [
        ("official", "S1/MyPoseFeatures/D3_Positions/TakingPhoto 1.cdf"),
        ("official", "metadata.xml"),
        ("martinez", "S9/MyPoses/3D_positions/Walking.h5"),
        ("videopose3d", "data_3d_h36m.npz"),
    ],
)
def test_a_human36m_file_that_is_cut_short_is_named(tmp_path, layout, file):
    path = downloads.human36m(tmp_path / "source", layout) / file
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=file):
        datasets.prepare("human36m", tmp_path / "source", tmp_path / "data")


def test_mupots_gives_our_joints_and_recovers_the_camera(tmp_path):
    people = downloads.couple()
    for name in ("TS10", "TS2"):
        downloads.mupots(tmp_path / "source" / name, people)
    test = prepared("mupots", tmp_path / "source", "test", tmp_path)
    assert {name: example["fps"] for name, example in test.items()} == {
        "TS2/0": 30,
        "TS2/1": 30,
        "TS10/0": 60,
        "TS10/1": 60,
    }

    example = test["TS10/1"]
    assert example["valid"].tolist() == [False] + [True] * 11
    np.testing.assert_allclose(example["joints"][1:], people[1][1:], atol=1e-5)
    np.testing.assert_allclose(example["intrinsics"], synthetic.CAMERA.intrinsics, atol=1e-2)
    assert np.flatnonzero(example["occluded"][1]).tolist() == [skeleton.JOINT_NAMES.index("left_wrist")]
    assert np.isfinite(features.camera_of(example).project(example["joints"])).all()


@pytest.mark.parametrize("file", ["annot.mat", "occlusion.mat"])
@pytest.mark.parametrize("size", [None, 0, 200])
def test_a_missing_or_short_mupots_file_is_named(tmp_path, file, size):
    for name in ("TS1", "TS2"):
        downloads.mupots(tmp_path / "source" / name, downloads.couple(2))
    path = tmp_path / "source/TS1" / file
    path.unlink() if size is None else os.truncate(path, size)
    with pytest.raises(InputError, match=f"TS1/{file}"):
        datasets.prepare("mupots", tmp_path / "source", tmp_path / "data")


def test_3dpw_gives_camera_frame_joints_and_its_detections(tmp_path):
    people = downloads.couple()
    downloads.pw3d(tmp_path / "source", "validation", "park_00", people)
    example = prepared("pw3d", tmp_path / "source", "validation", tmp_path)["park_00/1"]
    ours = np.array(skeleton.JOINT_NAMES) != "nose"
    assert example["valid"].tolist() == [False] + [True] * 11
    np.testing.assert_allclose(example["joints"][1:, ours], people[1][1:, ours], atol=1e-5)
    np.testing.assert_allclose(example["keypoints"][5, 11:], synthetic.CAMERA.project(people[1])[5, 11:], atol=1e-3)
    assert example["confidence"][2:4, 3].tolist() == pytest.approx([0.9, 0])


def test_3dpw_never_runs_a_pickles_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    downloads.pw3d(tmp_path / "source", "test", "park_00", downloads.couple())
    (tmp_path / "source/sequenceFiles/test/park_00.pkl").write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(InputError, match=r"park_00\.pkl: the pickle asks for"):
        datasets.prepare("pw3d", tmp_path / "source", tmp_path / "data")
    assert not (tmp_path / "made").exists()


@pytest.mark.shared
def test_real_hourglass_detections_lie_on_the_truth_and_both_calibrations_agree(shared, tmp_path):
    source = shared / "samples/human36m"
    test = prepared("human36m", source, "test", tmp_path, detections="StackedHourglass")
    shutil.copy(source / "metadata.xml", tmp_path)
    for example, view in zip(test.values(), cameras.read(tmp_path, 9).values(), strict=True):
        gaps = np.linalg.norm(example["keypoints"] - view.camera.project(example["joints"]), axis=-1)
        assert np.median(gaps[example["confidence"] > 0]) < 14
    for official, martinez in zip(*(cameras.read(folder, 9).values() for folder in (tmp_path, source)), strict=True):
        np.testing.assert_allclose(official.to_camera(np.eye(3)), martinez.to_camera(np.eye(3)), atol=1e-9)
        assert official.camera.distortion == pytest.approx(martinez.camera.distortion)


def test_humanevas_cameras_are_resected_and_its_test_split_is_the_protocols(tmp_path):
    joints = synthetic.walk(80, start=(-1.5, 6), velocity=(2, -1.5), fps=60)
    camera = Camera(750.0, 748.0, 310.0, 235.0)
    world, pixels = joints[:, ORDER][..., [0, 2, 1]] * (1, 1, -1) + (0, -5, 1.2), camera.project(joints)
    coco = downloads.reordered(pixels + 2, skeleton.LAYOUTS["coco17"])
    contents = {POSITIONS: ("3d", world), PIXELS: ("2d", [pixels[:, ORDER]]), "coco.npz": ("2d", [coco])}
    for name, (kind, value) in contents.items():
        motions = dict.fromkeys(("Jog 1 chunk0", "Gestures 1 chunk2"), value)
        np.savez(tmp_path / name, **{f"positions_{kind}": dict.fromkeys(("Train/S1", "Validate/S1"), motions)})
    (example,) = prepared("humaneva", tmp_path, "test", tmp_path, detections="coco.npz").values()
    assert (example["name"], example["action"]) == ("S1/Jog 1 chunk0.1", "Jog S1")
    np.testing.assert_allclose(example["intrinsics"], camera.intrinsics, atol=0.5)
    np.testing.assert_allclose(example["joints"][:, ORDER], joints[:, ORDER], atol=5e-3)
    np.testing.assert_allclose(example["keypoints"][:, 1:7], pixels[:, 1:7] + 2, atol=1e-3)
    assert len(datasets.load("humaneva", "train", tmp_path / "data")) == 2
