import re

import numpy as np
import pytest

from gntcn_jax import skeleton
from gntcn_jax.errors import InputError
from gntcn_jax.formats.keypoints import read
from tests.formats.keypoints.writers import FLAGS, assert_holds, csv_text, video

HEADER = "frame,person,joint,x,y,confidence\n"


@pytest.fixture
def read_text(tmp_path):
    def reader(text, name="a.csv", **flags):
        (tmp_path / name).write_bytes(text.encode())
        return read(tmp_path / name, **FLAGS | {"skeleton": None} | flags)

    return reader


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.upper().replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: "Trial 3\n\n" + text.replace("\n", "\n,,,,,\n"),
        lambda text: text.removeprefix(HEADER),
        lambda text: text + text,
        lambda text: "\n".join(",".join(["note", *line.split(",")[::-1]]) for line in text.splitlines()),
        lambda text: re.sub(r".*,0\.0\n", "", text),
        lambda text: text.replace("0.0,0.0,0.0", ",NA,"),
        lambda text: text.replace("left_", "L").replace("right_", "Right "),
        lambda text: re.sub(r"(l|r)(?:eft|ight)_([a-z]+)", r"\2.\1", text),
    ],
)
def test_as_people_save_it(resave, read_text):
    keypoints = read_text(resave(csv_text(video())))
    assert_holds(keypoints, video())
    assert keypoints.track_id.tolist() == [1, 2] * 4


def test_a_table_saved_as_text(read_text):
    assert_holds(read_text(csv_text(video()).replace(",", "\t"), "a.TXT"), video())


@pytest.mark.parametrize("layout", skeleton.LAYOUTS)
def test_names_in_any_order_settle_every_layout(layout, read_text):
    frames = video(2, layout=layout)
    lines = csv_text(frames, skeleton.LAYOUTS[layout]).splitlines()
    keypoints = read_text("\n".join([lines[0], *sorted(lines[1:])]))
    assert keypoints.skeleton == layout
    assert_holds(keypoints, frames)


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_joints_need_the_flag(first, read_text):
    text = csv_text(video(), range(first, first + 17))
    with pytest.raises(InputError, match="give --skeleton"):
        read_text(text)
    assert_holds(read_text(text, skeleton="coco17"), video())


def test_people_with_names(read_text):
    keypoints = read_text(HEADER + "0,Zoë,nose,9,9,1\n0,al,nose,99,9,1\n1,ZOË,nose,9,9,1\n")
    assert keypoints.track_id.tolist() == [1, 0, 1]


def test_unknown_joints_are_named_in_a_warning(read_text, caplog):
    read_text(HEADER + "0,0,nose,9,9,1\n0,0,left_sholder,9,9,1\n")
    assert "left_sholder" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("frame,person,x,y,confidence\n", "no column joint"),
        (HEADER + "0,0,nose,9,9", "line 2 has 5 cells"),
        (HEADER + "0,0,nose,9,5,9,5,1", "line 2 has 8 cells"),
        (HEADER + "\n0,0,nose,left,9,1", "line 3: x is 'left'"),
        (HEADER + "0.5,0,nose,9,9,1", "not a whole number"),
        (HEADER + "-1,0,nose,9,9,1", "frames count from 0"),
        (HEADER + "0,0,nose,9,9,1\n0,0,nose,19,9,1", "line 2: another line"),
        (HEADER + "0,0,tail,9,9,1", "none of its joints"),
        (HEADER + "0,0,nose,0.4,0.5,1", "not pixels"),
        (HEADER + "".join(f"0,0,{joint},9,9,1\n" for joint in range(700)), "more than 600"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_cannot_be_read_names_the_cause(text, message, read_text):
    with pytest.raises(InputError, match=rf"a\.csv: .*{message}"):
        read_text(text)


def test_a_name_may_start_like_a_comment_and_come_in_two_unicode_forms(read_text):
    text = "person,frame,joint,x,y\n# trial 3\n#7,0,nose,9,9\nZo\u00eb,0,nose,99,9\nZoe\u0308,1,nose,99,9\n"
    assert read_text(text).track_id.tolist() == [0, 1, 1]


def test_utf_16_is_named(tmp_path):
    (tmp_path / "a.csv").write_text(csv_text(video()), encoding="utf-16")
    with pytest.raises(InputError, match=r"not UTF-8 text.*UTF-16"):
        read(tmp_path / "a.csv", **FLAGS)


def mediapipe_rows(frames):
    return [np.insert(frame[1] / (1280, 720, 1), 2, -0.1, axis=1) for frame in frames]


def test_mediapipe_with_a_row_per_landmark(read_text):
    frames = video(layout="mediapipe33", people=1)
    rows = [(t, k, *point) for t, points in enumerate(mediapipe_rows(frames)) for k, point in enumerate(points)]
    assert_holds(
        read_text("frame,landmark,x,y,z,visibility\n" + "\n".join(",".join(map(str, row)) for row in rows)), frames
    )


@pytest.mark.parametrize("form", ["{axis}{number}", "landmark_{number}_{axis}", "{name}_{axis}", "{axis}.{name}"])
def test_mediapipe_with_a_row_per_frame(form, read_text):
    frames, names = video(layout="mediapipe33", people=1), skeleton.LAYOUTS["mediapipe33"]
    axes = ("x", "y", "z", "visibility")
    header = [form.format(axis=axis, number=k, name=name.upper()) for k, name in enumerate(names) for axis in axes]
    lines = [",".join(map(str, row)) for row in (header, *(points.ravel() for points in mediapipe_rows(frames)))]
    assert_holds(read_text("\n".join(lines)), frames)


def test_mediapipes_world_landmarks_are_refused(read_text):
    rows = [f"0,{k},{(k - 16) / 40},{(k - 16) / 20},0.1,1" for k in range(33)]
    with pytest.raises(InputError, match="3D joints in metres"):
        read_text("\n".join(["frame,landmark,x,y,z,visibility", *rows]))
