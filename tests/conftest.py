import os
import sys
from pathlib import Path

import pytest

from tests.acrobats import cartwheels, pair  # noqa: F401

SHARED = Path(__file__).parents[2] / "shared"

# Compiling is most of the suite's time. Tests, and the processes that they start, share what was compiled.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "compiled"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")

if sys.platform == "win32":  # Grain and array_record, which hold and read the training data, have no builds for it
    collect_ignore = ["datasets", "experiments", "stored", "training"]


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not (SHARED / "samples").is_dir():
        pytest.skip("../shared is absent")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture(scope="session")
def scheduler():
    import distributed

    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "scheduler_port": 0}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster:
        yield cluster.scheduler_address
