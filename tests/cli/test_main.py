"""The command, called in this process as a user would call it."""

import subprocess
import sys

import av
import numpy as np
import pytest

import gntcn_jax
from gntcn_jax import skeleton
from gntcn_jax.cli import commands
from gntcn_jax.cli.main import main
from gntcn_jax.formats import npz
from gntcn_jax.rendering import viewer
from tests import synthetic

PEOPLE = synthetic.walk(40), synthetic.walk(40, start=(1.5, 8), velocity=(-0.3, 0.2))
LIFT = ["lift", "in put é.npz", "--out=out"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(commands, "_keep_compiled_code", lambda: None)
    npz.write_keypoints(synthetic.keypoints(*PEOPLE, layout="coco17", track_id=None), tmp_path / LIFT[1])
    return tmp_path


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def blank_video(path, frames, size=(64, 48)):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 30, width=size[0], height=size[1])
        for index in range(frames):
            frame = av.VideoFrame.from_ndarray(np.full((*size[::-1], 3), 20 + 4 * index, np.uint8))
            container.mux(stream.encode(frame.reformat(format="yuv420p")))
        container.mux(stream.encode())


def test_lift_tracks_lifts_and_exports(folder, capsys):
    assert main([*LIFT, "--intrinsics=1100,1100,640,360", "--height_m=1:1.9"]) == 0
    assert capsys.readouterr().out == "2 people in 40 frames: results in out\n"
    assert sorted(contents(folder / "out")) == ["poses.npz", "viewer.html"]
    poses = np.load("out/poses.npz")
    assert tuple(poses["joint_names"]) == skeleton.JOINT_NAMES
    assert poses["camera_to_world"].shape == (40, 4, 4)
    near, far = (poses["joints"][poses["track_id"] == track] for track in range(2))
    np.testing.assert_allclose(near[:, 0], PEOPLE[0][:, 0], atol=0.35)
    assert np.median(skeleton.stature(far)) == pytest.approx(1.9, abs=1e-3)

    assert main(["export", "out/poses.npz", "--format=BVH", "--out=walk.bvh", "--track=1"]) == 0
    assert (folder / "walk.bvh").read_text().startswith("HIERARCHY")


def test_a_tilde_is_the_home_folder_and_a_colon_is_no_url(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder / "home"))
    blank_video(folder / "clip.mp4", 40, synthetic.IMAGE_SIZE)
    assert main([*LIFT[:2], "--out=18:03", "--norefine", "--video=clip.mp4", "--fps=30"]) == 0
    assert main(["export", "18:03", "--out=~/a.csv"]) == 0
    assert (folder / "home/a.csv").is_file()


def test_frames_of_someone_else_are_kept_from_the_networks():
    clean = synthetic.keypoints(PEOPLE[0])
    pixels = clean.keypoints.copy()
    pixels[18:22] = synthetic.keypoints(PEOPLE[1]).keypoints[18:22]
    poses = gntcn_jax.lift(clean.replace(keypoints=pixels), refine=False)
    assert np.flatnonzero(~poses.confidence.any(1)).tolist() == [18, 19, 20, 21]
    assert np.abs(poses.joints - gntcn_jax.lift(clean, refine=False).joints).mean() < 0.02


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"shot": np.arange(40) // 20}, "across a scene cut"),
        ({"keypoints": np.random.default_rng(0).random((40, 17, 2))}, "not pixels"),
    ],
)
def test_implausible_keypoints_are_refused(folder, capsys, fields, cause):
    npz.write_keypoints(synthetic.keypoints(PEOPLE[0], **fields), folder / "keypoints.npz")
    assert main(["lift", ".", "--out=out"]) == 2
    assert cause in capsys.readouterr().err


def test_python_gives_what_the_command_gives(folder):
    main([*LIFT, "--norefine", "--norender"])
    assert list(contents(folder / "out")) == ["poses.npz"]
    np.testing.assert_array_equal(
        gntcn_jax.lift(LIFT[1], refine=False).joints, gntcn_jax.read_poses("out/poses.npz").joints
    )


