import pickle
import subprocess
import sys
from pathlib import Path

import grain
import numpy as np
import pytest

import datasets
from gntcn_jax.errors import InputError
from tests import downloads

CLIPS = {
    ("cmu_02", "02_01", "amc"): 5,
    ("cmu_02", "02_02", "a2m-6fps"): 6,
    ("cmu_03", "03_01", "a2m-6fps"): 7,
    ("uiprmd_1", "squat", "markers"): 8,
    ("accad_1", "walk", "bvh"): 9,
}


@pytest.fixture
def source(tmp_path):
    return downloads.packed_mocap(tmp_path / "source", CLIPS)


def names(name, split, data_dir):
    return [example["name"] for example in datasets.load(name, split, data_dir)]


def test_performers_stay_apart_and_clips_carry_their_weights(source, tmp_path):
    datasets.prepare("mocap", source, tmp_path)
    train = datasets.load("mocap", "train", tmp_path)
    assert names("mocap", "validation", tmp_path) == ["cmu_02/02_01"]
    weights = {example["name"]: example["weight"] for example in train}
    assert weights == pytest.approx({"cmu_03/03_01": 0.6, "uiprmd_1/squat": 0.3, "accad_1/walk": 1.5})
    assert (train[0]["joints"].shape, train[0]["joints"].dtype, train[0]["fps"]) == ((7, 17, 3), np.float32, 30)
    np.testing.assert_allclose(train[0]["joints"][0, 0], (-1, 5, 0.87), atol=1e-6)
    streamed = grain.MapDataset.source(pickle.loads(pickle.dumps(train))).shuffle(seed=0)
    assert sorted(example["name"] for example in streamed) == sorted(weights)


def test_preparing_again_serves_the_new_source_and_a_failure_keeps_the_old(source, tmp_path):
    data_dir = tmp_path / "data"
    datasets.prepare("mocap", source, data_dir)
    datasets.prepare("mocap/kept", source, data_dir, validation=["accad_1"])
    downloads.packed_mocap(source, {("cmu_09", "09_01", "amc"): 4, ("cmu_10", "10_01", "amc"): 4})
    datasets.prepare("mocap", source, data_dir)
    (source / "clips" / "cmu_10.npz").write_text("cut short")
    with pytest.raises(InputError, match=r"cmu_10\.npz: not a readable"):
        datasets.prepare("mocap", source, data_dir)

    assert names("mocap", "train", data_dir) == ["cmu_09/09_01", "cmu_10/10_01"]
    assert names("mocap/kept", "validation", data_dir) == ["accad_1/walk"]
    assert [path.name for path in data_dir.iterdir()] == ["mocap"]
    with pytest.raises(InputError, match="no split 'validation', only train"):
        datasets.load("mocap", "validation", data_dir)


def test_loading_what_is_not_prepared_gives_the_command(tmp_path):
    with pytest.raises(InputError, match=r"python -m datasets\.prepare --dataset=human36m/cpn --source=DIR"):
        datasets.load("human36m/cpn", "test", tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("h36m", {}, "the known ones are .*human36m"),
        ("mocap/../x", {}, "only letters"),
        ("mocap", {"detections": "x"}, "no option detections"),
        ("mocap", {"validation": ["cmu_99"]}, "no subject cmu_99; it has: accad_1"),
        ("mupots", {}, "mupots is not here. .*TS1 to TS20"),
    ],
)
def test_bad_requests_name_their_cause(source, tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        datasets.prepare(name, source, tmp_path / "data", **options)


@pytest.mark.parametrize("given", ["download", "download/MultiPersonTestSet/TS1"])
def test_a_misplaced_download_is_pointed_out(tmp_path, given):
    downloads.mupots(tmp_path / "download/MultiPersonTestSet/TS1", downloads.couple(2))
    with pytest.raises(InputError, match=r"seems to be in .*MultiPersonTestSet\. "):
        datasets.prepare("mupots", tmp_path / given, tmp_path / "data")


def test_the_command_exits_with_2_and_one_message(tmp_path):
    command = [sys.executable, "-m", "datasets.prepare", "--dataset=mocap", f"--source={tmp_path}"]
    done = subprocess.run(
        [*command, f"--data_dir={tmp_path / 'data'}"], cwd=Path(__file__).parents[2], capture_output=True, text=True
    )
    assert done.returncode == 2
    (message,) = done.stderr.splitlines()
    assert "found nothing to read" in message and ".bvh" in message
