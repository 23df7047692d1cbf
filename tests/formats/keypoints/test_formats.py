"""Each tool's files, as the tool writes them."""

import json

import numpy as np
import pytest

from gntcn_jax import skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints import read
from tests.formats.keypoints import writers
from tests.formats.keypoints.writers import FLAGS, assert_holds, dump, video

SIZE_AND_RATE = FLAGS | {"skeleton": None}


@pytest.mark.parametrize("write", writers.ALL)
def test_every_format_gives_the_same_keypoints(write, tmp_path):
    frames = video(12)
    frames[0], frames[5] = {}, {}
    del frames[7][1]
    keypoints = read(write(tmp_path, frames), **FLAGS)
    assert_holds(keypoints, frames)
    assert (keypoints.skeleton, keypoints.image_size) == ("coco17", (1280, 720))
    np.testing.assert_allclose(keypoints.timestamps, np.arange(12) / 30)
    if write in writers.WITH_IDS:
        assert keypoints.track_id.tolist() == [track for _, track, _ in writers.rows(frames)]
    else:
        assert keypoints.track_id is None


@pytest.mark.parametrize("write", [writers.openpose, writers.alphapose, writers.coco, writers.detectron, writers.csv])
def test_nobody_in_view(write, tmp_path):
    assert len(read(write(tmp_path, [{}, {}]), **SIZE_AND_RATE).frame) == 0


@pytest.mark.parametrize("name", ["cam01.{:04}.json", "{}_cam2.JSON", "Frame {}.json"])
def test_frames_are_ordered_by_the_number_that_varies(name, tmp_path):
    writers.openpose(tmp_path, video(12), name)
    (tmp_path / "._frame 1.json").write_bytes(b"\0\5")
    assert_holds(read(tmp_path, **FLAGS), video(12))


def test_openpose_1_0_single_image_needs_no_frame_rate(tmp_path):
    frames = video(1, layout="coco18", people=1)
    document = {"version": 1.0, "people": [{"pose_keypoints": frames[0][1].ravel().tolist()}]}
    keypoints = read(dump(tmp_path / "IMG_0042_keypoints.json", document), image_size=(1280, 720))
    assert keypoints.skeleton == "coco18"
    assert_holds(keypoints, frames)


def test_alphapose_in_openpose_form(tmp_path):
    frames = video(people=1)
    document = {f"{n}.jpg": {"people": [{"pose_keypoints_2d": f[1].ravel().tolist()}]} for n, f in enumerate(frames)}
    assert_holds(read(dump(tmp_path / "a.json", document), **FLAGS), frames)


@pytest.mark.parametrize("people", [1, 2])
def test_alphapose_without_its_tracker_has_no_ids(people, tmp_path):
    path = writers.alphapose(tmp_path, video(people=people))
    dump(path, [result | {"idx": [0.0]} for result in json.loads(path.read_text())])
    assert read(path, **SIZE_AND_RATE).track_id is None


def test_mmpose_names_settle_the_layout(tmp_path):
    other = {"pelvis": "root", "nose": "neck_base", "left_ankle": "left_foot", "right_ankle": "right_foot"}
    frames = video(layout="h36m17")
    path = writers.mmpose_demo(tmp_path, frames, [other.get(name, name) for name in skeleton.JOINT_NAMES])
    keypoints = read(path, **SIZE_AND_RATE)
    assert keypoints.skeleton == "h36m17"
    assert_holds(keypoints, frames)


def test_3d_is_refused_with_the_reason(tmp_path):
    instances = [{"keypoints": np.ones((17, 3)).tolist(), "keypoint_scores": [1] * 17}]
    dump(tmp_path / "a.json", {"meta_info": {}, "instance_info": [{"frame_id": 1, "instances": instances}]})
    np.savez(tmp_path / "a.npz", positions_3d={})
    (tmp_path / "a.csv").write_text("frame,person,joint,x,y,z\n0,0,nose,1,2,3")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=rf"{path.name}: .*holds 3D joints"):
            read(path)


def test_posetrack_names_flags_and_scores(tmp_path):
    frames = video(2, layout="posetrack17", people=1)
    for flag, frame in enumerate(frames, 1):
        frame[1][:, 2] = flag * (frame[1][:, 2] > 0)
    document = writers.coco_document(frames, ["nose", "head_bottom", "head_top", *skeleton.LAYOUTS["coco17"][3:]])
    keypoints = read(dump(tmp_path / "a.json", document), fps=30)
    assert keypoints.skeleton == "posetrack17"
    assert (keypoints.confidence[:, 5:] == 1).all()
    document["annotations"][0]["scores"] = [0.25] * 17
    assert (read(dump(tmp_path / "a.json", document), fps=30).confidence[0, 5:] == 0.25).all()


def test_several_videos_become_shots_with_their_own_people(tmp_path):
    document = writers.coco_document(video(4))
    for image in document["images"][2:]:
        image["file_name"] = image["file_name"].replace("012834", "012835")
    keypoints = read(dump(tmp_path / "a.json", document), fps=30)
    assert keypoints.shot.tolist() == [0, 0, 1, 1]
    assert keypoints.track_id.tolist() == [0, 1, 0, 1, 2, 3, 2, 3]
    document["images"][0]["width"] = 640
    with pytest.raises(InputError, match="several sizes"):
        read(dump(tmp_path / "a.json", document), fps=30)


