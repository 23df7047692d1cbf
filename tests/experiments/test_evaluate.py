import dataclasses
import json
import runpy
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import datasets
from experiments import cases, scoring
from gntcn_jax import detection
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.records import Poses
from tests import downloads, synthetic

PEOPLE = downloads.couple()
HD = {"image_size": (1920, 1080)}


def flat(keypoints, camera):
    """A predictor that puts every joint 5 m deep on its ray."""
    pixels, confidence = keypoints.joints()
    rows = {name: getattr(keypoints, name) for name in ("image_size", "timestamps", "frame", "track_id")}
    return Poses(joints=5 * camera.rays(pixels), confidence=confidence, camera=camera, **rows)


def save(record, folder):
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(record, Poses):
        npz.write_poses(record, folder / "poses.npz")
    else:
        npz.write_keypoints(record, folder / "keypoints.npz")


def command(*flags):
    arguments = [sys.executable, "-m", "experiments.evaluate", *flags]
    return subprocess.run(arguments, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("prepared")
    datasets.prepare("human36m", downloads.human36m(root / "h", "martinez"), root, detections="StackedHourglass")
    for name in ("TS6", "TS7"):
        downloads.mupots(root / "m" / name, PEOPLE)
    datasets.prepare("mupots", root / "m", root)
    for split in ("train", "test"):
        downloads.pw3d(root / "p", split, f"park_{split}", PEOPLE)
    datasets.prepare("pw3d", root / "p", root)
    clips = {("cmu_02", "02_01", "amc"): 40, ("cmu_02", "02_02", "amc"): 40}
    datasets.prepare("mocap", downloads.packed_mocap(root / "c", clips), root)
    return root


def test_human36m_is_scored_per_action_from_true_2d_and_from_detections(root):
    true, detected = (
        scoring.evaluate(scoring.Task("human36m", "test", kind, root), flat) for kind in scoring.IDENTIFIED_INPUTS
    )
    assert list(true.by_action) == ["Eating", "Walking"] and len(true.by_sequence) == 12
    assert true.overall["mpjpe"] == pytest.approx(np.mean([row["mpjpe"] for row in true.by_action.values()]))
    assert true.overall["mrpe"] < 0.01  # the walker's pelvis is 5 m deep
    assert detected.overall["mrpe"] == pytest.approx(2 / 1145 * 5000, rel=0.05)


def test_motion_capture_is_filmed_by_seed_and_name_alone(root):
    def pixels(**options):
        return list(cases.read("mocap", "validation", root, **options))[-1].detections.keypoints

    np.testing.assert_array_equal(pixels(), pixels(patterns=["*/02_02"]))
    assert not np.array_equal(pixels(), pixels(seed=1))
    assert scoring.figures("mocap", "validation", "true", flat, data_dir=root)["found"] == 100


def test_a_folder_of_keypoints_may_be_scaled_and_lack_identities(root, tmp_path):
    keypoints = synthetic.keypoints(*PEOPLE[::-1])
    save(keypoints.replace(image_size=(960, 540), keypoints=keypoints.keypoints / 2, track_id=None), tmp_path / "ts06")
    from_folder, from_truth = (
        scoring.figures("mupots", "test", kind, flat, data_dir=root, sequences=["TS6"]) for kind in (tmp_path, "true")
    )
    assert from_folder["found"] == 100 and from_folder["mpjpe"] == pytest.approx(from_truth["mpjpe"], abs=0.01)


def test_images_go_through_the_detector_whose_boxes_choose_the_subset(root, tmp_path, monkeypatch):
    def detect(video, camera, **_):
        assert (len(video.images), video.fps, round(camera.fx)) == (12, 30, 110)
        keypoints = synthetic.keypoints(*PEOPLE)
        return keypoints.replace(image_size=video.image_size, keypoints=keypoints.keypoints / 10)

    monkeypatch.setattr(detection, "detect", detect)
    (folder := tmp_path / "imageFiles/park_test").mkdir(parents=True)
    for frame in range(12):
        cv2.imwrite(str(folder / f"image_{frame:05}.jpg"), np.zeros((108, 192, 3), np.uint8))
    task = scoring.Task("pw3d", "test", "images", root, source=tmp_path, save=tmp_path / "kept")
    report = scoring.evaluate(task, flat)
    assert report.overall["found"] == 100
    assert (report.occlusion_subset["poses"], report.occlusion_subset["delta"]) == (22, pytest.approx(0))
    again = scoring.evaluate(dataclasses.replace(task, input=task.save, save=None), task.save)
    assert (again.overall, again.occlusion_subset) == (report.overall, report.occlusion_subset)


def test_an_adaptation_is_fitted_apart_from_what_is_scored(root, tmp_path):
    wide = [person.copy() for person in PEOPLE]
    for person in wide:
        person[:, [1, 4]] += person[:, [1, 4]] - person[:, :1]
    for name in ("park_train", "park_test"):
        save(synthetic.poses(*wide, **HD), tmp_path / name)
    plain = scoring.figures("pw3d", "test", "true", tmp_path, data_dir=root)
    adapted = scoring.evaluate(scoring.Task("pw3d", "train+test", "true", root, adapt_split="train"), tmp_path)
    assert list(adapted.by_sequence) == ["park_test"] and adapted.overall["mpjpe"] < plain["mpjpe"] / 5

    views = scoring.evaluate(scoring.Task("human36m", "test", "true", root, adapt_sequences=["*Eating.54138969"]), flat)
    assert list(views.by_action) == ["Walking"]  # the other cameras saw the same motion
    with pytest.raises(InputError, match="all its sequences went into the joint adaptation"):
        scoring.figures("pw3d", "test", "true", tmp_path, data_dir=root, adapt_split="test")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("detections", {}, "prepared without detections"),
        ("images", {}, "--source"),
        ("truth", {}, "neither true, detections, images, nor a folder"),
        ("true", {"sequences": ["TS9"]}, "no sequence .* matches TS9"),
    ],
)
def test_bad_tasks_name_their_cause(root, kind, options, message):
    with pytest.raises(InputError, match=message):
        scoring.figures("mupots", "test", kind, flat, data_dir=root, **options)


