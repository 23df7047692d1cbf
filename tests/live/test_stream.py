import itertools
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

import gntcn_jax
from gntcn_jax import pipeline
from gntcn_jax.cli.main import main
from gntcn_jax.detection.rows import Rows
from gntcn_jax.errors import InputError
from gntcn_jax.formats.video import open_video
from gntcn_jax.live import feeds, take, watching
from tests import clips
from tests.rectangles import BODY, CAMERA, SHAPE, SIZE


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_line_per_frame_with_lasting_ids_and_no_socket(clip, capsys, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    assert main(["live", str(clip)]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert (lines[0]["time_s"], lines[-1]["time_s"]) == (0, 4.4)
    assert {person["track_id"] for line in lines for person in line["people"]} == {0, 1}
    blue, red = lines[-1]["people"]
    for person, left in ((blue, 10), (red, 124)):
        assert np.abs(CAMERA.project(np.array(person["joints"])) - (left, 30) - SHAPE * BODY).mean() < 3
    world = np.c_[blue["joints"], np.ones(17)] @ np.transpose(lines[-1]["camera_to_world"])
    assert abs(world[:, 2].min()) < 0.3 and 1.3 < world[:, 2].max() < 2


def test_a_slow_reader_gets_fresh_frames_and_the_files_lose_none(clip, tmp_path):
    moments = []
    for moment in gntcn_jax.stream(clip, tmp_path, refine=False, render=False):
        moments.append(moment)
        time.sleep(1.5)
    assert len(moments) <= 6 and moments[2]["time_s"] > 1.2 and moments[2]["delay_s"] < 1
    assert len(gntcn_jax.read_poses(tmp_path / "poses.npz").timestamps) > 30


def test_ctrl_c_leaves_the_usual_files(clip, tmp_path, monkeypatch):
    dumps, lines = json.dumps, itertools.count()

    def interrupted(*arguments, **options):
        if next(lines) == 12:
            signal.raise_signal(signal.SIGINT)
        return dumps(*arguments, **options)

    monkeypatch.setattr(json, "dumps", interrupted)
    assert main(["live", str(clip), f"--out={tmp_path}", "--norefine"]) == 0
    assert names(tmp_path) == ["keypoints.npz", "overlay.mp4", "poses.npz", "viewer.html"]
    poses = gntcn_jax.read_poses(tmp_path / "poses.npz")
    assert 12 < len(poses.timestamps) < 40
    np.testing.assert_allclose(open_video(tmp_path / "overlay.mp4").timestamps(), poses.timestamps, atol=1e-3)
    assert main(["live", str(clip), f"--out={tmp_path}"]) == 2  # it holds results


def test_a_lost_camera_is_named_and_its_frames_are_solved(images, tmp_path, monkeypatch, capsys):
    class Unplugged:
        def __init__(self, device):
            self.left = iter(images[:8] if device == 3 else [])

        def read(self):
            time.sleep(0.1)
            return None, next(self.left, None)

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Unplugged)
    assert main(["live", "4", f"--out={tmp_path / 'none'}"]) == 2
    assert "camera 4: gives no picture" in capsys.readouterr().err and names(tmp_path) == []
    assert main(["live", "3", f"--out={tmp_path}", "--norender"]) == 2
    assert "camera 3: lost after" in capsys.readouterr().err
    assert gntcn_jax.read_poses(tmp_path / "poses.npz").body_pose is not None


@pytest.fixture
def served():
    """Gives the address of a local server that answers one request with these bytes, and then falls silent."""
    over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer(body):
            with server.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + body)
                over.wait(60)

        def serve(body):
            threading.Thread(target=answer, args=[body], daemon=True).start()
            return f"127.0.0.1:{server.getsockname()[1]}"

        yield serve
        over.set()


def test_a_stream_that_falls_silent_is_named_without_its_password(images, tmp_path, served, monkeypatch):
    monkeypatch.setattr(feeds, "SILENCE_S", 0.5)
    address, moments = served(clips.write(tmp_path / "clip.ts", images, fps=10).read_bytes()), []
    with pytest.raises(InputError, match=rf"^http://{address}: lost or ended after 4\.\d s$"):
        moments.extend(gntcn_jax.stream(f"HTTP://me:secret@{address}/feed?key=secret"))
    assert moments[0]["people"][0]["joints"].shape == (17, 3)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("file:///clip.mp4", {}, "no stream that can be read"),
        ("http:/me:secret@camera", {}, "^http:/camera: No such file"),
        ("absent.mp4", {}, "No such file"),
        (None, {"height_m": {0: 1.7}}, "one height for everyone"),
        (None, {"vmc": "39539"}, "HOST:PORT"),
    ],
)
def test_bad_input(clip, source, options, cause):
    with pytest.raises(InputError, match=cause):
        next(gntcn_jax.stream(source or clip, **options))


def test_only_the_last_seconds_are_remembered():
    past = watching.Past("h36m17", CAMERA, SIZE)
    for frame in range(1000):
        past = past.with_frame(frame / 8, Rows.joined())
    assert len(past.frames) == 8 * watching.MEMORY_S


def test_a_script_that_ends_with_its_stream_open_still_gets_the_files(clip, tmp_path):
    script = (
        "import sys, gntcn_jax; from tests.rectangles import Rectangles\n"
        "moments = gntcn_jax.stream(*sys.argv[1:], detector=Rectangles(), refine=False, render=False)\n"
        "next(moments), next(moments)"
    )
    subprocess.run([sys.executable, "-c", script, clip, tmp_path], cwd=Path(__file__).parents[2], check=True)
    assert names(tmp_path) == ["keypoints.npz", "poses.npz"]


def test_more_ctrl_c_loses_nothing(clip, tmp_path, monkeypatch):
    def interrupted_once(function):
        calls = itertools.count()
        return lambda *arguments, **options: function(*arguments, **options) if next(calls) else signal.raise_signal(2)

    monkeypatch.setattr(take.Take, "write", interrupted_once(take.Take.write))
    monkeypatch.setattr(pipeline, "reconstruct", interrupted_once(pipeline.reconstruct))
    moments = gntcn_jax.stream(clip, tmp_path, refine=False)
    next(moments), next(moments)
    with pytest.raises(InputError, match="interrupted; the take is kept") as caught:
        moments.close()
    assert main([each.replace('"', "") for each in str(caught.value).split("gntcn ")[-1].split()] + ["--norefine"]) == 0
    assert {"keypoints.npz", "overlay.mp4", "poses.npz"} < set(names(tmp_path))


def test_a_full_disk_ends_the_take_and_keeps_its_poses(clip, tmp_path, monkeypatch, capsys):
    def film(self, image, path):
        if self.frames == 5:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(take.Take, "_film", film)
    assert main(["live", str(clip), f"--out={tmp_path}", "--norefine"]) == 2
    assert "No space left" in capsys.readouterr().err
    assert names(tmp_path) == ["keypoints.npz", "poses.npz", "viewer.html"]
