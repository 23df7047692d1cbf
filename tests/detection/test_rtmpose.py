"""The adapter's side of the contract, against a stand-in for rtmlib: no RTMPose weights are run here."""

import sys
import types
from pathlib import Path

import numpy as np
import pytest

from gntcn_jax.detection import choice, detr
from gntcn_jax.errors import InputError

BOX = np.array([10.0, 20, 50, 90])
RED = np.tile(np.uint8([255, 0, 0]), (100, 100, 1))


@pytest.fixture
def rtmlib(monkeypatch):
    class Model:
        def __init__(self, onnx_model, model_input_size):
            assert Path(onnx_model).is_file()

        def __call__(self, image, bboxes=()):
            fake.calls.append((image[0, 0].tolist(), bboxes))
            return np.arange(34.0).reshape(1, 17, 2), np.full((1, 17), fake.score)

    def download_checkpoint(url, dst_dir):
        if fake.offline:
            raise OSError("no route")
        (Path(dst_dir) / "pose.onnx").touch()

    fake = types.SimpleNamespace(calls=[], score=0.6, offline=False, RTMPose=Model)
    fake.Body = types.SimpleNamespace(MODE={"balanced": {"pose": "models/pose.zip", "pose_input_size": (192, 256)}})
    fake.tools = types.SimpleNamespace(file=types.SimpleNamespace(download_checkpoint=download_checkpoint))
    for name, module in (("rtmlib", fake), ("rtmlib.tools", fake.tools), ("rtmlib.tools.file", fake.tools.file)):
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(detr.PersonFinder, "__init__", lambda self, model_dir: None)
    return fake


def test_rtmlib_gets_rgb_and_always_a_box(rtmlib, tmp_path):
    sighting = choice.build("rtmpose", tmp_path).estimate(RED, BOX, None, [])
    assert rtmlib.calls == [([255, 0, 0], [[10, 20, 50, 90]])]
    np.testing.assert_array_equal(sighting.keypoints, np.arange(34).reshape(17, 2))
    np.testing.assert_allclose(sighting.confidence, 0.75)


def test_a_skeleton_in_an_empty_box_is_nobody(rtmlib, tmp_path):
    rtmlib.score = 0.15
    assert choice.build("rtmpose", tmp_path).estimate(RED, BOX, None, []) is None


def test_scores_above_one_are_clipped(rtmlib, tmp_path):
    rtmlib.score = 1.2
    assert choice.build("rtmpose", tmp_path).estimate(RED, BOX, None, []).confidence.max() == 1


def test_offline_it_needs_the_file_in_the_model_dir(rtmlib, tmp_path):
    choice.build("rtmpose", tmp_path / "filled")
    rtmlib.offline = True
    assert choice.build("rtmpose", tmp_path / "filled").skeleton == "coco17"
    with pytest.raises(InputError, match=r"could not fetch.*no route"):
        choice.build("rtmpose", tmp_path / "empty")


def test_without_rtmlib_the_extra_is_named(monkeypatch):
    for name in ("rtmlib", "rtmlib.tools", "rtmlib.tools.file"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=r"\.\[rtmpose\]"):
        choice.build("rtmpose")
