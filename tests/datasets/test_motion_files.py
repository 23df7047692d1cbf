import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

import datasets
from datasets.mocap import acclaim, bvh, clips
from gntcn_jax import skeleton
from gntcn_jax.errors import InputError

SEEDED = hypothesis.settings(derandomize=True, database=None, max_examples=60, deadline=None)
JOINT = {name: index for index, name in enumerate(skeleton.JOINT_NAMES)}
ARM = """HIERARCHY
ROOT upper
{
  OFFSET 9 9 9
  CHANNELS 5 Xposition Yposition Zposition Zrotation Xrotation
  JOINT lower
  {
    OFFSET 0 2 0
    CHANNELS 1 Zrotation
    End Site
    {
      OFFSET 0 1 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
1 0 0 0 0 0
1 0 0 90 90 -90
"""
ASF = """# an arm
:units
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  orientation 0 0 0
:bonedata
  begin
    name upper
    direction 0 1 0
    length 2
    axis 0 0 0 XYZ
  end
  begin
    name lower
    direction 0 1 0
    length 1
    axis 0 90 0 XYZ
    dof rx
    limits (-180 180)
  end
:hierarchy
  begin
    root upper
    upper lower
  end
"""
AMC = ":FULLY-SPECIFIED\n:DEGREES\n1\nroot 1 0 0 0 0 0\nlower 0\n2\nroot 1 0 0 90 0 90\nlower 90\n"
COLUMNS = ("file", "clip", "format")
INDEX = "file,clip,format\na.npz,walk,bvh\na.npz,run,amc\n"


def body_bvh(*, unit=0.01, z_up=False, name="{Side}{part}", frames=9, fps=120, pitch=0, t_pose=False):
    """A T-pose that faces +z (or -y) and slides forward at 1.2 m/s, with the head turned 30 degrees to the left."""

    def vector(x, y, z):
        return " ".join(f"{value / unit:.6f}" for value in ((x, -z, y) if z_up else (x, y, z)))

    def joint(label, offset, *children):
        inner = "".join(children) or f"End Site\n{{\nOFFSET {vector(0, -0.08, 0)}\n}}\n"
        return f"JOINT {label}\n{{\nOFFSET {vector(*offset)}\nCHANNELS 1 {'Z' if z_up else 'Y'}rotation\n{inner}}}\n"

    def limb(side, parts, offsets):
        text = ""
        for part, (x, y, z) in reversed(list(zip(parts, offsets, strict=True))):
            text = joint(name.format(Side=side, s=side[0], part=part), (x if side == "Left" else -x, y, z), text)
        return text

    sides, leg, arm = ("Left", "Right"), ("UpLeg", "Leg", "Foot"), ("Arm", "ForeArm", "Hand")
    legs = [limb(side, leg, [(0.1, 0, 0), (0, -0.42, 0), (0, -0.42, 0)]) for side in sides]
    arms = [limb(side, arm, [(0.18, 0.2, 0), (0.3, 0, 0), (0.26, 0, 0)]) for side in sides]
    trunk = joint("Chest", (0, 0.3, 0), *arms, joint("Neck", (0, 0.24, 0), joint("Head", (0, 0.1, 0))))
    root = (
        f"ROOT Hips\n{{\nOFFSET 0 0 0\nCHANNELS 4 Xposition Yposition Zposition Xrotation\n{''.join(legs)}{trunk}}}\n"
    )
    height = 0.1 if pitch else 0.92
    rows = [f"{vector(0, height, 2 + 1.2 * frame / fps)} {pitch}{' 0' * 14} 30\n" for frame in range(frames)]
    rows = [f"{vector(0, height, 0)}{' 0' * 16}\n"] * t_pose + rows
    return f"HIERARCHY\n{root}MOTION\nFrames: {len(rows)}\nFrame Time: {1 / fps:.7f}\n{''.join(rows)}"


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("motions")

    def write(name, text):
        (folder / name).write_bytes(text.encode())
        return folder / name

    return write