def test_keypoints_of_a_part_of_a_video_are_drawn_on_that_part(folder):
    blank_video(folder / "clip.mp4", 40, synthetic.IMAGE_SIZE)
    npz.write_keypoints(synthetic.keypoints(PEOPLE[0][:5], timestamps=np.arange(30, 35) / 30), folder / LIFT[1])
    assert main([*LIFT, "--norefine", "--video=clip.mp4"]) == 0
    with av.open("out/overlay.mp4") as overlay:
        greys = [np.median(frame.to_ndarray(format="rgb24")[:, :100]) for frame in overlay.decode(video=0)]
    np.testing.assert_allclose(greys, 20 + 4 * np.arange(30, 35), atol=4)
    with pytest.raises(gntcn_jax.InputError, match=r"clip\.mp4: the keypoints' 5 frames are not among its 40"):
        gntcn_jax.lift(synthetic.keypoints(PEOPLE[0][:5], fps=10), video="clip.mp4")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lift", "absent.npz", "--out=a/b"], "absent.npz"),
        (["run", "absent.mp4", "--out=out"], "absent.mp4"),
        (["run", LIFT[1], "--out=out"], "in put é.npz"),
        (["run", "--out=out"], "takes one VIDEO or more"),
        (["export", LIFT[1], "--out=x.csv"], "lacks the arrays"),
        (["fly"], "one of demo, run, live, lift, export, report"),
        (LIFT[:2], "needs --out"),
        ([*LIFT, "more.npz"], "takes one KEYPOINTS"),
        ([*LIFT, "--start=3"], "lift has no flag --start"),
        ([*LIFT, "--skeleton=coco99"], "coco99"),
        ([*LIFT, "--image_size=big"], "expected WxH"),
        ([*LIFT, "--intrinsics=1,2,3"], "4 numbers"),
        ([*LIFT, "--intrinsics=1,2,3,4", "--fov_deg=50"], "not both"),
        ([*LIFT, "--intrinsics=0.9,1.5,0.5,0.5"], "in pixels"),
        ([*LIFT, "--distortion=0.1,0,0,0"], "needs the intrinsics"),
        ([*LIFT, "--fov_deg=nan"], "between 0 and 180"),
        ([*LIFT, "--height_m=180"], "in metres"),
        ([*LIFT[:2], "--out=a/b", "--height_m=7:1.8"], "names track 7"),
        ([*LIFT, f"--weights={LIFT[1]}"], "lacks the arrays config"),
        ([*LIFT, "--smpl=absent.npz"], "absent.npz"),
        ([*LIFT[:2], f"--out={LIFT[1]}"], "cannot write results there"),
    ],
)
def test_bad_input_gets_exit_2_and_one_message_and_leaves_nothing(folder, capsys, arguments, cause):
    before = contents(folder)
    assert main(arguments) == 2
    messages = [line for line in capsys.readouterr().err.splitlines() if line.startswith("gntcn: ")]
    assert len(messages) == 1
    assert cause in messages[0]
    assert contents(folder) == before


def test_results_are_replaced_only_with_overwrite_and_never_mixed(folder, capsys):
    main([*LIFT, "--norefine"])
    (folder / "out/notes.txt").write_text("mine")
    before = contents(folder)
    assert main([*LIFT, "--norefine", "--fov_deg=40"]) == 2
    assert "already holds results" in capsys.readouterr().err
    assert contents(folder) == before
    assert main([*LIFT, "--norefine", "--norender", "--overwrite"]) == 0
    assert sorted(contents(folder / "out")) == ["notes.txt", "poses.npz"]


@pytest.mark.parametrize(("fault", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)])
def test_a_run_that_fails_late_leaves_the_old_results(folder, monkeypatch, fault, status):
    def fail(*arguments, **options):
        raise fault

    main([*LIFT, "--norefine"])
    before = contents(folder)
    monkeypatch.setattr(viewer, "write_viewer", fail)
    assert main([*LIFT, "--norefine", "--overwrite", "--fov_deg=40"]) == status
    assert contents(folder) == before


def test_an_input_is_never_overwritten(folder, capsys):
    blank_video(folder / "overlay.mp4", 2)
    assert main(["run", "overlay.mp4", "--out=.", "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err


@pytest.mark.models
def test_a_video_of_nobody_gives_a_valid_empty_result_and_says_so(folder, caplog):
    blank_video(folder / "empty.mp4", 3)
    assert main(["run", "empty.mp4", "--out=out", "--height_m=0:1.8"]) == 0
    assert "nobody was found" in caplog.text
    assert sorted(contents(folder / "out")) == ["keypoints.npz", "overlay.mp4", "poses.npz", "viewer.html"]
    poses = gntcn_jax.read_poses("out/poses.npz")
    assert (poses.joints.shape, len(poses.timestamps)) == ((0, 17, 3), 3)


@pytest.mark.models
def test_the_demo_has_two_people_the_walker_nearer_and_its_keypoints_lift_to_the_same_poses():
    assert main(["demo", "--norender"]) == 0
    poses = gntcn_jax.read_poses("gntcn_demo/poses.npz")
    pelvises = [poses.joints[rows, 0] for _, rows in poses.tracks()]
    on_roof, walker = sorted(pelvises, key=lambda pelvis: (pelvis[:, 1] / pelvis[:, 2]).min())
    assert np.median(walker[:, 2]) < np.median(on_roof[:, 2])
    np.testing.assert_allclose(gntcn_jax.lift("gntcn_demo/keypoints.npz").joints, poses.joints, atol=1e-3)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from gntcn_jax.cli.main import main; main(['--help']); main(['run', '--help'])", {"jax"}),
        ("import gntcn_jax.pipeline", {"av", "cv2", "scipy.optimize"}),
        ("import gntcn_jax.pipeline", {"grain", "orbax", "tensorflow_datasets", "datasets", "experiments", "h5py"}),
    ],
)
def test_imports_stay_light(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not absent & set(modules.splitlines()[-1].split())
