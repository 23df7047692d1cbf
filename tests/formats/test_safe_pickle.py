import collections
import pickle

import numpy as np
import pytest

from gntcn_jax.camera import Camera
from gntcn_jax.errors import InputError
from gntcn_jax.formats import safe_pickle


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_plain_data_comes_back(protocol):
    data = {
        "arrays": [np.arange(6.0).reshape(2, 3), np.arange(6).reshape(2, 3).T, np.arange(3, dtype=">i2"), np.zeros(0)],
        "text": np.array(["näme", ""]),
        "ragged": np.array([[], np.ones((1, 2), np.float32), {"w": 3}], object),
        "scalars": (np.float32(1.5), np.bool_(True), np.str_("a"), np.str_(""), None, b"\xff", b"", 1j, {1, 2}),
        "ordered": collections.OrderedDict(a=1),
    }
    loaded = safe_pickle.loads(pickle.dumps(data, protocol))
    np.testing.assert_equal(list(loaded.pop("ragged")), list(data.pop("ragged")))
    np.testing.assert_equal(loaded, data)
    assert all(type(array) is np.ndarray and array.flags.writeable for array in loaded["arrays"])


def test_python_2_and_numpy_1():
    data = (
        b"\x80\x02}U\x04caf\xe9cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x01\x85cnumpy\ndtype\nU\x02f4K\x00K\x01\x87R(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
        b"\x89U\x04\x00\x00\xc0?tbs."
    )
    np.testing.assert_equal(safe_pickle.loads(data), {"café": np.float32([1.5])})


def test_code_is_refused_and_not_run(tmp_path):
    made = tmp_path / "made"
    np.savez(tmp_path / "a.npz", a=np.array([Calls(open, (str(made), "w"))]))
    with pytest.raises(InputError, match=r"a\.npz: the pickle asks for _?io\.open"):
        safe_pickle.load_npz(tmp_path / "a.npz")
    assert not made.exists()


@pytest.mark.parametrize(
    "value",
    [
        np.zeros(2, "i4,O"),
        Calls(np.ndarray, ((1,), "O", b"12345678")),
        Calls(*np.empty(0).__reduce__()[:2], (1, (9,), np.dtype(object), False, [1])),
        Calls(bytes, (2**40,)),
        Calls(set, (), {"state": 1}),
    ],
)
def test_malformed_arrays_and_objects_are_refused(value):
    with pytest.raises(InputError):
        safe_pickle.loads(pickle.dumps(value))


def test_a_pickle_cut_anywhere_is_refused():
    data = pickle.dumps({"a": np.arange(3)})
    for length in range(len(data)):
        with pytest.raises(InputError):
            safe_pickle.loads(data[:length])


def test_npz_with_plain_and_object_arrays(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", plain=np.eye(2), nested={"S1": [np.ones(3)]})
    arrays = safe_pickle.load_npz(tmp_path / "a.npz")
    np.testing.assert_equal(arrays["plain"], np.eye(2))
    np.testing.assert_equal(arrays["nested"].item(), {"S1": [np.ones(3)]})


def test_objects_are_read_only_of_the_classes_given():
    data = pickle.dumps([camera := Camera(1.0, 2.0, 3.0, 4.0)] * 2)
    first, second = safe_pickle.loads(data, classes=[Camera])
    assert first is second and first == camera
    with pytest.raises(InputError, match=r"asks for gntcn_jax\.camera\.Camera"):
        safe_pickle.loads(data)
