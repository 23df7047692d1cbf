"""What holds for all formats: flags, missing joints, ids and limits."""

import contextlib
import json

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz
from gntcn_jax.formats.keypoints import read
from tests import synthetic
from tests.formats.keypoints import writers
from tests.formats.keypoints.writers import FLAGS, assert_holds, dump, video

SEEDED = hypothesis.settings(derandomize=True, database=None, deadline=None, max_examples=60)


def test_all_missing_flags_are_named_at_once(tmp_path):
    with pytest.raises(InputError, match=r"give --skeleton=body25\|body25b, --image_size=WxH, --fps; --video"):
        read(writers.openpose(tmp_path, video(layout="body25")))


def test_seventeen_unnamed_points_from_mmpose_are_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r"give --skeleton=h36m17\|coco17\|posetrack17$"):
        read(writers.mmpose(tmp_path, video()), image_size=(1280, 720), fps=30)


@pytest.mark.parametrize(
    ("write", "flags", "message"),
    [
        (writers.coco, {"skeleton": "h36m17"}, "names the points of coco17"),
        (writers.openpose, {"skeleton": "body25"}, "has 17 points"),
        (writers.openpose, {"skeleton": "kinect"}, "unknown skeleton"),
        (writers.ultralytics, {"skeleton": "halpe136"}, "no Ultralytics pose label of 136 points"),
        (writers.detectron, {"image_size": (720, 1280)}, "1280x720, but --image_size says 720x1280"),
        (writers.alphapose, {"image_size": (128, 72)}, "lie outside an image of 128x72"),
        (writers.alphapose, {"timestamps": np.arange(2) / 30}, "frames 0 to 3, but --video has 2"),
        (writers.alphapose, {"fps": 1e300}, "--fps must be a positive number, from 0.25"),
        (writers.alphapose, {"fps": 0}, "--fps must be a positive"),
    ],
)
def test_contradicting_flags(write, flags, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, video()), **FLAGS | flags)


def test_our_own_file_takes_only_flags_that_agree(tmp_path):
    ours = synthetic.keypoints(synthetic.walk(5), layout="coco17")
    npz.write_keypoints(ours.replace(timestamps=ours.timestamps + 1), path := tmp_path / "keypoints.npz")
    np.testing.assert_array_equal(read(path, **FLAGS, timestamps=np.arange(60) / 30).keypoints, ours.keypoints)
    for flags in ({"skeleton": "h36m17"}, {"image_size": (9, 9)}):
        with pytest.raises(InputError, match=r"keypoints\.npz: .*--"):
            read(path, **flags)
    np.testing.assert_allclose(np.diff(read(path, fps=240).timestamps), 1 / 240)


def test_the_video_supplies_the_timing(tmp_path):
    timestamps = np.array([0, 0.03, 0.07, 0.1, 0.2, 0.25])
    keypoints = read(writers.alphapose(tmp_path, video()), image_size=(1280, 720), timestamps=timestamps)
    np.testing.assert_array_equal(keypoints.timestamps, timestamps)
    assert_holds(keypoints, video())


def test_frames_counted_from_1_are_fitted_to_the_video(tmp_path):
    assert_holds(read(writers.csv(tmp_path, [{}, *video()]), **FLAGS, timestamps=np.arange(4) / 30), video())


@pytest.mark.parametrize(
    "missing", [(0, 0, 0.9), (-1, -1, 0.9), (np.nan, 5, 0.9), (5, 5, np.nan), (5, 5, -1), (1e30, 5, 1)]
)
def test_ways_to_say_that_a_joint_is_missing(missing, tmp_path):
    written, expected = video(), video()
    written[1][2][9], expected[1][2][9] = missing, 0
    assert_holds(read(writers.alphapose(tmp_path, written), **FLAGS), expected)


@pytest.mark.parametrize(("scores", "expected"), [((0.5, 1.3), (0.5, 1)), ((40, 80), (0.4, 0.8)), ((2, 8), (0.25, 1))])
def test_scores_above_1(scores, expected, tmp_path):
    frames = video(1, layout="h36m17", people=1)
    frames[0][1][:, 2] = [scores[0]] + [scores[1]] * 16
    keypoints = read(writers.openpose(tmp_path, frames), **FLAGS | {"skeleton": "h36m17"})
    np.testing.assert_allclose(keypoints.confidence[0, :2], expected)


@pytest.mark.parametrize("relabel", [{1: 2, 2: 1}, {1: -1, 2: 2}, {2: 1}])
def test_ids_that_are_not_identities_are_dropped(relabel, tmp_path, caplog):
    frames = video()
    frames[2] = {new: frames[2][old] for old, new in relabel.items()}
    assert read(writers.csv(tmp_path, frames), **FLAGS).track_id is None
    assert "not identities" in caplog.text


