import json

import numpy as np
import pytest

import datasets
from datasets.autolabels.selection import Thresholds, select
from gntcn_jax.formats import npz
from tests import synthetic


def verdict(joints, *, shift_px=0, confidence=1, **fields):
    """Of one person, whose keypoints lie `shift_px` to the side in each frame. At 5 m, 1% of stature is 3.7 px."""
    keypoints = synthetic.keypoints(joints)
    pixels = keypoints.keypoints + np.reshape(shift_px, (-1, 1, 1)) * (1, 0)
    keypoints = keypoints.replace(keypoints=pixels, confidence=keypoints.confidence * np.reshape(confidence, (-1, 1)))
    (only,) = select(synthetic.poses(joints, **fields), keypoints, Thresholds())
    return only


def test_inlier_runs_are_kept_and_every_other_frame_has_a_reason():
    frames = np.arange(90)
    result = verdict(
        synthetic.walk(90), shift_px=40 * np.isin(frames, (30, 31, 40)), confidence=1 - 0.7 * (frames > 79)
    )
    assert result["kept"] == [[0, 29], [41, 79]]
    assert result["dropped"] == {"outlier": 3, "run too short": 8, "too few keypoints": 10}


def test_a_track_that_fits_badly_is_dropped():
    result = verdict(synthetic.walk(30), shift_px=13)
    assert result["loss"] == pytest.approx(0.035, abs=0.002)
    assert (result["kept"], result["dropped"]) == ([], {"track fits badly": 30})


def test_a_statue_is_dropped_even_if_it_glides():
    statue = synthetic.walk(1) + np.outer(np.arange(30), (0.03, 0, 0))[:, None]
    assert verdict(statue)["dropped"] == {"barely moves": 30}


def test_runs_end_at_cuts_and_pauses():
    frames = np.arange(90)
    result = verdict(synthetic.walk(90), shot=frames >= 30, timestamps=frames / 30 + 0.5 * (frames >= 60))
    assert result["kept"] == [[0, 29], [30, 59], [60, 89]]


def test_the_builder_reads_the_runs_that_the_report_names(tmp_path):
    people = synthetic.walk(40, fps=25), synthetic.walk(40, fps=25, start=(1, 6))
    level = np.tile(np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 1.2], [0, 0, 0, 1]]), (40, 1, 1))
    keypoints = synthetic.keypoints(*people, fps=25, layout="coco17")
    npz.write_poses(synthetic.poses(*people, fps=25, camera_to_world=level), tmp_path / "poses.npz")
    npz.write_keypoints(keypoints, tmp_path / "keypoints.npz")
    tracks = [{"track": 0, "kept": []}, {"track": 1, "kept": [[10, 29]]}]
    (tmp_path / "report.json").write_text(json.dumps({"videos": [{"video": "a.mp4", "result": ".", "tracks": tracks}]}))

    datasets.prepare("autolabels", tmp_path, tmp_path / "tfds")
    (example,) = datasets.load("autolabels", "train", tmp_path / "tfds")
    assert (example["name"], example["fps"]) == ("a.mp4/track1/frame10", pytest.approx(25))
    np.testing.assert_allclose(example["joints"], people[1][10:30], atol=1e-6)
    np.testing.assert_array_equal(example["keypoints"], keypoints.joints()[0][50:70])
    np.testing.assert_array_equal(example["up"], (0, -1, 0))
