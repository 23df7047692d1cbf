import concurrent.futures
import dataclasses
import hashlib
import time
import zipfile

import pytest

from gntcn_jax import downloads
from gntcn_jax.errors import InputError

CONTENT = b"weights"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def calls():
    return []


@pytest.fixture
def asset(calls):
    def download(scratch):
        calls.append(scratch)
        time.sleep(0.05)
        (scratch / "file").write_bytes(CONTENT)
        return scratch / "file"

    return downloads.Asset("model.bin", SHA256, "the test's model", download)


def test_runs_at_the_same_time_share_one_download(tmp_path, monkeypatch, asset, calls):
    monkeypatch.setenv("GNTCN_CACHE", str(tmp_path / "cache"))
    with concurrent.futures.ThreadPoolExecutor() as pool:
        paths = set(pool.map(downloads.fetch, [asset] * 3))
    assert paths == {tmp_path / "cache" / "model.bin"}
    assert len(calls) == 1


def test_a_model_dir_with_the_file_is_only_read(tmp_path, asset, calls):
    (tmp_path / "model.bin").write_bytes(CONTENT)
    assert [downloads.fetch(asset, tmp_path)] == list(tmp_path.iterdir())
    assert not calls


def test_a_broken_file_is_fetched_again(tmp_path, asset):
    (tmp_path / "model.bin").write_bytes(CONTENT[:3])
    assert downloads.fetch(asset, tmp_path).read_bytes() == CONTENT


def test_a_failed_or_wrong_download_leaves_nothing(tmp_path, asset):
    def offline(scratch):
        raise ConnectionError("no route")

    for change, cause in (({"download": offline}, "no route.*--model_dir"), ({"sha256": "0" * 64}, "SHA-256")):
        with pytest.raises(InputError, match=cause):
            downloads.fetch(dataclasses.replace(asset, **change), tmp_path)
        assert all(path.suffix == ".lock" for path in tmp_path.iterdir())


def test_a_model_dir_that_is_a_file(tmp_path, asset):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot keep model files"):
        downloads.fetch(asset, tmp_path / "file")


def test_a_file_is_taken_from_a_wheel_where_pip_is_told_to_look(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "sample-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("sample/model.bin", CONTENT)
        wheel.writestr("sample-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n")
        wheel.writestr("sample-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    asset = downloads._from_wheel("model.bin", SHA256, requirement="sample==1.0", member="sample/model.bin")
    assert downloads.fetch(asset, tmp_path / "models").read_bytes() == CONTENT
    with pytest.raises(InputError, match="Could not find a version that satisfies the requirement sample==2"):
        downloads.fetch(downloads._from_wheel("other.bin", SHA256, requirement="sample==2", member="a"), tmp_path)