def test_people_may_change_places_while_frames_are_left_out(tmp_path):
    first, last = video(2)
    frames = [first, *[{}] * 60, {1: last[2], 2: last[1]}]
    assert read(writers.csv(tmp_path, frames), **FLAGS).track_id.tolist() == [1, 2, 1, 2]


def result(frame, **fields):
    return {"image_id": frame, "keypoints": [9, 9, 1] * 17, **fields}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not valid JSON"),
        ('{"people": [{"pose_keypoints_2d": [1, 2', "not valid JSON"),
        ("[" * 200_000, "nested too deeply"),
        ('{"name": "package"}', "not from OpenPose"),
        ('[{"image_id": 1}]', "lacks the field 'keypoints'"),
        (json.dumps([result(0, keypoints=[1, 2])]), "not triples"),
        (json.dumps([result(0, keypoints=[9] * 12)]), "4 points per person"),
        (json.dumps([result(0), result(1, keypoints=[9] * 54)]), "mixes skeletons of 17 and 18"),
        (json.dumps([result(0)] * 257), "257 people; the limit is 256"),
        (json.dumps([result(0), result(10**12)]), "the limit is 2,000,000"),
        (json.dumps([result(0, idx=1), result(1_500_000, idx=1)]), "the limit is 1,000,000"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_files_and_limits(content, message, tmp_path):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(InputError, match=rf"a\.json: .*{message}"):
        read(tmp_path / "a.json", **FLAGS)


def test_bad_paths(tmp_path):
    with pytest.raises(InputError, match=r"no \.json or \.txt files"):
        read(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent")
    (writers.openpose(tmp_path, video(), "{}.json") / "2.json").write_text("{")
    with pytest.raises(InputError, match=r"2\.json: not valid JSON"):
        read(tmp_path, **FLAGS)


@SEEDED
@hypothesis.given(st.sampled_from(writers.ALL), st.lists(st.integers(0, 3), max_size=12), st.integers(0, 999))
def test_any_keypoints_come_back(tmp_path_factory, write, counts, seed):
    random = np.random.default_rng(seed)

    def person():
        body = video(1, people=1)[0][1][:, :2]
        pixels = (body - body[5]) * random.uniform(0.2, 0.5) + random.uniform((200, 200), (1080, 520))
        shown = (np.arange(17) == 5) | (random.random(17) < 0.8) & body.any(1)
        return np.c_[pixels, random.uniform(0.6, 1, 17)] * shown[:, None]

    frames = [{10 * track + 10: person() for track in range(count)} for count in [1, *counts]]
    assert_holds(read(write(tmp_path_factory.mktemp("any"), frames), **FLAGS), frames)


@hypothesis.settings(SEEDED, max_examples=200)
@hypothesis.given(st.sampled_from([*writers.ALL, writers.videopose3d]), st.floats(0, 1), st.binary(max_size=3))
def test_damaged_bytes_are_read_or_refused(tmp_path_factory, write, where, junk):
    path = write(tmp_path_factory.mktemp("damaged"), video(2, people=1))
    file = min(path.iterdir()) if path.is_dir() else path
    data, at = file.read_bytes(), int(where * file.stat().st_size)
    file.write_bytes(data[:at] + junk + data[at + 2 :])
    assert_read_or_refused(path)


@hypothesis.settings(SEEDED, max_examples=200)
@hypothesis.given(
    st.sampled_from([writers.alphapose, writers.coco, writers.dwpose, writers.mmpose, writers.mmpose_demo]),
    st.lists(st.integers(0, 9), min_size=1, max_size=6),
    st.sampled_from([None, True, -1, 0.5, 1e308, 10**400, "", "a", [], [[]], [1, 2], {}, {"a": 1}]),
)
def test_any_value_in_any_place_is_read_or_refused(tmp_path_factory, write, route, value):
    path = write(tmp_path_factory.mktemp("value"), video(2, people=1))
    node = document = json.loads(path.read_text())
    for step in route:
        if isinstance(node, list | dict) and node:
            parent, key = node, list(node if isinstance(node, dict) else range(len(node)))[step % len(node)]
            node = parent[key]
    parent[key] = value
    assert_read_or_refused(dump(path, document))


def assert_read_or_refused(path):
    with contextlib.suppress(InputError):
        keypoints = read(path, **FLAGS)
        assert np.isfinite(keypoints.keypoints).all()
        assert len(keypoints.frame) <= 3


def test_our_own_file_has_the_limit_on_people_too(tmp_path):
    npz.write_keypoints(synthetic.keypoints(*[synthetic.walk(1)] * 257), tmp_path / "keypoints.npz")
    with pytest.raises(InputError, match="frame 0 has 257 people; the limit is 256"):
        read(tmp_path)


def test_frames_that_bear_the_numbers_of_images_with_gaps(tmp_path):
    first, second, third = video(3)
    path = writers.alphapose(tmp_path, [{}, first, second, *[{}] * 26, third])
    assert_holds(read(path, **FLAGS, timestamps=np.array([0, 1, 28]) / 30), video(3))