@pytest.fixture(scope="module")
def readers(write):
    """By kind: a clean text, and the function that reads such a text."""
    return {
        "bvh": (ARM, lambda text: bvh.read(write("a.bvh", text)).pose()[0]),
        "asf": (ASF, lambda text: acclaim.read(write("a.asf", text), write("a.amc", AMC)).pose()[0]),
        "amc": (AMC, lambda text: acclaim.read(write("a.asf", ASF), write("a.amc", text)).pose()[0]),
        "body": (body_bvh(frames=2), lambda text: clips.read_original(write("a.bvh", text)).motion.joints),
    }


@pytest.mark.parametrize("kind", ["bvh", "amc"])
def test_rotations_compose_as_worked_out_by_hand(readers, kind):
    text, read = readers[kind]
    np.testing.assert_allclose(read(text)[-1], [(1, 3, 0), (1, 1, 2)], atol=1e-12)


def test_a_body_lands_on_our_joints(write):
    joints = clips.read_original(write("a.bvh", body_bvh())).motion.joints
    expected = {
        "pelvis": (0, -2, 0.92),
        "left_ankle": (0.1, -2, 0.08),
        "right_wrist": (-0.74, -2, 1.42),
        "spine": (0, -2, 1.19),
        "thorax": (0, -2, 1.46),
    }
    np.testing.assert_allclose(joints[0, [JOINT[name] for name in expected]], list(expected.values()), atol=1e-6)
    np.testing.assert_allclose(joints[:, 0, 1], [-2, -2.04, -2.08], atol=1e-6)
    left, back, up = joints[0, JOINT["nose"]] - joints[0, JOINT["head"]]
    assert np.degrees(np.arctan2(left, -back)) == pytest.approx(30) and up < 0


@pytest.mark.parametrize("pitch", [0, 90])
@pytest.mark.parametrize(
    "form",
    [
        {"unit": 1},
        {"unit": 0.0254},
        {"unit": 0.0254 / 0.45},
        {"unit": 0.001, "z_up": True},
        {"name": "mixamorig:{Side}{part}"},
        {"name": "{part}.{s}"},
        {"fps": 60, "frames": 5},
    ],
)
def test_unit_up_axis_names_and_rate_change_nothing_standing_or_lying(write, form, pitch):
    clean = clips.read_original(write("a.bvh", body_bvh(pitch=pitch))).motion.joints
    np.testing.assert_allclose(
        clips.read_original(write("a.bvh", body_bvh(pitch=pitch, **form))).motion.joints, clean, atol=1e-5
    )


def test_a_leading_t_pose_is_dropped(write):
    joints = clips.read_original(write("a.bvh", body_bvh(t_pose=True))).motion.joints
    np.testing.assert_allclose(joints[:, 0, 1], [-2, -2.04, -2.08], atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        ("bvh", "Frames: 2", "Frames: 3", r"a\.bvh: announces 3 frames and holds 2"),
        ("bvh", "90 90 -90", "90 90", "line 20 has 5 values where 6"),
        ("bvh", "OFFSET 0 2 0", "OFFSET 0 2,5 0", "line 8: .*2,5"),
        ("bvh", "    OFFSET 0 2 0\n", "", "lower has no OFFSET"),
        ("asf", "angle deg", "angle rad", r"a\.asf: .*degrees"),
        ("asf", "upper lower", "upper lower upper", "'upper' twice"),
        ("amc", "lower 90\n", "", r"a\.amc: frame 2 lacks lower"),
        ("amc", "\n2\n", "\n7\n", "frame 7 follows frame 1"),
        ("body", "LeftHand", "Paw", "joint names are unknown"),
        ("body", "-42.0", "-4200.0", "units tall"),
    ],
)
def test_bad_files_name_the_cause(readers, kind, old, new, message):
    text, read = readers[kind]
    with pytest.raises(InputError, match=message):
        read(text.replace(old, new))