def test_detectron2_scores_are_brought_to_our_scale(tmp_path):
    frames = video(1, people=1)
    frames[0][1][5:8, 2] = 0.01, 0.05, 2.3
    np.testing.assert_allclose(read(writers.detectron(tmp_path, frames)).confidence[0, 5:8], [0.1, 0.5, 1], atol=1e-6)


def test_the_first_detectrons_logits_are_used(tmp_path):
    keypoints = np.empty((1, 2), object)
    keypoints[0, 0], keypoints[0, 1] = [], [np.array([[9] * 17, [9] * 17, [2] + [10] * 16, [0.01] * 17])]
    np.savez(tmp_path / "a.npz", boxes=keypoints, keypoints=keypoints)
    assert read(tmp_path / "a.npz", image_size=(64, 64)).confidence[0, :2].tolist() == [0.5, 1]


def test_videopose3d_says_everything_but_the_frame_rate(tmp_path):
    frames = video(people=1)
    keypoints = read(writers.videopose3d(tmp_path, frames), fps=30)
    assert (keypoints.skeleton, keypoints.image_size) == ("coco17", (1280, 720))
    assert_holds(keypoints, [{1: frame[1] / (1, 1, 0.75)} for frame in frames])


@pytest.mark.parametrize(("tail", "ids"), [("", None), (" 0.87", None), (" 7", [7]), (" 0.87 7", [7])])
def test_ultralytics_without_scores(tail, ids, tmp_path):
    (tmp_path / "bus.txt").write_text("0 0.5 0.5 0.2 0.4" + " 0.25 0.5" * 16 + " 0 0" + tail + "\r\n\r\n")
    keypoints = read(tmp_path / "bus.txt", image_size=(1280, 720))
    assert keypoints.keypoints[0, 0].tolist() == [320, 360]
    assert keypoints.confidence[0].tolist() == [1] * 16 + [0]
    np.testing.assert_equal(keypoints.track_id, ids)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "flags", "layout", "frames", "rows"),
    [
        ("alphapose_coco17.json", {"image_size": (360, 360), "fps": 30}, "coco17", 885, 1770),
        ("alphapose_halpe136.json", {"image_size": (640, 427)}, "halpe136", 1, 4),
        ("detectron.npz", {"fps": 30}, "coco17", 512, 512),
        ("mmpose_wholebody133.json", {"image_size": (1280, 720), "fps": 30}, "wholebody133", 91, 182),
        ("openpose_body25", {"skeleton": "BODY_25", "image_size": (1920, 1080), "fps": 25}, "body25", 150, 1353),
        ("openpose_body25b", {"skeleton": "body25b", "image_size": (1080, 1920), "fps": 60}, "body25b", 100, 201),
        ("openpose_coco18_v1.0.json", {"image_size": (1280, 720)}, "coco18", 1, 2),
        ("posetrack18.json", {}, "posetrack17", 3, 14),
        ("ultralytics.txt", {"image_size": (1080, 1440)}, "coco17", 1, 1),
        ("videopose3d_custom.npz", {"fps": 30}, "coco17", 512, 512),
    ],
)
def test_real_files(name, flags, layout, frames, rows, shared):
    keypoints = read(shared / "samples/keypoints" / name, **flags)
    assert (keypoints.skeleton, len(keypoints.timestamps), len(keypoints.frame)) == (layout, frames, rows)


def test_alphapose_ids_of_merged_boxes(tmp_path):
    path = writers.alphapose(tmp_path, video())
    dump(path, [result | {"idx": [[result["idx"]], [7.0]]} for result in json.loads(path.read_text())])
    assert read(path, **FLAGS).track_id.tolist() == [1, 2] * 4


@pytest.mark.parametrize(("scores", "rows"), [(0.3, 3), (1.0, 4)])
def test_mmposes_box_of_the_whole_image_is_nobody_unless_somebody_is_seen(scores, rows, tmp_path):
    frames = video(people=1)
    frames[3][1][:, 2] *= scores
    document = json.loads(writers.mmpose(tmp_path, frames).read_text())
    document[0]["instances"][0] |= {"bbox": [[0, 0, 1280, 720]], "bbox_score": 1.0}
    assert len(read(dump(tmp_path / "clip.json", document), **FLAGS).frame) == rows


def test_ultralytics_appends(tmp_path):
    files = sorted(writers.ultralytics(tmp_path, video(6, people=1)).iterdir())
    for file in files:
        file.write_text(2 * file.read_text())
    assert_holds(read(tmp_path, **FLAGS), video(6, people=1))
    files[0].write_text("".join(file.read_text() for file in files))
    with pytest.raises(InputError, match="many frames were appended to this one file"):
        read(files[0], **FLAGS)


def test_dwpose_in_fractions_of_its_canvas(tmp_path):
    frames = video(layout="coco18")
    assert_holds(read(writers.dwpose(tmp_path, frames, unit=(1280, 720, 1)), fps=30), frames)


def test_deeplabcut_of_one_person_under_its_human_models_names(tmp_path):
    frames = video(people=1)
    path = writers.deeplabcut(
        tmp_path, frames, [name.replace("left_", "L").replace("right_", "R") for name in skeleton.LAYOUTS["coco17"]]
    )
    path.write_text("".join(line for line in path.read_text().splitlines(True) if not line.startswith("individuals")))
    assert_holds(read(path, **SIZE_AND_RATE), frames)
