"""`gntcn run` when it is stopped, when the disk is full, and on several videos."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gntcn_jax
from gntcn_jax import assumptions, pipeline, results
from gntcn_jax.cli import commands
from gntcn_jax.cli.main import main
from gntcn_jax.detection import choice, journal
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.formats.video import open_video
from tests import clips, synthetic
from tests.rectangles import BLUE, RED, Rectangles, picture

FLAGS = ["--norefine", "--norender"]
RUN = ["run", "clip.mkv", "--out=out", *FLAGS]
# Two people cross, one leaves and returns, the camera pans, and there is a cut.
IMAGES = [
    np.roll(picture((20 + 2 * t, RED), *[(150 - 3 * (t % 40), BLUE)] * (t % 25 > 3)), t // 3, 1) for t in range(45)
]
IMAGES += [picture(*[(90 + t, RED)] * (t > 5), seed=1) for t in range(15)]


class Counting(Rectangles):
    built, looks, stop_at = 0, 0, None

    def __init__(self, *_):
        super().__init__()
        Counting.built += 1

    def estimate(self, *arguments):
        Counting.looks += 1
        if Counting.looks == Counting.stop_at:
            self.stop()
        return super().estimate(*arguments)

    def stop(self):
        raise KeyboardInterrupt


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "_keep_compiled_code", lambda: None)
    monkeypatch.setattr(choice, "build", Counting)
    monkeypatch.setattr(journal, "SAVE_EVERY_S", 0)
    monkeypatch.setattr(journal, "_WORK_PER_SAVE", 0)
    for name, value in {"built": 0, "looks": 0, "stop_at": None}.items():
        monkeypatch.setattr(Counting, name, value)
    clips.write(tmp_path / "clip.mkv", IMAGES, fps=10)


def run(arguments=RUN, stop_at=None):
    """The exit status, and how many crops were looked at."""
    Counting.looks, Counting.stop_at = 0, stop_at
    return main(arguments), Counting.looks


def names(folder="out"):
    return sorted(path.name for path in Path(folder).iterdir())


def assert_as_if_unbroken(folder="out"):
    assert names(folder) == ["keypoints.npz", "poses.npz"]
    status, looks = run(["run", "clip.mkv", "--out=unbroken", *FLAGS])
    assert status == 0
    for name in names(folder):
        np.testing.assert_equal(dict(np.load(f"{folder}/{name}")), dict(np.load(f"unbroken/{name}")))
    return looks


def test_after_any_number_of_interruptions_the_same_command_gives_the_same_result():
    looks = []
    while (outcome := run(stop_at=23))[0] == 130 and len(looks) < 20:
        assert names() == [results.UNFINISHED]
        looks.append(outcome[1])
    assert len(looks) > 3
    assert {"shot", "camera_rotation"} <= set(np.load("out/keypoints.npz"))
    assert sum(looks) + outcome[1] < 1.5 * assert_as_if_unbroken()


def test_after_a_kill_the_same_command_carries_on():
    script = (
        "import os; from tests.cli import test_faults as t\n"
        "t.choice.build, t.journal.SAVE_EVERY_S, t.journal._WORK_PER_SAVE = t.Counting, 0, 0\n"
        "t.Counting.stop_at, t.Counting.stop = 70, lambda _: os.kill(os.getpid(), 9)\n"
        "t.commands._keep_compiled_code = lambda: None; t.main(t.RUN)"
    )
    root = str(Path(__file__).parents[2])
    killed = subprocess.run([sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r})\n{script}"])
    assert killed.returncode == (9 if sys.platform == "win32" else -signal.SIGKILL)
    assert names() == [results.UNFINISHED]
    status, looks = run()
    assert status == 0 and looks < assert_as_if_unbroken() - 50


@pytest.mark.parametrize("victim", ["40.npz", "state.npz", "poses.npz"])
def test_after_a_full_disk_the_same_command_carries_on(victim, monkeypatch, capsys):
    writer = "savez_compressed" if victim == "poses.npz" else "savez"
    save = getattr(np, writer)

    def until_full(file, **arrays):
        if Path(file.name).name == victim and Counting.looks > 50:
            file.write(b"half")
            raise OSError(28, "No space left on device")
        save(file, **arrays)

    with monkeypatch.context() as patch:
        patch.setattr(np, writer, until_full)
        assert run()[0] == 2
    assert "No space left" in capsys.readouterr().err
    assert names() == [results.UNFINISHED]
    status, looks = run()
    assert status == 0 and looks < assert_as_if_unbroken() - 40


@pytest.mark.parametrize("change", ["video", "camera", "state.npz", "3.npz"])
def test_saved_work_that_is_damaged_or_stale_is_not_used(change, caplog):
    run([*RUN, "--fov_deg=30"] if change == "camera" else RUN, stop_at=60)
    if change == "video":
        clips.write(Path("clip.mkv"), IMAGES[::-1], fps=10)
    elif change != "camera":
        path = Path("out", results.UNFINISHED, "detection", change)
        path.write_bytes(path.read_bytes()[:-30])
    assert run() == (0, assert_as_if_unbroken())
    assert "starts from the beginning" in caplog.text


def test_a_stop_between_two_renames_does_not_block_the_same_command(monkeypatch):
    replace = Path.replace

    def interrupted(source, target):
        if target == Path("out/poses.npz"):
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        assert run()[0] == 130
    assert run()[0] == 0
    assert_as_if_unbroken()


def test_two_runs_cannot_write_to_one_folder(capsys):
    with results.workspace(Path("out")) as work:
        assert run()[0] == 2
        assert work.is_dir()
    assert "another run is writing there" in capsys.readouterr().err


def test_a_bad_video_stops_no_other_and_the_same_command_then_does_only_what_is_left(capsys):
    Path("in").mkdir()
    for name in ("a.MKV", "c.mkv"):
        clips.write(Path("in", name), IMAGES[:8], fps=10)
    for name in ("b.mp4", "notes.txt", "._a.mkv", "thumbnail.jpg"):
        Path("in", name).write_text("no video")
    command = ["run", "in", "--out=out", *FLAGS]
    status, looks = run(command)
    assert (status, Counting.built, names()) == (2, 1, [results.UNFINISHED, "a", "c"])
    assert "1 of 3 videos failed" in capsys.readouterr().err
    clips.write(Path("in/b.mp4"), IMAGES[:8], fps=10)
    assert run(command) == (0, looks / 2)
    assert names() == ["a", "b", "c"]
    assert run(command) == (2, 0)  # all three now hold results


def test_finished_videos_are_not_passed_off_as_results_of_other_flags():
    run(["run", "clip.mkv", "absent.mp4", "--out=out", *FLAGS])
    run(["run", "clip.mkv", "absent.mp4", "--out=out", "--fov_deg=30", "--overwrite", *FLAGS])
    assert npz.read_poses("out/clip/poses.npz").camera.source == "given"


def test_videos_of_one_name_get_folders_of_their_own():
    for camera in ("left", "right"):
        Path(camera).mkdir()
        clips.write(Path(camera, "take.mkv"), IMAGES[:2], fps=10)
    assert run(["run", "left", "right/take.mkv", "left/take.mkv", "--out=out", *FLAGS])[0] == 0
    assert sorted(path.as_posix() for path in Path("out").rglob("poses.npz")) == [
        "out/left/take/poses.npz",
        "out/right/take/poses.npz",
    ]


def test_a_name_of_dots_stays_inside_out():
    clips.write(Path("a.mkv"), IMAGES[:2], fps=10).rename("...mkv")
    assert run(["run", "...mkv", "clip.mkv", "--out=out", "--end=0.2", *FLAGS])[0] == 0
    assert names() == ["___mkv", "clip"]


def test_a_bug_of_ours_is_not_blamed_on_the_video(monkeypatch):
    monkeypatch.setattr(Counting, "find", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(["run", "clip.mkv", "absent.mp4", "--out=out", *FLAGS])


def test_detection_outlasts_a_refusal_that_comes_after_it(monkeypatch):
    def refuse(*arguments, **options):
        raise InputError("too long")

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "reconstruct", refuse)
        assert run()[0] == 2
    assert run() == (0, 0)


def test_lifting_again_keeps_the_overlays_pictures_and_never_another_clips_keypoints(caplog):
    def picture():
        return next(open_video("out/overlay.mp4").frames())[1][:, :800].astype(int)

    assert run(["run", "clip.mkv", "--out=out", "--norefine", "--end=1"])[0] == 0
    before, stored = picture(), Path("out/keypoints.npz").read_bytes()
    assert main(["lift", "out", "--out=out", "--overwrite", "--norefine", "--height_m=1.9"]) == 0
    assert np.abs(picture() - before).mean() < 3
    assert Path("out/keypoints.npz").read_bytes() == stored

    npz.write_keypoints(synthetic.keypoints(synthetic.walk(5)), Path("other.npz"))
    assert main(["lift", "other.npz", "--out=out", "--overwrite", "--norefine"]) == 0
    assert len(npz.read_keypoints("out/keypoints.npz").frame) == 5
    assert "overlay.mp4 showed an earlier result, and is removed" in caplog.text


def test_black_bars_change_nothing():
    clips.write(Path("bars.mkv"), [np.pad(image, ((0, 0), (60, 60), (0, 0))) for image in IMAGES[:10]], fps=10)
    plain, barred = (gntcn_jax.run(name, end=1, norefine=True) for name in ("clip.mkv", "bars.mkv"))
    np.testing.assert_allclose(barred.joints, plain.joints, atol=0.02)
    assert assumptions.in_words(barred) == assumptions.in_words(plain)


def test_a_cluster_gives_what_one_machine_gives(scheduler, capsys):
    Path("in").mkdir()
    for name, first in (("a.mkv", 0), ("b.mkv", 9)):
        clips.write(Path("in", name), IMAGES[first : first + 8], fps=10)
    Path("in/c.mp4").write_text("no video")
    assert run(["run", "in", "--out=far", f"--scheduler={scheduler}", *FLAGS])[0] == 2
    assert "1 of 3 videos failed" in capsys.readouterr().err
    assert run(["run", "in", "--out=far", *FLAGS]) == (2, 0)  # the good ones are done
    run(["run", "in", "--out=near", *FLAGS])
    for name in "ab":
        np.testing.assert_equal(*(dict(np.load(f"{out}/{name}/poses.npz")) for out in ("far", "near")))