@SEEDED
@hypothesis.given(
    kind=st.sampled_from(["bvh", "asf", "amc"]),
    case=st.sampled_from([str.lower, str.upper]),
    space=st.sampled_from([" ", "\t", "   "]),
    end=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_case_spacing_and_line_ends_change_nothing(readers, kind, case, space, end, mark):
    text, read = readers[kind]
    np.testing.assert_array_equal(read(mark + case(text).replace(" ", space).replace("\n", end)), read(text))


@hypothesis.settings(SEEDED, max_examples=200)
@hypothesis.given(
    kind=st.sampled_from(["bvh", "asf", "amc", "body"]),
    start=st.integers(0, 2000),
    length=st.integers(0, 40),
    insert=st.sampled_from(["", "\n", "}", "nan", "-1", "1e99", "\nend\n", "\nbegin\n", "\n:root\n", "\0", "²"]),
)
def test_a_damaged_file_gives_finite_joints_or_a_message(readers, kind, start, length, insert):
    text, read = readers[kind]
    start %= len(text)
    try:
        assert np.isfinite(read(text[:start] + insert + text[start + length :])).all()
    except InputError as error:
        assert "a.bvh: " in str(error) or "a.asf: " in str(error) or "a.amc: " in str(error)


def test_the_index_may_be_saved_by_a_spreadsheet(write):
    saved = '\ufeffFormat, Clip ,note,File\r\nbvh,walk,"a, b",a.npz\r\n,,,\r\namc,run,,a.npz\r\n'
    assert clips.read_index(write("index.csv", saved), *COLUMNS) == clips.read_index(
        write("index.csv", INDEX), *COLUMNS
    )
    assert clips.read_index(write("index.csv", INDEX.replace(",", ";")), *COLUMNS)[1] == ("a.npz", "run", "amc")
    with pytest.raises(InputError, match="first row that names file, clip, format"):
        clips.read_index(write("index.csv", "My clips\n" + INDEX), *COLUMNS)


def test_a_folder_of_motions_is_split_by_subject(tmp_path):
    for name in ("002/02_01.BVH", "anna/jump.bvh"):
        (tmp_path / "source" / name).parent.mkdir(parents=True)
        (tmp_path / "source" / name).write_text(body_bvh())
    datasets.prepare("mocap", tmp_path / "source", tmp_path)
    names = [[clip["name"] for clip in datasets.load("mocap", split, tmp_path)] for split in ("train", "validation")]
    assert names == [["anna/jump.bvh"], ["002/02_01.BVH"]]

    (tmp_path / "source/03_01.amc").write_text(AMC)
    (tmp_path / "source/04.asf").write_text(ASF)
    with pytest.raises(InputError, match=r"03\.asf, must lie in the same folder"):
        datasets.prepare("mocap", tmp_path / "source", tmp_path)


@pytest.mark.shared
@pytest.mark.parametrize(
    ("file", "subject", "clip", "limit_m"),
    [
        ("02_01.amc", "cmu_02", "02_01", 0.002),
        ("02_01_motionbuilder.bvh", "cmu_02", "02_01", 0.005),
        ("02_01_daz.bvh", "cmu_02", "02_01", 0.1),  # the same motion on another body
        ("Male1_A9_LieDown.bvh", "accad_Male1", "Male1_A9_LieDown", 0.002),
    ],
)
def test_real_files_agree_with_their_packed_clips(shared, file, subject, clip, limit_m):
    joints = clips.read_original(shared / "samples/mocap" / file).motion.joints
    packed = np.load(shared / f"mocap/clips/{subject}.npz")[clip] / 1e3
    gaps = np.linalg.norm(joints - joints[:, :1] - packed + packed[:, :1], axis=-1)
    assert gaps[:, np.unique(skeleton.SIZE_SEGMENTS)].mean() < limit_m
    assert np.abs(joints[:, 0] - packed[:, 0]).mean(0).max() < 0.06
