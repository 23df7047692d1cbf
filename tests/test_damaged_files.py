"""Whatever happens to a file, its reader gives a result or a message. Text formats have such tests of their own."""

import contextlib
import io
import pickle
import shutil
import zipfile
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import datasets
from gntcn_jax.body import smpl
from gntcn_jax.errors import InputError
from gntcn_jax.formats import npz, safe_pickle
from gntcn_jax.formats.video import open_video
from gntcn_jax.models import weights
from tests import clips, downloads
from tests.refinement import test_smpl

SEEDED = hypothesis.settings(derandomize=True, database=None, deadline=None, max_examples=60)
STORED = Path(__file__).with_name("stored") / "version_1"
DAMAGE = st.tuples(st.integers(0, 2**20), st.integers(0, 8), st.binary(max_size=4), st.booleans())
ANY_ARRAY = arrays.arrays(
    st.sampled_from(["f4", ">f8", "i8", "u1", "?", "c8", "U3", "S3", "M8[s]"]),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=4),
)
OURS = {
    "keypoints": (npz.read_keypoints, lambda: dict(np.load(STORED / "keypoints.npz"))),
    "poses": (npz.read_poses, lambda: dict(np.load(STORED / "poses.npz"))),
    "weights": (weights.load, lambda: dict(np.load(STORED / "weights.npz"))),
    "smpl": (smpl.read, test_smpl.model),
}


def damaged(data, damage):
    where, length, junk, cut_short = damage
    where %= len(data)
    return data[:where] if cut_short else data[:where] + junk + data[where + length :]


@contextlib.contextmanager
def read_or_refused(path):
    try:
        yield
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("kind", OURS)
@SEEDED
@hypothesis.given(st.integers(0, 2**20), st.integers(0, 255))
def test_any_byte_of_an_npz(tmp_path_factory, kind, from_end, byte):
    (read, content), path = OURS[kind], tmp_path_factory.mktemp("npz") / "a.npz"
    npz.write(path, content())
    data = bytearray(path.read_bytes())
    data[-1 - from_end % min(len(data), 1500)] = byte  # the zip's directory is at the end
    path.write_bytes(data)
    with read_or_refused(path):
        read(path)


@pytest.mark.parametrize("kind", OURS)
@SEEDED
@hypothesis.given(st.integers(0, 15), st.none() | ANY_ARRAY)
def test_any_array_in_any_place_of_an_npz(tmp_path_factory, kind, place, value):
    (read, content), path = OURS[kind], tmp_path_factory.mktemp("npz") / "a.npz"
    changed = content() | {list(content())[place % len(content())]: value}
    npz.write(path, {name: array for name, array in changed.items() if array is not None})
    with read_or_refused(path):
        read(path)


def test_an_npz_that_unpacks_to_too_much_or_claims_to_is_refused(tmp_path, monkeypatch):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    npz.write(path := tmp_path / "a.npz", {name: v for name, v in OURS["poses"][1]().items() if name != "joints"})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("joints.npy", header.getvalue())
    with pytest.raises(InputError, match="not a readable"):
        npz.read_poses(path)
    monkeypatch.setattr(npz, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to"):
        npz.read_poses(path)


@SEEDED
@hypothesis.given(st.sampled_from([2, 4]), ANY_ARRAY.filter(lambda array: array.dtype.kind != "M"), DAMAGE)
def test_a_pickle(protocol, array, damage):
    data = pickle.dumps({"a": [array, 1.5, "é"]}, protocol)
    np.testing.assert_array_equal(safe_pickle.loads(data)["a"][0], array)
    with contextlib.suppress(InputError):
        safe_pickle.loads(damaged(data, damage))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
@hypothesis.settings(SEEDED, max_examples=25)
@hypothesis.given(DAMAGE)
def test_a_video(tmp_path_factory, suffix, damage):
    path = clips.write(tmp_path_factory.mktemp("video") / f"a{suffix}", [clips.texture((16, 16), s) for s in range(4)])
    path.write_bytes(damaged(path.read_bytes(), damage))
    with read_or_refused(path):
        video = open_video(path)
        seconds, images = zip(*video.frames(), strict=True)
        assert (np.diff(seconds) > 0).all()
        assert {image.shape[1::-1] for image in images} == {video.image_size}


DOWNLOADS = {
    "human36m/official": lambda folder: downloads.human36m(folder, "official"),
    "human36m/martinez": lambda folder: downloads.human36m(folder, "martinez"),
    "human36m/videopose3d": lambda folder: downloads.human36m(folder, "videopose3d"),
    "mupots": lambda folder: downloads.mupots(folder / "TS1", downloads.couple()),
    "pw3d": lambda folder: downloads.pw3d(folder, "test", "park_00", downloads.couple()),
    "mocap": lambda folder: downloads.packed_mocap(folder, {("cmu_07", "07_01", "amc"): 20}),
}


@pytest.mark.parametrize("name", DOWNLOADS)
@hypothesis.settings(SEEDED, max_examples=8)
@hypothesis.given(st.integers(0, 99), DAMAGE)
def test_any_file_of_a_data_sets_download(tmp_path_factory, name, which, damage):
    root = tmp_path_factory.mktemp("download")
    DOWNLOADS[name](root / "source")
    files = sorted(path for path in (root / "source").rglob("*") if path.is_file() and path.stat().st_size)
    file = files[which % len(files)]
    foreign = file.suffix in (".cdf", ".h5", ".mat")  # other libraries parse these, so they are only cut short
    file.write_bytes(damaged(file.read_bytes(), (*damage[:3], damage[3] or foreign)))
    with read_or_refused(root / "source"):
        datasets.prepare(name, root / "source", root / "data")
    shutil.rmtree(root)