@pytest.mark.parametrize(
    ("poses", "message"),
    [
        (synthetic.poses(*PEOPLE, **HD), "TS7/poses.npz: No such file"),
        (synthetic.poses(PEOPLE[0][::2], **HD), "has 6 frames, and TS6 has 12"),
        (synthetic.poses(*PEOPLE, image_size=(1080, 1920)), "no scaled copy"),
    ],
)
def test_saved_poses_of_another_video_are_refused(root, tmp_path, poses, message):
    save(poses, tmp_path / "TS6")
    with pytest.raises(InputError, match=message):
        scoring.figures("mupots", "test", "true", tmp_path, data_dir=root)


def test_the_command_scores_the_shipped_weights_and_keeps_an_earlier_report(root, tmp_path):
    flags = ("--dataset=mupots", "--input=true", f"--data_dir={root}", f"--out={tmp_path}")
    assert (done := command(*flags)).returncode == 0, done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["overall"]["found"] == 100 and report["overall"]["pck_aligned"] > 70
    assert "| TS7 |" in (tmp_path / "report.md").read_text()
    refused = command(*flags)
    assert refused.returncode == 2 and "--overwrite" in refused.stderr and "Traceback" not in refused.stderr


@pytest.mark.shared
def test_the_command_agrees_with_the_benchmarks_scorer(shared, tmp_path):
    datasets.prepare("mupots", shared / "samples/mupots", tmp_path / "data")
    reference, rng, expected = runpy.run_path(str(shared / "bench/score.py")), np.random.default_rng(0), []
    for case in cases.read("mupots", "test", tmp_path / "data"):
        truth, name = case.truth, f"TS{int(case.truth.sequence[2:]):02}"
        pelvis, rows = truth.joints[:, :1], len(truth.frame)
        turned = (truth.joints - pelvis) @ Rotation.from_rotvec(rng.normal(0, 0.2, (rows, 3))).as_matrix()
        joints = (pelvis + turned + rng.normal(0, 0.05, turned.shape)) * rng.normal(1.02, 0.03, (rows, 1, 1))
        video = {"image_size": truth.image_size, "timestamps": case.detections.timestamps, "camera": truth.camera}
        poses = Poses(
            frame=truth.frame, track_id=np.arange(rows), joints=joints, confidence=np.ones((rows, 17)), **video
        )
        save(poses.take(rng.random(rows) < 0.9), tmp_path / name)
        arrays = (shared / f"bench/cases/mupots/{name}/truth.npz", tmp_path / name / "poses.npz")
        expected.append(reference["score"](*(dict(np.load(path)) for path in arrays), True))

    done = command("--dataset=mupots", f"--data_dir={tmp_path}/data", f"--poses={tmp_path}", f"--out={tmp_path}/out")
    assert done.returncode == 0, done.stderr
    figures = json.loads((tmp_path / "out/report.json").read_text())["overall"]
    ours = {"root_mm": "mrpe", "root_sized": "mrpe_sized", "hidden": "mpjpe_occluded"}
    for name in ("found", "mpjpe", "pa_mpjpe", "accel", "pck", "pck_abs", *ours):
        assert figures[ours.get(name, name)] == pytest.approx(np.mean([row[name] for row in expected]), abs=0.1), name
