import functools
import json
import operator
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import datasets
from datasets.autolabels.selection import Thresholds
from experiments import autolabel
from gntcn_jax import workers
from gntcn_jax.errors import InputError
from tests.experiments import stand_in

ROOT = Path(__file__).parents[2]
JOB = """
import pathlib, sys
from experiments import autolabel
from tests.experiments import stand_in
videos, out = map(pathlib.Path, sys.argv[1:])
autolabel.label(autolabel.find_videos(videos), out, autolabel.selection.Thresholds(), detector=stand_in.Detector())
"""


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for index in range(6):
        stand_in.write_video(folder / f"walk{index}.MKV", first=6 * index)
    (folder / "walk2 broken.mp4").write_bytes(b"not a video")
    with pytest.MonkeyPatch.context() as patch:  # the child processes share what they compile
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("compiled")))
        yield folder


def label(videos, out, **options):
    return autolabel.label(autolabel.find_videos(videos), out, Thresholds(), detector=stand_in.Detector(), **options)


def examples(out):
    datasets.prepare("autolabels", out, out / "tfds")
    return list(datasets.load("autolabels", "train", out / "tfds"))


@pytest.fixture(scope="module")
def local(videos, tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    label(videos, out)
    return out


def test_a_bad_video_costs_only_itself(local):
    report = json.loads((local / "report.json").read_text())
    assert [entry["video"] for entry in report["videos"] if "error" in entry] == ["walk2 broken.mp4"]
    assert report["summary"]["poses kept"] == 6 * 24
    assert [example["name"] for example in examples(local)] == [f"walk{i}.MKV/track0/frame0" for i in range(6)]


def test_two_dask_workers_give_the_same_data_set(videos, local, scheduler, tmp_path):
    label(videos, tmp_path, scheduler=scheduler)
    np.testing.assert_equal(examples(tmp_path), examples(local))


def test_a_killed_job_resumes_to_the_same_data_set(videos, local, scheduler, tmp_path):
    with subprocess.Popen([sys.executable, "-c", JOB, videos, tmp_path], cwd=ROOT) as job:
        while job.poll() is None and len(list(tmp_path.glob("videos/*/poses.npz"))) < 2:
            time.sleep(0.005)
        job.kill()
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("videos/*/poses.npz")}
    assert 2 <= len(done) < 6
    label(videos, tmp_path, scheduler=scheduler)
    assert done == {path: path.stat().st_mtime_ns for path in done}
    np.testing.assert_equal(examples(tmp_path), examples(local))


def test_a_changed_video_or_setting_is_labelled_anew(scheduler, tmp_path):
    def result(**options):
        return label(tmp_path, tmp_path / "out", scheduler=scheduler, **options)["videos"][0]["result"]

    stand_in.write_video(tmp_path / "walk.mkv", first=0)
    first = result()
    assert result() == first != result(fov_deg=70)
    stand_in.write_video(tmp_path / "walk.mkv", first=9, frames=20)
    assert result() != first
    assert [len(example["joints"]) for example in examples(tmp_path / "out")] == [20]


def test_a_crash_costs_only_its_task():
    tasks = {"crash": functools.partial(os._exit, 1), "raise": functools.partial(operator.truediv, 1, 0), "fine": int}
    outcomes = {name: type(error).__name__ for name, error in workers.run_locally(tasks)}
    assert outcomes == {"crash": "BrokenProcessPool", "raise": "ZeroDivisionError", "fine": "NoneType"}


def test_a_list_as_windows_saves_it(tmp_path):
    (tmp_path / "list.txt").write_bytes(
        '"clip10.mp4"\r\n\r\n sub/é 2.mp4 \r\nclip2.mp4\r\nclip2.mp4'.encode("utf-8-sig")
    )
    names = ["clip2.mp4", "clip10.mp4", "sub/é 2.mp4"]
    assert list(autolabel.find_videos(tmp_path / "list.txt").items()) == [(name, tmp_path / name) for name in names]


def test_a_listed_video_that_is_missing_is_reported(tmp_path):
    (tmp_path / "list.txt").write_text("gone.mp4\n")
    assert "No such file" in label(tmp_path / "list.txt", tmp_path / "out")["videos"][0]["error"]


@pytest.mark.parametrize(("name", "cause"), [("", "holds no video"), ("gone.txt", "No such file")])
def test_sources_without_videos_are_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        autolabel.find_videos(tmp_path / name)


def test_keypoint_files_give_the_labels_of_their_videos(local, scheduler, tmp_path):
    label(local / "videos", tmp_path, scheduler=scheduler)
    ours, theirs = (sorted(each["joints"].sum() for each in examples(folder)) for folder in (tmp_path, local))
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
