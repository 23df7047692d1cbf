from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not (SHARED / "samples").is_dir():
        pytest.skip("../shared is absent")


@pytest.fixture(scope="session")
def shared():
    return SHARED
