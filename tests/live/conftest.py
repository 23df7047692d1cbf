import pytest

from gntcn_jax.cli import commands
from gntcn_jax.detection import choice
from tests import clips
from tests.rectangles import BLUE, RED, Rectangles, picture


@pytest.fixture(autouse=True)
def rectangles(monkeypatch):
    monkeypatch.setattr(commands, "_keep_compiled_code", lambda: None)
    monkeypatch.setattr(choice, "build", lambda *_: Rectangles())


@pytest.fixture(scope="session")
def images():
    """Blue stays. Red comes after half a second, and is hidden for another half."""
    return [picture((10, BLUE), *[(80 + t, RED)] * (5 <= t < 22 or t > 26)) for t in range(45)]


@pytest.fixture(scope="session")
def clip(tmp_path_factory, images):
    return clips.write(tmp_path_factory.mktemp("live") / "clip.mkv", images, fps=10)
