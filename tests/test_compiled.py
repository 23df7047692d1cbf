"""The cache of traced and compiled code, from processes of its own."""

import os
import subprocess
import sys

SCRIPT = """
import pathlib, sys
import numpy as np
from gntcn_jax import compiled

@compiled.Function
def scaled(values, *, by):
    print("traced")
    return by * values["a"]

if sys.argv[1:]:
    compiled.keep_in(pathlib.Path(sys.argv[1]))
print(*(scaled({"a": np.arange(size)}, by=by).sum() for size, by in [(3, 2), (3, 5), (4, 2), (3, 2)]))
assert compiled.jax.config.values["jax_compilation_cache_dir"] is None
"""


def start(*folder, **variables):
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    command = [sys.executable, "-c", SCRIPT, *folder]
    return subprocess.Popen(
        command, env=environment | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def traces(process):
    *lines, result = process.communicate()[0].splitlines()
    assert result == "6 15 12 6" and set(lines) <= {"traced"}
    return len(lines)


def test_two_runs_share_the_cache_and_a_broken_one_mends_itself(tmp_path):
    assert max(map(traces, [start(tmp_path), start(tmp_path)])) > 0
    assert traces(start(tmp_path)) == 0
    ours = [*tmp_path.glob("scaled-*"), *tmp_path.glob("jit_scaled-*")]
    assert len(ours) > 3
    for path in ours:
        os.truncate(path, 40)
    assert traces(start(tmp_path)) == 3
    assert not any(path.exists() and path.stat().st_size == 40 for path in ours)


def test_a_program_keeps_compiled_code_but_no_traces(tmp_path):
    assert traces(start(GNTCN_CACHE=str(tmp_path))) == 3
    assert {path.name.partition("-")[0] for path in (tmp_path / "compiled").glob("*scaled*")} == {"jit_scaled"}


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file" / "cache").communicate()[0].splitlines()[-1] == "6 15 12 6"
